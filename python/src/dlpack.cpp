// DLPack, versions 0 and 1: sharing memory with other libraries.

#include <algorithm>

#include <lanefuse/system.hpp>
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include "asarray.hpp"
#include "bind.hpp"

namespace lanefuse::python {

namespace {

// The numbers and layouts are those of dlpack.h.

enum class Place : std::uint8_t { Host = 1, Cuda = 2, CudaHost = 3, CudaManaged = 13 };
constexpr std::uint64_t read_only = 1;
constexpr std::uint64_t is_copied = 2;

struct Unversioned {
  static constexpr const char* name = "dltensor";
  static constexpr const char* used_name = "used_dltensor";

  nb::dlpack::dltensor tensor;
  void* context = nullptr;
  void (*deleter)(Unversioned*) = nullptr;
};

struct Versioned {
  static constexpr const char* name = "dltensor_versioned";
  static constexpr const char* used_name = "used_dltensor_versioned";

  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* context = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  std::uint64_t flags = 0;
  nb::dlpack::dltensor tensor;
};

/// A kind of place, and its number.
using Location = std::pair<int, int>;
constexpr Location host_location = {static_cast<int>(Place::Host), 0};

nb::dlpack::dtype encoded(DType type) {
  using enum nb::dlpack::dtype_code;
  const auto code = type == bool_             ? Bool
                    : is_floating(type)       ? Float
                    : is_signed_integer(type) ? Int
                                              : UInt;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * itemsize(type)), 1};
}

DType decoded(nb::dlpack::dtype given, std::string_view operation) {
  for (int k = 0; k <= static_cast<int>(float64); ++k) {
    if (encoded(static_cast<DType>(k)) == given) return static_cast<DType>(k);
  }
  fail<BufferError>(operation,
                    "the elements are of a type that Lanefuse lacks, such as complex or "
                    "bfloat16; convert them first");
}

/// Memory without addresses is offered as the host's, to which it is copied.
Location location_of(const Device& device) {
  const std::string& name = device.name();
  if (!name.starts_with("cuda:")) return host_location;
  return {static_cast<int>(Place::Cuda), std::stoi(name.substr(name.find(':') + 1))};
}

/// The kind may be a member of an enumeration.
Location location_in(nb::handle pair) {
  const auto item = [&](int k) { return static_cast<int>(nb::int_(nb::handle(pair[k]))); };
  return {item(0), item(1)};
}

template <class Managed>
nb::capsule capsule_for(Strided memory, Location location, std::uint64_t flags) {
  struct Export {
    Managed managed;
    Strided memory;
  };
  auto made = std::make_unique<Export>(Export{{}, std::move(memory)});
  Managed& managed = made->managed;
  if constexpr (std::is_same_v<Managed, Versioned>) managed.flags = flags;
  managed.tensor = {.data = made->memory.data,
                    .device = {location.first, location.second},
                    .ndim = static_cast<int>(made->memory.shape.size()),
                    .dtype = encoded(made->memory.dtype),
                    .shape = made->memory.shape.data(),
                    .strides = made->memory.strides.data()};
  managed.context = made.get();
  // A consumer may call this from anywhere, even where CUDA may not be used.
  managed.deleter = [](Managed* self) {
    release_later([](void* context) { delete static_cast<Export*>(context); }, self->context);
  };
  PyObject* capsule = PyCapsule_New(&managed, Managed::name, [](PyObject* unused) {
    if (PyCapsule_IsValid(unused, Managed::name) == 0) return;
    auto* self = static_cast<Managed*>(PyCapsule_GetPointer(unused, Managed::name));
    self->deleter(self);
  });
  if (capsule == nullptr) throw nb::python_error();
  std::ignore = made.release();
  return nb::steal<nb::capsule>(capsule);
}

Strided copy_on_host(const Array& x) {
  constexpr std::align_val_t alignment{256};
  const std::shared_ptr<void> bytes(operator new(x.nbytes(), alignment),
                                    [](void* block) { operator delete(block, alignment); });
  read_bytes(x, {static_cast<std::byte*>(bytes.get()), static_cast<std::size_t>(x.nbytes())});
  Strided host{bytes.get(), x.dtype(), x.shape(), std::vector<std::int64_t>(x.ndim(), 1), bytes};
  for (int axis = x.ndim() - 1; axis > 0; --axis) {
    host.strides[axis - 1] = host.strides[axis] * host.shape[axis];
  }
  return host;
}

/// Many consumers refuse a view that runs backwards or repeats.
bool is_awkward(const Strided& memory) {
  for (std::size_t axis = 0; axis < memory.shape.size(); ++axis) {
    if (memory.strides[axis] < (memory.shape[axis] > 1 ? 1 : 0)) return true;
  }
  return false;
}

nb::capsule export_array(Given<Input> self, std::optional<std::intptr_t> stream,
                         std::optional<Location> max_version, nb::handle dl_device,
                         std::optional<bool> copy) {
  constexpr const char* operation = "__dlpack__";
  const Array x = converted(self, {operation}).array;
  require_no_gradient(x, operation);
  const Location own = location_of(x.device());
  const Location wanted = dl_device.is_none() ? own : location_in(dl_device);
  if (x.is_sparse()) fail<BufferError>(operation, "the array is sparse; see to_dense and to_scipy");
  if (wanted != own && wanted != host_location) {
    fail<BufferError>(operation,
                      "an array on " + x.device().name() + " can go only there or to the host");
  }
  if (stream && (wanted == host_location ? *stream != -1 : *stream < -1)) {
    fail<InvalidArgument>(operation,
                          "stream " + std::to_string(*stream) + " does not suit the device");
  }
  const bool crosses = wanted == host_location && !traits(x.device()).shares_host_memory;
  if (crosses && copy == false) {
    fail<BufferError>(operation,
                      "an array on " + x.device().name() + " reaches the host only as a copy");
  }

  bool copied = crosses || copy == true;
  Strided memory = without_gil([&] {
    if (crosses) return copy_on_host(x);
    void* consumer = reinterpret_cast<void*>(std::max<std::intptr_t>(stream.value_or(0), 0));
    Strided shared = share(x, {.stream = consumer, .copy = copied});
    if (copy || !is_awkward(shared)) return shared;
    copied = true;
    return share(x, {.stream = consumer, .copy = true});
  });
  const std::uint64_t flags = copied ? is_copied : read_only;
  const bool is_versioned = max_version && max_version->first >= 1;
  return is_versioned ? capsule_for<Versioned>(std::move(memory), wanted, flags)
                      : capsule_for<Unversioned>(std::move(memory), wanted, flags);
}

/// Takes the tensor over from its capsule.
template <class Managed>
Strided consume(nb::handle capsule, std::string_view operation) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::name));
  if (managed == nullptr) throw nb::python_error();
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->major != 1) fail<BufferError>(operation, "the tensor is of a later DLPack than 1");
  }
  const nb::dlpack::dltensor& tensor = managed->tensor;
  Strided memory{.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset,
                 .dtype = decoded(tensor.dtype, operation)};
  memory.shape.assign(tensor.shape, tensor.shape + tensor.ndim);
  if (tensor.strides != nullptr)
    memory.strides.assign(tensor.strides, tensor.strides + tensor.ndim);
  PyCapsule_SetName(capsule.ptr(), Managed::used_name);
  memory.owner = {
      managed, [](Managed* done) {
        if (done->deleter == nullptr) return;
        release_later(
            [](void* self) { static_cast<Managed*>(self)->deleter(static_cast<Managed*>(self)); },
            done);
      }};
  return memory;
}

Strided ask_for_memory(nb::handle object, std::string_view operation, const nb::dict& keywords) {
  nb::object capsule;
  try {
    capsule = object.attr("__dlpack__")("max_version"_a = nb::make_tuple(1, 0), **keywords);
  } catch (const nb::python_error& error) {
    // Producers from before version 1 do not know the keyword.
    if (!error.matches(PyExc_TypeError)) throw;
    capsule = object.attr("__dlpack__")(**keywords);
  }
  const bool is_versioned = PyCapsule_IsValid(capsule.ptr(), Versioned::name) != 0;
  return is_versioned ? consume<Versioned>(capsule, operation)
                      : consume<Unversioned>(capsule, operation);
}

/// A GPU of NVIDIA's, or none for the host.
std::optional<Device> home_of(nb::handle object, std::string_view operation) {
  if (!nb::hasattr(object, "__dlpack_device__")) {
    throw nb::attribute_error((std::string(operation) + ": " + class_name_of(object) +
                               " does not speak DLPack; see asarray")
                                  .c_str());
  }
  const Location location = location_in(object.attr("__dlpack_device__")());
  const auto kind = static_cast<Place>(location.first);
  if (kind == Place::Host || kind == Place::CudaHost) return std::nullopt;
  if (kind != Place::Cuda && kind != Place::CudaManaged) {
    fail<BufferError>(operation, "the array is neither on the host nor on a CUDA device");
  }
  const std::string name = "cuda:" + std::to_string(location.second);
  return without_gil([&] { return device(name); });
}

Array borrow_from_gpu(nb::handle object, std::string_view operation, const Device& gpu) {
  constexpr std::uintptr_t default_stream = 1;
  nb::dict keywords;
  const void* stream = without_gil([&] { return native_stream(gpu); });
  keywords["stream"] = std::max(reinterpret_cast<std::uintptr_t>(stream), default_stream);
  const Strided memory = ask_for_memory(object, operation, keywords);
  return without_gil([&] { return borrow(memory, gpu); });
}

/// The device that can share the host's memory, if this build has one.
Device host_device() {
  try {
    return device("cpu");
  } catch (const DeviceUnavailable&) {
    return default_device();
  }
}

Array import_array(nb::handle object, Given<std::optional<Device>> device,
                   std::optional<bool> copy) {
  constexpr const char* operation = "from_dlpack";
  Wanted wanted{.device = converted(device, {operation}), .copy = copy};
  if (const Array* own = array_in(object)) return conformed(*own, operation, wanted);
  if (const std::optional<Device> gpu = home_of(object, operation)) {
    return conformed(borrow_from_gpu(object, operation, *gpu), operation, wanted);
  }
  const Strided memory = ask_for_memory(object, operation, {});
  if (!wanted.device) wanted.device = without_gil(host_device);
  const bool can_share =
      traits(*wanted.device).shares_host_memory &&
      reinterpret_cast<std::uintptr_t>(memory.data) % itemsize(memory.dtype) == 0;
  if (!copy) wanted.copy = !can_share;
  return array_from_host(memory, operation, wanted);
}

}  // namespace

bool is_on_accelerator(nb::handle object) {
  return nb::hasattr(object, "__dlpack_device__") &&
         location_in(object.attr("__dlpack_device__")()).first != host_location.first;
}

Array array_from_dlpack(nb::handle object, std::string_view operation, const Wanted& wanted) {
  const std::optional<Device> gpu = home_of(object, operation);
  if (!gpu) return array_from_host(ask_for_memory(object, operation, {}), operation, wanted);
  return conformed(borrow_from_gpu(object, operation, *gpu), operation,
                   {wanted.dtype, wanted.device, wanted.copy.value_or(true)});
}

void bind_dlpack(Module& module) {
  module.array
      .def("__dlpack__", export_array,
           "Evaluates the array and shares its memory, which must not be written to.",
           nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", [](const Array& x) { return location_of(x.device()); });
  module.core.def("from_dlpack", import_array,
                  "An array in another library's memory, on the host or a CUDA device.\n\n"
                  "Do not write to that memory until what depends on it is evaluated.",
                  "x"_a, nb::kw_only(), "device"_a = nb::none(), "copy"_a = nb::none());
}

}  // namespace lanefuse::python
