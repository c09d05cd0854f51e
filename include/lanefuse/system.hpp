#pragma once

// What this machine and this build of Lanefuse offer: devices, compilers and the kernel cache.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <lanefuse/device.hpp>

namespace lanefuse {

/// What a kernel can rely on. `Device::supports` tells the types.
struct DeviceTraits {
  /// Cores or multiprocessors.
  int compute_units = 0;
  /// In kernels that do not require their own.
  int subgroup_size = 0;
  /// A kernel that needs many registers may be held to less.
  int max_group_size = 0;
  int address_bits = 0;
  /// The widest atomic; 0 if there are none.
  int atomic_bits = 0;
  /// For each group.
  std::int64_t local_memory_bytes = 0;
  std::int64_t memory_bytes = 0;
  /// Floats round to nearest, and have NaN and denormals.
  bool has_ieee_floats = false;
  /// The most that one array or buffer can hold.
  std::int64_t max_buffer_bytes = 0;
  /// Its memory is the host's, so either can use what the other has without a copy.
  bool shares_host_memory = false;
};

/// They never change while the process runs.
LANEFUSE_API DeviceTraits traits(const Device& device = default_device());

/// A kind of device that cannot be opened here.
struct AbsentDevice {
  std::string name;
  std::string reason;
};

/// The kinds that `devices` has none of.
LANEFUSE_API std::vector<AbsentDevice> absent_devices();

/// The stages of a device's compiler that can be looked at.
enum class CodeForm : std::uint8_t {
  /// What Lanefuse hands to that compiler: CUDA C, OpenCL C, LLVM's IR, or lowered IR on `vc4`.
  Source,
  /// The host's or the QPU's assembly language, or PTX.
  Assembly,
  /// An object file, a cubin, or the QPU's instruction words.
  Binary,
};

/// The passes that `ProgramOptions::disabled_passes` may name. They serve to find faults, and
/// may change in any release.
LANEFUSE_API std::vector<std::string> optional_passes();

/// The compiled kernels that are kept on disk.
struct CacheInfo {
  /// Empty if none are kept.
  std::string directory;
  std::int64_t kernels = 0;
  std::int64_t bytes = 0;
  /// Past this, the longest unused are removed.
  std::int64_t capacity_bytes = 0;
};

/// Measures the folder now.
LANEFUSE_API CacheInfo cache_info();
/// Removes the kernels on disk, and nothing else in their folder. Throws IoError if one stays.
LANEFUSE_API void clear_cache();

}  // namespace lanefuse
