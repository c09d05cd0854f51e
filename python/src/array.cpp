// What an Array tells of itself, and reading it.

#include <lanefuse/exchange.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/system.hpp>
#include <nanobind/stl/string_view.h>

#include "asarray.hpp"
#include "bind.hpp"

namespace lanefuse::python {

namespace {

constexpr std::string_view api_versions[] = {"2021.12", "2022.12", "2023.12", "2024.12", "2025.12"};

template <class T>
nb::object nested_list(const Array& x) {
  const std::vector<T> elements = without_gil([&] { return x.to_vector<T>(); });
  auto next = elements.begin();
  const auto build = [&](const auto& self, int axis) -> nb::object {
    if (axis == x.ndim()) return nb::cast(static_cast<T>(*next++));
    nb::list list;
    for (std::int64_t k = 0; k < x.shape()[axis]; ++k) list.append(self(self, axis + 1));
    return list;
  };
  return build(build, 0);
}

// These take a copy of the handle, since another thread may assign to the object meanwhile.

nb::object to_list(Array x) {
  if (x.dtype() == bool_) return nested_list<bool>(x);
  if (is_floating(x.dtype())) return nested_list<double>(x);
  return x.dtype() == uint64 ? nested_list<std::uint64_t>(x) : nested_list<std::int64_t>(x);
}

nb::object only_element(Array x, const char* operation) {
  if (x.size() != 1) {
    const std::string problem = "an array of shape " + to_string(x.shape()) + " is not one number";
    if (operation == std::string_view("bool")) {
      fail<ShapeError>(operation, problem + "; ask lf.any or lf.all of it");
    }
    fail<TypeError>(operation, problem);
  }
  const auto read = [&]<class T>(T /*kind*/) {
    return nb::cast(without_gil([&] { return x.item<T>(); }));
  };
  if (x.dtype() == bool_) return read(false);
  if (is_floating(x.dtype())) return read(0.0);
  return x.dtype() == uint64 ? read(std::uint64_t{}) : read(std::int64_t{});
}

nb::object to_numpy(Array x, nb::handle dtype, std::optional<bool> copy) {
  require_no_gradient(x, "numpy.asarray");
  const nb::object numpy = nb::module_::import_("numpy");
  nb::object result;
  if (copy == false) {
    if (!traits(x.device()).shares_host_memory || x.is_sparse()) {
      fail<BufferError>("asarray", "NumPy cannot see a sparse array, or one on " +
                                       x.device().name() + ", without a copy");
    }
    result = numpy.attr("from_dlpack")(x, "copy"_a = false);
  } else {
    result = numpy.attr("empty")(x.shape(), to_string(x.dtype()));
    Py_buffer view;
    if (PyObject_GetBuffer(result.ptr(), &view, PyBUF_WRITABLE) != 0) throw nb::python_error();
    const std::span bytes(static_cast<std::byte*>(view.buf), view.len);
    PyBuffer_Release(&view);
    without_gil([&] { read_bytes(x, bytes); });
  }
  if (dtype.is_none()) return result;
  if (copy == false) return numpy.attr("asarray")(result, dtype, "copy"_a = false);
  return numpy.attr("asarray")(result, dtype);
}

/// C++ shows "array(ELEMENTS, dtype=...)", with later lines indented to match.
constexpr std::string_view opening = "Array(";

/// What cannot be read, as while a function is traced, still shows its form.
std::string represent(Input x) {
  const Array& array = x.array;
  const std::string place = ", device='" + array.device().name() + "')";
  try {
    const std::string text = to_string(array);
    return std::string(opening) + text.substr(opening.size(), text.size() - opening.size() - 1) +
           place;
  } catch (const InvalidArgument&) {
    return std::string(opening) + "<traced>, shape=" + to_string(array.shape()) +
           ", dtype=" + std::string(to_string(array.dtype())) + place;
  }
}

/// The elements alone, as NumPy prints them.
std::string show(Input x) {
  std::string text = represent(x);
  if (text.find("<traced>") != std::string::npos) return text;
  text.erase(std::min(text.rfind(", shape="), text.rfind(", dtype="))).erase(0, opening.size());
  for (std::size_t at = 0; (at = text.find("\n ", at)) != std::string::npos;)
    text.erase(++at, opening.size());
  return text;
}

void bind_properties(nb::class_<Array>& array) {
  array.def_prop_ro("shape", [](const Array& x) { return x.shape(); })
      .def_prop_ro("ndim", &Array::ndim)
      .def_prop_ro("size", &Array::size, "The number of elements.")
      .def_prop_ro("nbytes", &Array::nbytes, "The bytes of its elements, were they stored densely.")
      .def_prop_ro("dtype", &Array::dtype)
      .def_prop_ro("device", &Array::device)
      .def_prop_ro("is_evaluated", &Array::is_evaluated, "Whether its elements are in memory.")
      .def_prop_ro("is_sparse", &Array::is_sparse, "Whether it stores only some entries.")
      .def_prop_ro("nnz", &Array::nnz, "The number of stored entries.")
      .def_prop_ro("T",
                   adapted(
                       "T", +[](Input x) { return std::move(x.array).T(); }),
                   "The transpose of a matrix. An array of fewer axes is its own.")
      .def_prop_ro("mT", adapted("mT", matrix_transpose), "It with its last two axes swapped.")
      // Schedulers such as Dask's place and spill data by this.
      .def("__sizeof__", [](const Array& x) { return sizeof x + x.nnz() * itemsize(x.dtype()); })
      .def("__len__", [](const Array& x) {
        if (x.ndim() == 0) fail<TypeError>("len", "the array has no axes");
        return x.shape()[0];
      });
}

void bind_reads(nb::class_<Array>& array) {
  array
      .def("tolist", to_list, "The elements as nested lists.",
           nb::sig("def tolist(self) -> typing.Any"))
      .def(
          "item", [](const Array& x) { return only_element(x, "item"); },
          "The only element, as a Python number.", nb::sig("def item(self) -> typing.Any"))
      .def("__bool__", [](const Array& x) { return nb::bool_(only_element(x, "bool")); })
      .def("__int__", [](const Array& x) { return nb::int_(only_element(x, "int")); })
      .def("__float__", [](const Array& x) { return nb::float_(only_element(x, "float")); })
      .def(
          "__complex__",
          [](const Array& x) { return nb::handle(&PyComplex_Type)(only_element(x, "complex")); },
          nb::sig("def __complex__(self) -> complex"))
      .def("__index__",
           [](const Array& x) {
             if (!is_integer(x.dtype()) || x.ndim() != 0) {
               fail<TypeError>("index", "only an integer array of no axes can stand for an int");
             }
             return nb::int_(only_element(x, "index"));
           })
      .def("__format__",
           [](nb::handle self, const nb::str& format) {
             const bool is_number = nb::len(format) > 0;
             const nb::object shown =
                 is_number ? only_element(nb::cast<Array>(self), "format") : nb::str(self);
             return nb::str(shown.attr("__format__")(format));
           })
      .def("__array__", to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none(),
           "A NumPy array: a copy, or with copy=False a read-only view of the host's memory.",
           nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None) -> "
                   "typing.Any"));
  define(array, "__repr__", represent);
  define(array, "__str__", show);
}

/// NumPy asks these how its functions apply to a foreign array.
void forward_to_numpy_protocols(nb::class_<Array>& array) {
  // That of NumPy's own arrays. Dask's products ask for it.
  array.attr("__array_priority__") = 0.0;
  for (const char* name : {"__array_ufunc__", "__array_function__"}) {
    array.def(name, [name](nb::handle /*self*/, const nb::args& args, const nb::kwargs& kwargs) {
      return nb::module_::import_("lanefuse._numpy").attr(name)(*args, **kwargs);
    });
  }
}

}  // namespace

void bind_array(Module& module) {
  nb::class_<Array>& array = module.array;
  bind_properties(array);
  bind_reads(array);
  forward_to_numpy_protocols(array);
  module.core.attr("__array_api_version__") = *std::rbegin(api_versions);
  array.def(
      "__array_namespace__",
      [](nb::handle /*self*/, const std::optional<std::string>& version) {
        if (version && std::ranges::find(api_versions, *version) == std::end(api_versions)) {
          fail<InvalidArgument>("__array_namespace__", "version " + *version + " is not known");
        }
        return nb::module_::import_("lanefuse");
      },
      nb::kw_only(), "api_version"_a = nb::none());
  array.def("__copy__", [](const Array& x) { return x; });
  define(
      array, "copy", +[](Input x) { return x.array.is_evaluated() ? owned(x) : x.array; },
      "An array that stays as it is when this one is assigned to.");
  array.def("__deepcopy__",
            [](nb::handle self, nb::handle /*memo*/) { return self.attr("copy")(); });
  const auto move = +[](Input x, const Device& device) { return x.array.to(device); };
  define(array, "to", move, "A copy on a device, or the same elements if it is there.", "device"_a);
  array.def(
      "to_device",
      [to = adapted("to_device", move)](Given<Input> self, Given<Device> device,
                                        nb::handle stream) {
        if (!stream.is_none()) fail<InvalidArgument>("to_device", "'stream' must be None");
        return to(self, device);
      },
      "As `to`.", "device"_a, nb::kw_only(), "stream"_a = nb::none());
}

}  // namespace lanefuse::python
