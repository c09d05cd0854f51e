#pragma once

#include <array>

#include "backend/traits.hpp"
#include "templates/arrange.hpp"
#include "templates/staged_output.hpp"

namespace lanefuse::templates {

enum class Template : std::uint8_t {
  Cell,     // no reductions
  Items,    // one item does each short reduction
  Rows,     // memory runs along the reduced dimensions: a team of items shares each reduction
  Columns,  // memory runs along the kept dimensions: neighbouring items keep neighbouring totals
  Row,      // a team does everything that concerns a row, and then the next row
};

/// How a team passes over the dimensions that include the inner one.
enum class Walk : std::uint8_t {
  Flat,       // each item works out its coordinates from a running number
  Segmented,  // a line at a time, so that only the inner coordinate differs among items
  Tiled,      // a square at a time, with transposed operands staged in local memory
};

/// How the team of a Row template covers one dimension of a row.
struct Sweep {
  /// Consecutive elements that an item takes at once.
  int width = 1;
  /// How many such runs an item keeps in registers; 0 if a loop streams over them.
  int runs = 0;
  /// How many of those are in range for every item and every extent of this size class.
  int whole_runs = 0;
  /// When streaming: the runs in flight, and whether sums are cut into blocks to stay accurate.
  int unroll = 1;
  bool blocked = false;
  /// When streaming: the positions of a row that local memory holds from pass to pass, or 0.
  int held = 0;

  [[nodiscard]] bool is_resident() const { return runs > 0; }
};

/// The choices that shape the generated code. They are few and coarse, so kernels are too.
struct Structure {
  Template kind = Template::Cell;
  Walk walk = Walk::Flat;
  bool simd_cores = false;
  bool wide_indices = false;
  /// Rows: a whole group shares each reduction, instead of a subgroup or part of one.
  bool group_team = false;
  int subgroup_size = 1;
  int group_size = 1;
  /// Consecutive elements that an item takes at once.
  int width = 1;
  /// How many such runs it has in flight; for Row, how many rows.
  int unroll = 1;
  /// Tiled: the side of a tile, and `width` for the staged loads.
  int tile = 0;
  int stage_width = 1;
  /// Columns: the totals that a group has room for.
  int block_capacity = 0;
  /// Columns: a layer has rows enough to repay a loop without masks, before one for the rest.
  bool long_layers = false;
  /// Row: the items that share a row, whether they do just one batch of rows, and by dimension.
  int team_size = 1;
  bool single_pass = false;
  /// Row: each of those rows has a lane to do what follows its folds, instead of all lanes doing
  /// all.
  bool deals_rows = false;
  /// Row, on a GPU: a group asks for its next batch of rows before it works on this one.
  bool prefetches = false;
  std::array<Sweep, max_row_dimensions> sweeps = {};

  /// Row: the rows that a group works on at once.
  [[nodiscard]] int rows_in_flight() const { return group_size / team_size * unroll; }
};

/// The choices that are kernel arguments.
struct Sizes {
  std::int64_t groups = 1;
  /// Positions (or tiles) in the share of one group, or in one split of a reduction.
  std::int64_t chunk = 1;
  /// How many teams share one reduction, leaving partial totals for a second kernel to merge.
  std::int64_t splits = 1;
  /// Rows: items in a team, and on SIMD cores the reductions that a group does.
  std::int64_t team_size = 1;
  std::int64_t rows_per_group = 1;
  /// Columns: the kept positions of a group, and how many of its items share each.
  std::int64_t block = 1;
  std::int64_t depth = 1;
};

struct Schedule {
  Structure structure;
  Sizes sizes;
  /// Tiled: the loads that go through local memory.
  std::vector<int> staged_loads;
  /// Row, on a GPU.
  std::vector<StagedOutput> staged_outputs;
};

/// Rounding error grows with the additions that one total takes in turn.
constexpr std::int64_t max_serial_steps = 256;

enum class Splitting : std::uint8_t { Allowed, Forbidden };

/// Depends only on the kernel and the traits, so that float results repeat.
Schedule choose_schedule(const FusedKernel& kernel, const Arrangement& arrangement,
                         const backend::Traits& traits, Splitting splitting);

Schedule choose_row_schedule(const FusedKernel& kernel, const backend::Traits& traits);

/// The tiles that cover the dimensions that a tiled walk passes over.
std::int64_t tile_count(const FusedKernel& kernel, const Arrangement& arrangement, int tile);

}  // namespace lanefuse::templates
