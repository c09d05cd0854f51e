#pragma once

// What the compiler takes things to cost, in instruction slots of 4 clocks.

#include <algorithm>

#include "devices/vc4/isa/instruction.hpp"
#include "support/function_ref.hpp"

namespace lanefuse::vc4::compiler::timing {

/// From a lookup to its result: if the line is cached, and if it is not.
inline constexpr int tmu_hit = 9;
inline constexpr int tmu_miss = 20;

/// A transfer's fixed time, and that of each of its rows. All QPUs share the two engines.
inline constexpr double load_start = 15;
inline constexpr double load_row = 5;
inline constexpr double store_start = 10;
inline constexpr double store_row = 3.5;

/// Larger transfers need more rows of the VPM for each QPU, which leaves room for fewer QPUs. This
/// gives the best number up to `most` for work that takes `arithmetic` slots, and `transfers(rows)`
/// in an engine, when each QPU also needs `other_rows`.
inline int best_rows(double arithmetic, int most, int other_rows,
                     FunctionRef<double(int rows)> transfers) {
  int best = 1;
  double best_time = 0;
  for (int rows = 1; rows <= most; ++rows) {
    const int qpus = std::min(qpu_count, vpm_rows / (rows + other_rows));
    const double time = std::max((arithmetic + transfers(rows)) / qpus, transfers(rows));
    if (rows > 1 && time >= best_time) continue;
    best = rows;
    best_time = time;
  }
  return best;
}

}  // namespace lanefuse::vc4::compiler::timing
