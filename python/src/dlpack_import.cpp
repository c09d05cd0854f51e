// Makes an array from another library's memory.

#include <algorithm>

#include <lanefuse/system.hpp>

#include "asarray.hpp"
#include "bind.hpp"
#include "dlpack.hpp"

namespace lanefuse::python {

using namespace dlpack;

namespace {

DType decoded(nb::dlpack::dtype given, std::string_view operation) {
  for (int k = 0; k <= static_cast<int>(float64); ++k) {
    if (encoded(static_cast<DType>(k)) == given) return static_cast<DType>(k);
  }
  fail<BufferError>(operation,
                    "the elements are of a type that Lanefuse lacks, such as complex or "
                    "bfloat16; convert them first");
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

void bind_dlpack_import(Module& module) {
  module.core.def("from_dlpack", import_array,
                  "An array in another library's memory, on the host or a CUDA device.\n\n"
                  "Do not write to that memory until what depends on it is evaluated.",
                  "x"_a, nb::kw_only(), "device"_a = nb::none(), "copy"_a = nb::none());
}

}  // namespace lanefuse::python
