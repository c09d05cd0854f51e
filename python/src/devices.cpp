#include <lanefuse/system.hpp>
#include <nanobind/stl/string_view.h>

#include "bind.hpp"
#include "record.hpp"

namespace lanefuse::python {

namespace {

void bind_device_class(nb::module_& core) {
  nb::class_<Device> type(core, "Device", nb::is_final(),
                          "A place where kernels run and memory lives. Get one from `device`.");
  type.def_prop_ro("name", &Device::name, "As `device` takes it, such as 'cpu' or 'cuda:0'.")
      .def_prop_ro("description", &Device::description, "The hardware, in words.")
      .def("__str__", &Device::name)
      .def("__repr__", [](const Device& self) { return "lanefuse.device('" + self.name() + "')"; })
      .def(
          "__eq__",
          [](const Device& self, nb::handle other) {
            if (nb::isinstance<nb::str>(other)) {
              const auto name = nb::cast<std::string>(other);
              return self.name() == name || self.name() == name + ":0";
            }
            return nb::isinstance<Device>(other) && self == nb::cast<const Device&>(other);
          },
          "other"_a.none())
      .def("__hash__", [](const Device& self) { return nb::hash(nb::cast(self.name())); })
      .def("__reduce__", [](const Device& self) {
        return nb::make_tuple(nb::module_::import_("lanefuse").attr("device"),
                              nb::make_tuple(self.name()));
      });
  define(
      type, "supports", +[](const Device& self, DType dtype) { return self.supports(dtype); },
      "Whether it has a type of element.", "dtype"_a);
  define(
      type, "synchronize", +[](const Device& self) { self.synchronize(); },
      "Waits for all work issued so far, and raises any fault that it met.");
  define(
      type, "release_unused_memory", +[](const Device& self) { self.release_unused_memory(); },
      "Hands the free memory that its pool holds back to the system.");
}

void bind_records(nb::module_& core) {
  record<Stats>(core, "Stats", "What a device has done since the process began.")
      .def_ro("launches", &Stats::launches)
      .def_ro("compilations", &Stats::compilations)
      .def_ro("cache_hits", &Stats::cache_hits)
      .def_ro("disk_cache_hits", &Stats::disk_cache_hits)
      .def_ro("bytes_in_use", &Stats::bytes_in_use)
      .def_ro("peak_bytes", &Stats::peak_bytes)
      .def_ro("pooled_bytes", &Stats::pooled_bytes);
  record<DeviceTraits>(core, "DeviceTraits", "What a kernel can rely on.")
      .def_ro("compute_units", &DeviceTraits::compute_units)
      .def_ro("subgroup_size", &DeviceTraits::subgroup_size)
      .def_ro("max_group_size", &DeviceTraits::max_group_size)
      .def_ro("address_bits", &DeviceTraits::address_bits)
      .def_ro("atomic_bits", &DeviceTraits::atomic_bits)
      .def_ro("local_memory_bytes", &DeviceTraits::local_memory_bytes)
      .def_ro("memory_bytes", &DeviceTraits::memory_bytes)
      .def_ro("has_ieee_floats", &DeviceTraits::has_ieee_floats)
      .def_ro("max_buffer_bytes", &DeviceTraits::max_buffer_bytes)
      .def_ro("shares_host_memory", &DeviceTraits::shares_host_memory);
  record<CacheInfo>(core, "CacheInfo", "The compiled kernels that are kept on disk.")
      .def_ro("directory", &CacheInfo::directory)
      .def_ro("kernels", &CacheInfo::kernels)
      .def_ro("bytes", &CacheInfo::bytes)
      .def_ro("capacity_bytes", &CacheInfo::capacity_bytes);
}

}  // namespace

void bind_devices(Module& module) {
  nb::module_& core = module.core;
  bind_device_class(core);
  bind_records(core);
  const auto which = "device"_a = nb::none();
  define(
      core, "device", +[](const Device& named) { return named; },
      "Opens 'cpu', 'cuda[:N]', 'opencl[:N]', 'vc4', 'vc4-sim' or 'check'.", "name"_a = nb::none());
  define(core, "default_device", default_device,
         "The device that LANEFUSE_DEVICE names, else the fastest real device present.");
  define(core, "devices", devices, "Every device present, fastest first.");
  core.def(
      "absent_devices",
      [] {
        nb::typed<nb::dict, nb::str, nb::str> reasons;
        for (const AbsentDevice& one : without_gil(absent_devices)) {
          reasons[one.name.c_str()] = one.reason;
        }
        return reasons;
      },
      "Why each kind of device that `devices` lacks cannot be opened.");
  define(core, "traits", traits, "What a kernel can rely on.", which);
  define(core, "stats", stats, "What a device has done since the process began.", which);
  define(core, "reset_peak_bytes", reset_peak_bytes, "Starts `peak_bytes` afresh.", which);
  define(
      core, "set_memory_limit",
      +[](const Device& device, Integer bytes) { set_memory_limit(device, bytes); },
      "Raises OutOfMemory once the bytes in use would pass this; 0 lifts the limit.", "device"_a,
      "bytes"_a);
  define(core, "cache_info", cache_info, "The compiled kernels that are kept on disk.");
  define(core, "clear_cache", clear_cache, "Removes them.");
}

}  // namespace lanefuse::python
