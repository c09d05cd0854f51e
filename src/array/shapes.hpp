#pragma once

// The rules for shapes and axes.

#include <bitset>
#include <cstdint>
#include <vector>

#include <lanefuse/shape.hpp>

#include "array/call.hpp"

namespace lanefuse::graph {

constexpr int max_rank = 32;

using Strides = std::vector<std::int64_t>;
using AxisSet = std::bitset<max_rank>;

inline int rank_of(const Shape& shape) { return static_cast<int>(shape.size()); }
std::int64_t element_count(const Shape& shape);
Strides row_major_strides(const Shape& shape);
/// Without the axes of extent 1, which change nothing about the order of elements.
Shape squeezed(const Shape& shape);

/// Throws unless the extents are non-negative, few enough, and small enough to count in bytes.
void check_shape(const Call& call, const Shape& shape);
Shape broadcast_shapes(const Call& call, const Shape& a, const Shape& b);

/// From 0 to rank - 1.
int resolve_axis(const Call& call, std::int64_t axis, int rank);
/// In the order given; throws if one repeats.
std::vector<int> resolve_axes(const Call& call, const Axes& axes, int rank);
AxisSet axis_set(const Call& call, const Axes& axes, int rank);

/// The axes of two shapes of equal size that hold the same elements: [begin, end) of each.
struct AxisRun {
  int from_begin;
  int from_end;
  int to_begin;
  int to_end;
};
/// Cuts a reshape into its shortest independent runs. Neither shape is empty of elements.
std::vector<AxisRun> reshape_runs(const Shape& from, const Shape& to);

}  // namespace lanefuse::graph
