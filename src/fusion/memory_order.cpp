#include "fusion/memory_order.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lanefuse::fusion {

using namespace graph;

namespace {

/// How the memory that a node comes from lies along its axes.
struct Grain {
  /// It is a formula, or a broadcast of something small, and reads as well in any order.
  bool is_indifferent = false;
  /// Dense ones in the order of that memory. Empty for row-major order.
  Strides strides;
};

Grain grain_of(const Shape& shape, const Strides& strides) {
  bool is_row_major = true;
  for (int axis = 0, previous = -1; axis < rank_of(shape); ++axis) {
    if (shape[axis] == 1) continue;
    if (strides[axis] == 0) return {.is_indifferent = true};
    is_row_major &= previous < 0 || std::abs(strides[previous]) >= std::abs(strides[axis]);
    previous = axis;
  }
  if (is_row_major) return {};
  std::vector<int> inner_first(shape.size());
  std::iota(inner_first.begin(), inner_first.end(), 0);
  std::ranges::sort(inner_first, {},
                    [&](int axis) { return std::pair(std::abs(strides[axis]), -axis); });
  Grain grain{.strides = Strides(shape.size())};
  std::int64_t stride = 1;
  for (const int axis : inner_first)
    grain.strides[axis] = std::exchange(stride, stride * shape[axis]);
  return grain;
}

int innermost_axis(const Shape& shape, const Grain& grain) {
  int axis = rank_of(shape) - 1;
  while (axis > 0 && (shape[axis] == 1 || (!grain.strides.empty() && grain.strides[axis] != 1)))
    --axis;
  return axis;
}

Grain grain_of_view(const Node& view, const Grain& source) {
  if (source.is_indifferent || (source.strides.empty() && view.is<Reshape>())) return source;
  const Shape& from = view.inputs().front().shape();
  const std::optional<Layout> layout = layout_through(
      view, source.strides.empty() ? dense_layout(from) : Layout{.strides = source.strides});
  return layout ? grain_of(view.shape, layout->strides) : Grain{};
}

/// That of the first input, if the others agree on which axis is innermost.
Grain grain_of_map(const Topology::Entry& map, const std::vector<Grain>& grains) {
  const Shape& shape = map.node().shape;
  const Grain* first = nullptr;
  for (const int input : map.inputs) {
    if (grains[input].is_indifferent) continue;
    if (first == nullptr) first = &grains[input];
    if (innermost_axis(shape, grains[input]) != innermost_axis(shape, *first)) return {};
  }
  return first != nullptr ? *first : Grain{.is_indifferent = true};
}

}  // namespace

std::unordered_map<int, Strides> inherited_strides(const Topology& graph, KnownStrides known,
                                                   const std::vector<bool>& row_major) {
  std::unordered_map<int, Strides> chosen;
  std::vector<Grain> grains(graph.size());
  for (int number = 0; number < graph.size(); ++number) {
    const Node& node = graph[number].node();
    Grain& grain = grains[number];
    const Strides* strides = known(number);
    if (node.is<Constant>() || (node.is<Iota>() && strides == nullptr)) {
      grain.is_indifferent = true;
    } else if (strides != nullptr) {
      grain = grain_of(node.shape, *strides);
    } else if (row_major[number]) {
      continue;
    } else if (node.is<View>() || node.is<Reshape>()) {
      grain = grain_of_view(node, grains[graph[number].inputs.front()]);
    } else if (node.is<Map>()) {
      grain = grain_of_map(graph[number], grains);
      if (!grain.strides.empty()) chosen.emplace(number, grain.strides);
    }
  }
  return chosen;
}

}  // namespace lanefuse::fusion
