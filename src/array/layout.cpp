#include "array/layout.hpp"

namespace lanefuse::graph {

IndexMap IndexMap::identity(int rank) {
  IndexMap map{.origin = std::vector<std::int64_t>(rank)};
  for (int axis = 0; axis < rank; ++axis) map.axes.push_back({axis, 1});
  return map;
}

bool is_dense(const Layout& layout, const Shape& shape) {
  std::int64_t expected = 1;
  for (int axis = rank_of(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && layout.strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

Layout viewed(const Layout& source, const IndexMap& map) {
  Layout layout{.offset = source.offset};
  for (std::size_t axis = 0; axis < map.origin.size(); ++axis) {
    layout.offset += map.origin[axis] * source.strides[axis];
  }
  for (const IndexMap::Axis& axis : map.axes) {
    layout.strides.push_back(axis.step == 0 ? 0 : axis.step * source.strides[axis.source]);
  }
  return layout;
}

std::optional<Layout> reshaped(const Layout& source, const Shape& from, const Shape& to) {
  Layout layout{.offset = source.offset, .strides = Strides(to.size())};
  for (const AxisRun& run : reshape_runs(from, to)) {
    const std::int64_t innermost = source.strides[run.from_end - 1];
    std::int64_t stride = innermost;
    for (int axis = run.from_end - 1; axis >= run.from_begin; --axis) {
      if (from[axis] != 1 && source.strides[axis] != stride) return std::nullopt;
      stride *= from[axis];
    }
    stride = innermost;
    for (int axis = run.to_end - 1; axis >= run.to_begin; --axis) {
      layout.strides[axis] = stride;
      stride *= to[axis];
    }
  }
  return layout;
}

}  // namespace lanefuse::graph
