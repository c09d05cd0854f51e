#pragma once

// When and where each step of a kernel by rows is computed.

#include "templates/fused_kernel.hpp"

namespace lanefuse::templates {

/// One pass along a row. Passes of the same level need no Fold of each other's.
struct Pass {
  int level = 0;
  int dimension = 0;
  /// In order: the folds, stores and accumulations that it is for, and all that they need which
  /// varies along it.
  std::vector<int> steps;
};

struct RowSteps {
  explicit RowSteps(const FusedKernel& kernel);

  /// By step: the dimension that its value varies along, or 0.
  std::vector<int> sweep;
  /// By step: it differs from row to row.
  std::vector<bool> per_row;
  /// By step: how many folds in turn it must wait for.
  std::vector<int> level;
  /// By step: a pass needs it, directly or through steps that wait for no fold.
  std::vector<bool> is_used_in_passes;
  int levels = 1;
  /// By rising level.
  std::vector<Pass> passes;
};

/// A load that is the same for every row, and skips through memory along `dimension`.
bool is_strided_side_load(const Step& step, int dimension);

}  // namespace lanefuse::templates
