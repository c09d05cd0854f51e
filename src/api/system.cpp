#include <algorithm>

#include <lanefuse/system.hpp>

#include "backend/limits.hpp"
#include "runtime/discovery.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/kinds.hpp"
#include "support/settings.hpp"

namespace lanefuse {

DeviceTraits traits(const Device& device) {
  const backend::Traits& all = device.context().traits();
  return {.compute_units = all.compute_units,
          .subgroup_size = all.subgroup_size,
          .max_group_size = all.max_group_size,
          .address_bits = all.address_bits,
          .atomic_bits = 8 * all.max_atomic_bytes,
          .local_memory_bytes = all.local_memory_bytes,
          .memory_bytes = all.memory_bytes,
          .has_ieee_floats = has_ieee_floats(all),
          .max_buffer_bytes = all.max_buffer_bytes > 0 ? all.max_buffer_bytes : all.memory_bytes,
          .shares_host_memory = all.host_memory};
}

std::vector<AbsentDevice> absent_devices() { return runtime::absent_devices(); }

std::vector<std::string> optional_passes() {
  std::vector<std::string> names;
  for (const backend::Kind& kind : runtime::kinds()) {
    if (kind.toolchain.pipeline == nullptr) continue;
    for (const passes::Pass& pass : kind.toolchain.pipeline()) {
      if (!pass.required && std::ranges::count(names, pass.name) == 0)
        names.emplace_back(pass.name);
    }
  }
  return names;
}

CacheInfo cache_info() { return runtime::DiskCache(settings::cache_directory()).info(); }

void clear_cache() { runtime::DiskCache(settings::cache_directory()).clear(); }

}  // namespace lanefuse
