#pragma once

// A scan as a box: its kept dimensions number the lines, and its one reduced dimension runs along
// them. Its Scan steps stay in the main stage, and none needs another.

#include <optional>

#include "templates/instance.hpp"

namespace lanefuse::templates {

/// An arranged launch without a schedule; nothing if the kernel by rows does more than that.
std::optional<Instance> as_lines(const FusedKernel& by_rows);

/// Of the Scan steps, in order.
std::vector<graph::ReducerRef> scan_reducers(const FusedKernel& kernel);

/// Leaves only the Scan steps and what they need.
void drop_stores(FusedKernel& lines);

/// An ordinary reduction that leaves in `slots` the totals of the first `count` chunks of each
/// line. The total of a chunk is at its line's number times `line_stride` plus its own times
/// `step`.
FusedKernel chunk_totals(FusedKernel lines, std::int64_t chunk, std::int64_t count,
                         const std::vector<int>& slots, std::int64_t line_stride,
                         std::int64_t step);

}  // namespace lanefuse::templates
