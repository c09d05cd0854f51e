#pragma once

// When and where each step of a kernel by rows is computed.

#include <map>

#include "templates/schedule.hpp"

namespace lanefuse::templates {

/// One pass along a row. Passes of the same level need no Fold of each other's.
struct Pass {
  int level = 0;
  int dimension = 0;
  /// In order: the folds, stores and accumulations that it is for, and all that they need which
  /// varies along it. The pieces of a pass over registers leave out what earlier pieces have.
  std::vector<int> steps;
  /// Steps that it takes from local memory instead, and those of its own that it leaves there.
  std::vector<int> recalled;
  std::vector<int> saved;
};

/// Local memory for one value at each position of a row.
struct Shelf {
  int dimension = 0;
  DType type = bool_;

  friend bool operator==(const Shelf&, const Shelf&) = default;
};

struct RowSteps {
  explicit RowSteps(const FusedKernel& kernel);
  /// With the sweeps held that the structure has room for, and the passes cut to suit it.
  RowSteps(const FusedKernel& kernel, const Structure& structure);

  /// Makes the passes along `dimension` hand on what is dear to load or compute again.
  void hold(const Stage& stage, int dimension, bool holds_loads);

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
  std::vector<Shelf> shelves;
  /// By saved step: the shelf of each result.
  std::map<int, std::vector<int>> shelves_of;
};

/// A load that is the same for every row, and skips through memory along `dimension`.
bool is_strided_side_load(const Step& step, int dimension);

}  // namespace lanefuse::templates
