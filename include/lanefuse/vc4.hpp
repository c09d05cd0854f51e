#pragma once

// What is particular to the Raspberry Pi's VideoCore IV.

#include <cstdint>
#include <optional>

#include <lanefuse/device.hpp>

namespace lanefuse {

/// What the emulated QPUs have done since the process began. A launch that faults adds nothing.
struct QpuStats {
  /// Summed over the QPUs, delay slots included and stalls not.
  std::int64_t instructions = 0;
  /// Modelled clocks of the V3D block, usually 250 million a second, from the start of each launch
  /// to the end of its last QPU. The host's cost of launching is left out.
  std::int64_t cycles = 0;
  /// Transfers, of any number of rows.
  std::int64_t dma_loads = 0;
  std::int64_t dma_stores = 0;
  /// Lookups, each of one word for every lane.
  std::int64_t tmu_loads = 0;
};

/// Nothing for any device but `vc4-sim`.
LANEFUSE_API std::optional<QpuStats> qpu_stats(const Device& device);

}  // namespace lanefuse
