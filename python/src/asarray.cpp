#include "asarray.hpp"

#include <bit>

#include <lanefuse/manipulation.hpp>
#include <lanefuse/system.hpp>

#include "bind.hpp"
#include "kernel_buffer.hpp"

namespace lanefuse::python {

namespace {

constexpr std::size_t most_axes = 32;

void forbid_copy(const Wanted& wanted, std::string_view operation, const std::string& why) {
  if (wanted.copy == false) fail<BufferError>(operation, "copy=False cannot be met, since " + why);
}

/// For a format of Python's `struct` module in the host's byte order.
std::optional<DType> dtype_for(const Py_buffer& view) {
  constexpr char host_order = std::endian::native == std::endian::little ? '<' : '>';
  std::string_view format = view.format != nullptr ? view.format : "B";
  if (format.starts_with('@') || format.starts_with('=') || format.starts_with(host_order)) {
    format.remove_prefix(1);
  }
  const auto is_among = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format) != std::string_view::npos;
  };
  const auto of_size = [&](std::initializer_list<DType> types) -> std::optional<DType> {
    const auto* type = std::ranges::find(types, view.itemsize, itemsize);
    return type != types.end() ? std::optional(*type) : std::nullopt;
  };
  if (is_among("?")) return bool_;
  if (is_among("bhilqn")) return of_size({int8, int16, int32, int64});
  if (is_among("BHILQN")) return of_size({uint8, uint16, uint32, uint64});
  return is_among("efd") ? of_size({float16, float32, float64}) : std::nullopt;
}

/// Empty unless `object` has a buffer whose elements can be read as they are.
std::optional<Strided> buffer_in(nb::handle object) {
  if (PyObject_CheckBuffer(object.ptr()) == 0) return std::nullopt;
  const nb::object memory = nb::steal(PyMemoryView_FromObject(object.ptr()));
  if (!memory.is_valid()) {
    PyErr_Clear();
    return std::nullopt;
  }
  const Py_buffer& view = *PyMemoryView_GET_BUFFER(memory.ptr());
  const std::optional<DType> type = dtype_for(view);
  if (!type || view.suboffsets != nullptr) return std::nullopt;
  // NumPy's dates and records offer their bytes, along an axis that they do not have.
  if (view.ndim == 1 && nb::getattr(object, "ndim", nb::none()).equal(nb::int_(0))) {
    return std::nullopt;
  }
  Strided host{.data = view.buf, .dtype = *type, .owner = hold(memory)};
  for (int axis = 0; axis < view.ndim; ++axis) {
    if (view.strides[axis] % view.itemsize != 0) return std::nullopt;
    host.shape.push_back(view.shape[axis]);
    host.strides.push_back(view.strides[axis] / view.itemsize);
  }
  return host;
}

bool is_sequence(nb::handle object) {
  return is_list_or_tuple(object) || PyRange_Check(object.ptr());
}

bool hides_elements(nb::handle object) {
  return nb::hasattr(object.type(), "filled") && nb::hasattr(object, "mask") &&
         nb::cast<bool>(nb::bool_(object.attr("mask").attr("any")()));
}

[[noreturn]] void refuse_depth(std::string_view operation) {
  fail<ShapeError>(operation, "the lists contain themselves, or are nested more than " +
                                  std::to_string(most_axes) + " deep");
}

/// Nested sequences of numbers.
class NestedNumbers {
 public:
  NestedNumbers(nb::handle nested, std::string_view operation, bool floating)
      : site_{operation}, floating_(floating) {
    for (nb::object first = nb::borrow(nested); is_sequence(first); first = first[0]) {
      if (shape.size() == most_axes) refuse_depth(operation);
      shape.push_back(static_cast<std::int64_t>(nb::len(first)));
      if (shape.back() == 0) break;
    }
    are_all = read(nested, 0);
  }

  Shape shape;
  std::vector<Scalar> values;
  /// Otherwise something in them is an array, or no number.
  bool are_all = false;
  /// One is NumPy's, and so has a type of its own.
  bool are_typed = false;

 private:
  bool read(nb::handle item, std::size_t axis) {
    if (!is_sequence(item)) {
      const bool is_int = PyLong_Check(item.ptr());
      const std::optional<Scalar> number =
          floating_ && is_int ? static_cast<double>(nb::float_(item)) : number_in(item, site_);
      if (!number) return false;
      if (axis < shape.size()) refuse_ragged();
      are_typed |= !is_int && !PyFloat_CheckExact(item.ptr());
      values.push_back(*number);
      return true;
    }
    if (axis == shape.size()) return false;
    if (!std::cmp_equal(nb::len(item), shape[axis])) refuse_ragged();
    for (const nb::handle part : item) {
      if (!read(part, axis + 1)) return false;
    }
    return true;
  }

  [[noreturn]] void refuse_ragged() const {
    fail<ShapeError>(site_.operation,
                     "the nested lists differ in length; their first items give "
                     "the shape " +
                         to_string(shape));
  }

  Site site_;
  bool floating_;
};

/// NumPy knows the most ways to get at an object's elements, such as another byte order.
Array through_numpy(nb::handle object, std::string_view operation, const Wanted& wanted) {
  forbid_copy(wanted, operation,
              "the elements of this " + class_name_of(object) + " need converting");
  const nb::object numpy = nb::module_::import_("numpy");
  const nb::object loose = numpy.attr("asarray")(object);
  const nb::object type = loose.attr("dtype").attr("newbyteorder")("=");
  const std::optional<Strided> host =
      buffer_in(numpy.attr("asarray")(loose, type, "order"_a = "C"));
  if (!host) {
    fail<TypeError>(operation, std::string("elements of ") + nb::str(type).c_str() +
                                   " are not supported; those are bools, integers and real floats");
  }
  return array_from_host(*host, operation, wanted);
}

Array from_numbers(nb::handle nested, std::string_view operation, Wanted wanted,
                   std::size_t depth = 0) {
  forbid_copy(wanted, operation, "Python's numbers and lists have no memory to share");
  Site site{.operation = operation, .real = wanted.real};
  site.notice(nested);
  wanted.real = site.real;
  if (!wanted.device) wanted.device = site.device();
  const NestedNumbers numbers(nested, operation, wanted.dtype && is_floating(*wanted.dtype));
  if (numbers.are_all && numbers.are_typed) return through_numpy(nested, operation, wanted);
  if (numbers.are_all) {
    const auto is_real = [](const Scalar& number) {
      return std::holds_alternative<double>(number.value());
    };
    if (!wanted.dtype && std::ranges::any_of(numbers.values, is_real)) wanted.dtype = wanted.real;
    return without_gil(
        [&] { return asarray(numbers.values, numbers.shape, *wanted.device, wanted.dtype); });
  }
  if (depth == most_axes) refuse_depth(operation);
  std::vector<Array> parts;
  for (const nb::handle part : nested) {
    parts.push_back(is_sequence(part) ? from_numbers(part, operation, wanted, depth + 1)
                                      : array_from(part, operation, wanted));
  }
  return without_gil([&] { return stack(std::move(parts)); });
}

}  // namespace

Array conformed(Array x, std::string_view operation, const Wanted& wanted) {
  const DType type = wanted.dtype.value_or(x.dtype());
  const Device device = wanted.device.value_or(x.device());
  if (type != x.dtype()) forbid_copy(wanted, operation, "the type differs");
  if (device != x.device()) forbid_copy(wanted, operation, "the device differs");
  return without_gil([&] {
    const bool detaches = wanted.copy == true && x.is_evaluated();
    if (x.device().supports(type)) x = std::move(x).astype(type);
    x = x.to(device).astype(type);
    return detaches ? owned(std::move(x)) : x;
  });
}

Array array_from_host(const Strided& host, std::string_view operation, const Wanted& wanted) {
  if (wanted.copy != false) {
    return without_gil([&] {
      return asarray(host, wanted.device ? *wanted.device : default_device(), wanted.dtype);
    });
  }
  if (wanted.dtype.value_or(host.dtype) != host.dtype) {
    forbid_copy(wanted, operation, "the type differs");
  }
  return without_gil([&] {
    const Device home = wanted.device ? *wanted.device : device("cpu");
    if (!traits(home).shares_host_memory) {
      forbid_copy(wanted, operation, home.name() + " cannot use the host's memory");
    }
    return borrow(host, home);
  });
}

Array array_from(nb::handle object, std::string_view operation, const Wanted& wanted) {
  if (const Array* array = array_in(object)) return conformed(*array, operation, wanted);
  if (const KernelBuffer* buffer = kernel_buffer_in(object)) {
    const bool shares = wanted.copy == false;
    return conformed(without_gil([&] { return buffer->to_array(shares); }), operation, wanted);
  }
  if (PyUnicode_Check(object.ptr()) || object.is_none()) {
    fail<TypeError>(operation, "expected an array or numbers, not " + class_name_of(object));
  }
  if (is_sequence(object)) return from_numbers(object, operation, wanted);
  if (hides_elements(object)) {
    fail<InvalidArgument>(operation, "the array's mask would be lost; pass its filled(value)");
  }
  if (is_on_accelerator(object)) return array_from_dlpack(object, operation, wanted);
  if (const std::optional<Strided> host = buffer_in(object)) {
    return array_from_host(*host, operation, wanted);
  }
  if (PyFloat_Check(object.ptr()) || PyLong_Check(object.ptr())) {
    return from_numbers(object, operation, wanted);
  }
  if (nb::hasattr(object, "tocsr")) {
    forbid_copy(wanted, operation, "a sparse matrix is checked and copied");
    const nb::object from_scipy = nb::module_::import_("lanefuse._scipy").attr("from_scipy");
    return nb::cast<Array>(from_scipy(object, wanted.dtype, wanted.device));
  }
  const bool is_numpy = nb::hasattr(object, "__array_interface__");
  if (!is_numpy && nb::hasattr(object, "__dlpack__")) {
    return array_from_dlpack(object, operation, wanted);
  }
  if (is_numpy || nb::hasattr(object, "__array__")) return through_numpy(object, operation, wanted);
  fail<TypeError>(operation, "expected an array or real numbers, not " + class_name_of(object));
}

void bind_asarray(Module& module) {
  // Both give back the very object where nothing changes, so that assignment is seen through it.
  const auto as_array = [](Given<Input> given, const Wanted& wanted, const char* operation) {
    const Array* same = array_in(given.object);
    const bool stays = same != nullptr && wanted.copy != true &&
                       wanted.dtype.value_or(same->dtype()) == same->dtype() &&
                       wanted.device.value_or(same->device()) == same->device();
    return nb::typed<nb::object, Array>(
        stays ? nb::borrow(given.object) : nb::cast(array_from(given.object, operation, wanted)));
  };
  module.core.def(
      "asarray",
      [=](Given<Input> object, Given<std::optional<DType>> dtype,
          Given<std::optional<Device>> device, std::optional<bool> copy) {
        const Site site{"asarray"};
        return as_array(object, {converted(dtype, site), converted(device, site), copy}, "asarray");
      },
      "An array from numbers, nested lists, or another library's array or sparse matrix.\n\n"
      "The elements are copied, unless copy=False. Python's floats give float32.",
      "obj"_a, "dtype"_a = nb::none(), nb::kw_only(), "device"_a = nb::none(),
      "copy"_a = nb::none());

  const auto as_type = [=](Given<Input> x, Given<DType> dtype, bool copy,
                           Given<std::optional<Device>> device) {
    const Site site{"astype"};
    const Wanted wanted{converted(dtype, site), converted(device, site)};
    nb::typed<nb::object, Array> result = as_array(x, wanted, "astype");
    return copy && result.is(x.object) ? decltype(result)(result.attr("copy")()) : result;
  };
  const char* doc = "Converts the elements. Floats saturate as integers, NaN giving 0.";
  module.core.def("astype", as_type, doc, "x"_a, "dtype"_a, nb::kw_only(), "copy"_a = true,
                  "device"_a = nb::none());
  module.array.def("astype", as_type, doc, "dtype"_a, nb::kw_only(), "copy"_a = true,
                   "device"_a = nb::none());
}

}  // namespace lanefuse::python
