#include "array/shapes.hpp"

#include <algorithm>
#include <numeric>
#include <ostream>

#include <fmt/ranges.h>

namespace lanefuse {

std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape.begin(), shape.end(), ", "),
                     shape.size() == 1 ? "," : "");
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << to_string(shape); }

namespace graph {

std::int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Strides row_major_strides(const Shape& shape) {
  Strides strides(shape.size(), 1);
  for (int axis = rank_of(shape) - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

Shape squeezed(const Shape& shape) {
  Shape rest = shape;
  std::erase(rest, 1);
  return rest;
}

void check_shape(const Call& call, const Shape& shape) {
  constexpr std::int64_t max_elements = std::int64_t{1} << 56;
  if (rank_of(shape) > max_rank) {
    call.fail<ShapeError>("{} axes are too many; the limit is {}", shape.size(), max_rank);
  }
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) call.fail<ShapeError>("shape {} has a negative extent", to_string(shape));
    if (__builtin_mul_overflow(count, std::max<std::int64_t>(extent, 1), &count) ||
        count > max_elements) {
      call.fail<ShapeError>("shape {} is too large; the limit is 2^56 elements", to_string(shape));
    }
  }
}

Shape broadcast_shapes(const Call& call, const Shape& a, const Shape& b) {
  if (a == b) return a;
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t back = 1; back <= shorter.size(); ++back) {
    std::int64_t& extent = result[result.size() - back];
    const std::int64_t other = shorter[shorter.size() - back];
    if (extent == 1) {
      extent = other;
    } else if (other != 1 && other != extent) {
      call.fail<ShapeError>(
          "shapes {} and {} do not broadcast: along axis -{} the extents must be equal or one of "
          "them 1",
          to_string(a), to_string(b), back);
    }
  }
  check_shape(call, result);
  return result;
}

int resolve_axis(const Call& call, std::int64_t axis, int rank) {
  if (rank == 0) call.fail<IndexError>("axis {} is out of range: the array has no axes", axis);
  if (axis < -rank || axis >= rank) {
    call.fail<IndexError>("axis {} is out of range for rank {}; use {} to {}", axis, rank, -rank,
                          rank - 1);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> resolve_axes(const Call& call, const Axes& axes, int rank) {
  std::vector<int> resolved;
  if (!axes.list()) {
    resolved.resize(rank);
    std::iota(resolved.begin(), resolved.end(), 0);
    return resolved;
  }
  for (const std::int64_t given : *axes.list()) {
    const int axis = resolve_axis(call, given, rank);
    if (std::ranges::count(resolved, axis) != 0) {
      call.fail<IndexError>("axes {} name axis {} twice", to_string(Shape(*axes.list())), axis);
    }
    resolved.push_back(axis);
  }
  return resolved;
}

AxisSet axis_set(const Call& call, const Axes& axes, int rank) {
  AxisSet set;
  for (const int axis : resolve_axes(call, axes, rank)) set.set(axis);
  return set;
}

std::vector<AxisRun> reshape_runs(const Shape& from, const Shape& to) {
  std::vector<AxisRun> runs;
  int f = 0;
  int t = 0;
  while (true) {
    while (f < rank_of(from) && from[f] == 1) ++f;
    while (t < rank_of(to) && to[t] == 1) ++t;
    if (f == rank_of(from)) return runs;
    AxisRun run{.from_begin = f, .to_begin = t};
    std::int64_t from_count = from[f++];
    std::int64_t to_count = to[t++];
    while (from_count != to_count) {
      if (from_count < to_count) {
        from_count *= from[f++];
      } else {
        to_count *= to[t++];
      }
    }
    run.from_end = f;
    run.to_end = t;
    runs.push_back(run);
  }
}

}  // namespace graph

}  // namespace lanefuse
