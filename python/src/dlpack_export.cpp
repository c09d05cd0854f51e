// Lends an array's memory to another library.

#include <algorithm>

#include <lanefuse/system.hpp>
#include <nanobind/stl/pair.h>

#include "asarray.hpp"
#include "bind.hpp"
#include "dlpack.hpp"

namespace lanefuse::python {

using namespace dlpack;

namespace {

/// Memory without addresses is offered as the host's, to which it is copied.
Location location_of(const Device& device) {
  const std::string& name = device.name();
  if (!name.starts_with("cuda:")) return host_location;
  return {static_cast<int>(Place::Cuda), std::stoi(name.substr(name.find(':') + 1))};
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

}  // namespace

void bind_dlpack_export(Module& module) {
  module.array
      .def("__dlpack__", export_array,
           "Evaluates the array and shares its memory, which must not be written to.",
           nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", [](const Array& x) { return location_of(x.device()); });
}

}  // namespace lanefuse::python
