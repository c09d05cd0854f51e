#pragma once

#include <optional>
#include <string>

#include <gtest/gtest.h>
#include <lanefuse/device.hpp>

#include "devices/check/open.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {

/// Runs one test body on `check`, posing as each kind of device that gets schedules of its own.
class WithOtherTraits : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] Device device() { return Device(context_); }

 private:
  static backend::Traits traits_of(const std::string& kind) {
    backend::Traits traits = check::default_traits();
    // Launches are free, so that work of a size that can be interpreted is shared out.
    traits.launch_seconds = 0;
    traits.compute_units = 16;
    if (kind == "simd") {
      traits.simd_cores = true;
      traits.subgroup_size = traits.preferred_group_size = traits.resident_items = 8;
      traits.last_level_cache_bytes = 1024;
    } else if (kind == "plain") {
      traits.max_atomic_bytes = 0;
      traits.has_device_fences = traits.has_forward_progress = false;
      traits.subgroup_size = 16;
      traits.local_memory_bytes = 12288;
    } else if (kind == "small") {
      traits.subgroup_size = 4;
      traits.preferred_group_size = traits.max_group_size = 8;
      traits.local_memory_bytes = 2048;
    } else if (kind == "single") {
      traits.subgroup_size = 1;
      traits.preferred_group_size = 64;
      traits.max_group_size = 96;
      traits.has_device_fences = traits.has_forward_progress = false;
    }
    return traits;
  }

  runtime::Context context_{"check", check::open_check(traits_of(GetParam()))};
};

}  // namespace lanefuse::test

#define LANEFUSE_WITH_OTHER_TRAITS(Suite)                                                         \
  INSTANTIATE_TEST_SUITE_P(As, Suite, testing::Values("gpu", "simd", "plain", "small", "single"), \
                           [](const auto& instance) { return instance.param; })
