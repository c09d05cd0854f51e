// The transpose of a view, as sums, reshapes and concatenations with zeros. Unlike a scatter, those
// fuse and give the same bits on every run.

#include <algorithm>
#include <numeric>

#include "autodiff/rules.hpp"
#include "support/integers.hpp"

namespace lanefuse::autodiff {

using namespace graph;

namespace {

/// `x` with `count` axes from `axis` on replaced by `extents`.
Value regrouped(Value x, int axis, int count, const Shape& extents) {
  Shape shape = x.shape();
  const auto first = shape.begin() + axis;
  shape.insert(shape.erase(first, first + count), extents.begin(), extents.end());
  return reshape(std::move(x), std::move(shape));
}

/// Joins `axis` and the next into one, whose element p is the sum of those at (i, j) with i + j =
/// p.
Value sum_diagonals(Value x, int axis) {
  constexpr std::int64_t most_unrolled = 32;
  const int across = x.shape()[axis] < x.shape()[axis + 1] ? axis : axis + 1;
  const std::int64_t lines = x.shape()[across];
  const std::int64_t length = x.shape()[axis] + x.shape()[axis + 1] - 1;
  if (lines <= most_unrolled) {
    Value total;
    for (std::int64_t k = 0; k < lines; ++k) {
      Value line = regrouped(narrow(x, across, k, 1), axis, 2, {length + 1 - lines});
      total = plus(std::move(total), placed(std::move(line), axis, k, length));
    }
    return total;
  }
  std::vector<int> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order[across]);
  // Lines that are written one element longer than they are read each shift by one more.
  x = placed(permute(std::move(x), order), axis + 1, 0, length + 1);
  x = narrow(regrouped(std::move(x), axis, 2, {lines * (length + 1)}), axis, 0, lines * length);
  return sum_over(regrouped(std::move(x), axis, 1, {lines, length}), AxisSet().set(axis));
}

/// The same for ratio * i + j = p. The result may end in zeros.
Value overlap_add(Value x, int axis, std::int64_t ratio) {
  const std::int64_t blocks = ceil_div(x.shape()[axis + 1], ratio);
  x = placed(std::move(x), axis + 1, 0, blocks * ratio);
  x = sum_diagonals(regrouped(std::move(x), axis + 1, 1, {blocks, ratio}), axis);
  return regrouped(x, axis, 2, {x.shape()[axis] * ratio});
}

/// Follows each element along `axis` with `ratio` - 1 zeros.
Value dilated(Value x, int axis, std::int64_t ratio) {
  if (ratio == 1) return x;
  return overlap_add(regrouped(x, axis, 1, {x.shape()[axis], 1}), axis, ratio);
}

/// A cotangent on its way from the view's axes to the source's.
struct Transposed {
  Value cotangent;
  IndexMap map;

  /// Leaves only axes that move forwards through the source.
  void remove_repeats_and_flips() {
    AxisSet repeated;
    Shape shape;
    std::vector<IndexMap::Axis> moving;
    for (int axis = 0; axis < cotangent.rank(); ++axis) {
      const std::int64_t extent = cotangent.shape()[axis];
      const auto [source, step] = map.axes[axis];
      repeated[axis] = step == 0 && extent > 1;
      if (step == 0 || extent == 1) continue;
      if (step < 0) {
        cotangent = flipped(std::move(cotangent), axis);
        map.origin[source] += step * (extent - 1);
      }
      shape.push_back(extent);
      moving.push_back({source, std::abs(step)});
    }
    cotangent = reshape(sum_over(std::move(cotangent), repeated), std::move(shape));
    map.axes = std::move(moving);
  }

  /// As the source's, with the longer steps first among those along one of its axes.
  void order_axes() {
    std::vector<int> order(map.axes.size());
    std::iota(order.begin(), order.end(), 0);
    const std::vector<IndexMap::Axis> axes = map.axes;
    std::ranges::sort(order, {},
                      [&](int k) { return std::tuple(axes[k].source, -axes[k].step, k); });
    std::ranges::transform(order, map.axes.begin(), [&](int k) { return axes[k]; });
    cotangent = permute(std::move(cotangent), order);
  }

  /// Leaves at most one axis for each of the source's, with a step of 1.
  void join_axes() {
    for (int axis = cotangent.rank() - 1; axis >= 0; --axis) {
      const auto [source, step] = map.axes[axis];
      const bool shares_source = axis > 0 && map.axes[axis - 1].source == source;
      const std::int64_t unit = shares_source ? std::gcd(map.axes[axis - 1].step, step) : 1;
      cotangent = dilated(std::move(cotangent), axis, step / unit);
      if (!shares_source) continue;
      cotangent = overlap_add(std::move(cotangent), axis - 1, map.axes[axis - 1].step / unit);
      map.axes[axis - 1].step = unit;
      map.axes.erase(map.axes.begin() + axis);
    }
  }
};

}  // namespace

void view_rule(Backward& backward, const Entry& entry, Value cotangent) {
  const Value& source = entry.inputs.front();
  Transposed work{std::move(cotangent), entry.node->as<View>()->map};
  work.remove_repeats_and_flips();
  work.order_axes();
  work.join_axes();
  Shape box(std::vector(source.rank(), 1));
  for (int axis = 0; axis < work.cotangent.rank(); ++axis)
    box[work.map.axes[axis].source] = work.cotangent.shape()[axis];
  cotangent = reshape(std::move(work.cotangent), box);

  std::optional<int> sliced;
  for (int axis = 0; axis < source.rank(); ++axis) {
    const std::int64_t first = work.map.origin[axis];
    const std::int64_t extent = source.shape()[axis];
    if (!sliced && (first > 0 || box[axis] < extent)) {
      sliced = axis;
      cotangent = narrow(std::move(cotangent), axis, 0, std::min(box[axis], extent - first));
    } else {
      cotangent = placed(std::move(cotangent), axis, first, extent);
    }
  }
  if (!sliced) return backward.add(source, std::move(cotangent));
  backward.add_slice(source, *sliced, work.map.origin[*sliced], std::move(cotangent));
}

}  // namespace lanefuse::autodiff
