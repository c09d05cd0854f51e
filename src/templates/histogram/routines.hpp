#pragma once

// The launches of a histogram. Each function gives a routine for `launches.cpp` to schedule.

#include "templates/histogram/bins.hpp"
#include "templates/histogram/strategy.hpp"

namespace lanefuse::templates::histogram {

using RoutineRef = std::shared_ptr<Routine>;

/// Runs the main stage, and gives the entries by histogram. Where `may_store` exists and is false,
/// the stage's stores are left out.
std::vector<std::vector<Entry>> entries_of(const Frame& frame, const Batch& batch,
                                           Expr may_store = {});

/// Runs the main stage and updates the bins. `tables` has the partial bins of each histogram, or
/// its destination.
RoutineRef fill(const Workload& work, Choice choice, std::vector<Table> tables);

/// The slots through which the launches of the Partition strategy work.
struct Partitioned {
  /// The inputs, with each tile in order of range: the bin within that, and then the values.
  std::vector<int> records;
  std::vector<DType> types;
  /// By tile: where each range begins, and the last one ends.
  int starts = -1;
  /// By range, and one more: the first of the groups that it has. And by group, its range.
  int first_groups = -1;
  int ranges = -1;
  std::int64_t tiles = 0;
};

RoutineRef split_tiles(Choice choice, Partitioned tables);
/// Gives each range groups in proportion to its inputs, as a sample of the tiles shows them.
RoutineRef assign_groups(Choice choice, Partitioned tables);
RoutineRef gather_ranges(Choice choice, Partitioned tables, Table partials);

/// Makes `count` bins neutral and opens the table's locks.
RoutineRef clear(BinFormat format, Table table, std::int64_t count);

struct Merge {
  /// The destination.
  std::int64_t bins = 0;
  std::vector<DType> types;
  std::vector<int> homes;
  /// By part: the slot of the number that the whole destination holds, or -1 if it is in its home.
  std::vector<int> initial;
  BinFormat format;
  Table partials;
  /// Either every bin is in each of `rows`, or a row has a window and `first_groups` says which.
  std::int64_t rows = 1;
  std::int64_t window = 0;
  int first_groups = -1;
  /// The items that share a bin, and the bins of a group.
  int depth = 1;
  std::int64_t chunk = 1;
};

/// Combines the partial bins into the destination.
RoutineRef merge(Merge job);

}  // namespace lanefuse::templates::histogram
