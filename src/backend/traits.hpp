#pragma once

#include <cstdint>

namespace lanefuse::backend {

/// What templates and tests may know about a device. They never ask for its name.
struct Traits {
  /// A subgroup is the lanes of one core's SIMD unit, and a core runs one group at a time. Such a
  /// device wants groups of one subgroup that each own a long run of memory. Any other hides
  /// latency with many resident groups, and wants each item to move `access_bytes` at once.
  bool simd_cores = false;
  int subgroup_size = 1;
  /// The widest subgroup that a kernel may require.
  int max_subgroup_size = 64;
  int max_group_size = 1;
  int preferred_group_size = 1;
  /// Fixes how reductions are split, so it must not follow LANEFUSE_THREADS.
  int compute_units = 1;
  /// Items that one compute unit keeps in flight.
  int resident_items = 1;
  /// The widest access that one item can make.
  int access_bytes = 16;
  int address_bits = 64;
  int max_argument_bytes = 4096;
  std::int64_t local_memory_bytes = 0;
  /// Otherwise it is no quicker to reach than a buffer, so nothing gains by being staged there.
  bool has_fast_local_memory = true;
  std::int64_t last_level_cache_bytes = 0;
  std::int64_t memory_bytes = 0;
  /// The largest single allocation, or 0 if only `memory_bytes` limits it.
  std::int64_t max_buffer_bytes = 0;
  /// The host can read and write the device's addresses.
  bool host_memory = false;
  /// An allocation is an address on the device, and not a handle that only the driver understands.
  bool has_addresses = true;

  /// Nominal speeds, for the planner to compare plans by. An operation is on one element.
  double bytes_per_second = 1e11;
  double operations_per_second = 1e12;
  double launch_seconds = 1e-6;

  bool has_float16 = true;
  bool has_float64 = true;
  bool has_int64 = true;
  /// `fma` is one instruction. Where it is not, it is exact but slow.
  bool has_fma = true;
  int max_atomic_bytes = 8;
  bool has_float_atomics = true;
  bool has_device_fences = true;
  /// A group that has started keeps running while others wait for it.
  bool has_forward_progress = true;

  bool rounds_to_nearest = true;
  bool has_nan = true;
  bool has_denormals = true;
};

}  // namespace lanefuse::backend
