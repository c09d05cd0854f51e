#pragma once

// Passing a team of items over a range of positions.

#include "templates/body.hpp"

namespace lanefuse::templates {

struct Team {
  /// This item's number in the team.
  Expr rank;
  Expr size;
  /// A lower bound on `size` that is known at compile time.
  int least_size = 1;
  /// `size` is known to be 1.
  bool is_alone = false;
};

/// The whole work-group.
Team group_team(const Frame& frame);

struct WalkOptions {
  /// Walks the reduced box instead of the kept one.
  bool reduced = false;
  /// Supplies the place in the other box.
  Point base = {};
  int width = 1;
  int unroll = 1;
  /// One loop that tests every point, instead of an unmasked loop and another for the rest.
  bool always_masked = false;
  /// One batch covers the whole range, so no loop is needed.
  bool single_pass = false;
  /// `width` divides the range.
  bool whole_runs = false;
};

using Visit = FunctionRef<void(const Batch&)>;

/// The options for the walk that includes the inner dimension.
WalkOptions inner_walk(const Frame& frame, Point base = {});
/// The length that a Range of that walk is part of; a tiled walk counts tiles.
Expr inner_walk_length(const Frame& frame);

/// Visits each position once. Unless tiled, each item meets its positions in rising order, and the
/// points of a batch are in order across the team too: first by point, then by rank.
void walk(const Frame& frame, const Range& range, const Team& team, const WalkOptions& options,
          Visit visit);

void walk_tiles(const Frame& frame, const Range& tiles, const WalkOptions& options, Visit visit);

}  // namespace lanefuse::templates
