#pragma once

// The constants of the cycle model, in V3D clocks. docs/raspberry-pi/emulator.md has their sources.

#include <cstdint>

namespace lanefuse::vc4::sim {

using Time = std::int64_t;

inline constexpr int instruction_clocks = 4;

/// How long a DMA engine is taken up by a transfer.
struct DmaTiming {
  int start = 0;
  int each_row = 0;
  int each_64_bytes = 0;
};

struct Timing {
  /// From a TMU request to its result, if the TMU has its lines.
  int tmu_latency = 36;
  /// A TMU is taken up for this long by each request, and for each line that it lacks.
  int tmu_request = 16;
  int tmu_miss = 16;
  /// What a line adds when it comes from the L2 cache, and what more when from RAM.
  int l2_latency = 12;
  int ram_latency = 32;
  /// The path from RAM, which all TMUs share, is taken up for this long by each line.
  int ram_line = 14;

  /// From a VPM read set-up to its first vector.
  int vpm_latency = 20;
  DmaTiming load = {60, 8, 11};
  DmaTiming store = {40, 7, 7};

  int l2_bytes = 32 << 10;
};

}  // namespace lanefuse::vc4::sim
