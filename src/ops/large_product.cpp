#include "ops/large_product.hpp"

#include <algorithm>

#include "array/primitives.hpp"
#include "array/types.hpp"
#include "ops/reducing.hpp"

namespace lanefuse::ops {

using api::Value;

namespace {

/// Up to this extent an axis is unrolled inside a fused kernel.
constexpr std::int64_t thin_extent = 16;
/// Fewer multiplications than this take less time than a launch.
constexpr double fewest_multiplications = 32 * 32 * 32;

Shape batch_shape(const api::Call& call, const Value& left, const Value& right) {
  const auto batches = [](const Value& x) {
    return Shape(std::vector(x.shape().begin(), x.shape().end() - 2));
  };
  return graph::broadcast_shapes(call, batches(left), batches(right));
}

/// Into how many batches to cut the depth, whose results are then summed as a tree. That keeps a
/// long sum accurate and gives a small result enough tiles to occupy the device.
std::int64_t depth_splits(std::int64_t rows, std::int64_t columns, std::int64_t depth) {
  constexpr std::int64_t longest_unsplit_depth = 1 << 16;
  constexpr std::int64_t fewest_useful_splits = 16;
  // With this much depth each, the partial results take 1/32 of the larger operand's memory.
  const std::int64_t splits = depth / std::max<std::int64_t>(1024, 32 * std::min(rows, columns));
  return splits >= fewest_useful_splits || depth > longest_unsplit_depth ? splits : 1;
}

/// Moves the depth, which is `axis`, into a new first axis of `splits` parts of `length`.
Value cut_depth(Value matrices, int axis, std::int64_t splits, std::int64_t length) {
  Shape shape = matrices.shape();
  shape[axis] = length;
  shape.insert(shape.begin(), splits);
  graph::IndexMap map = graph::IndexMap::identity(matrices.rank());
  map.axes.insert(map.axes.begin(), {axis, length});
  return graph::view(std::move(matrices), std::move(shape), std::move(map));
}

Value split_product(const Value& left, const Value& right, std::int64_t splits) {
  const int last = left.rank() - 1;
  const std::int64_t length = left.shape().back() / splits;
  const std::int64_t rest = left.shape().back() % splits;
  const DType wide = left.dtype() == float16 ? float32 : left.dtype();
  const auto add_up = [](Value parts) {
    return accumulate(ir::Combine::Add, std::move(parts), graph::AxisSet().set(0));
  };
  Value parts = graph::product(cut_depth(left, last, splits, length),
                               cut_depth(right, last - 1, splits, length), wide);
  if (rest > 0) {
    const auto tail = [&](const Value& operand, int axis) {
      return cut_depth(graph::narrow(operand, axis, splits * length, rest), axis, 1, rest);
    };
    parts =
        graph::concat({parts, graph::product(tail(left, last), tail(right, last - 1), wide)}, 0);
  }
  return graph::cast(add_up(std::move(parts)), left.dtype());
}

}  // namespace

bool is_large_product(const api::Call& call, const Value& left, const Value& right) {
  if (left.rank() < 2 || right.rank() < 2) return false;
  const std::int64_t columns = right.shape().back();
  const std::int64_t rows = left.shape().end()[-2];
  const std::int64_t depth = left.shape().back();
  double multiplications = static_cast<double>(rows) * static_cast<double>(columns * depth);
  for (const std::int64_t extent : batch_shape(call, left, right)) {
    multiplications *= static_cast<double>(extent);
  }
  return std::min({rows, columns, depth}) > thin_extent &&
         multiplications >= fewest_multiplications &&
         graph::promote(call, left.dtype(), right.dtype()) != bool_;
}

Value large_product(const api::Call& call, Value left, Value right) {
  const DType type = graph::promote(call, left.dtype(), right.dtype());
  const Shape batch = batch_shape(call, left, right);
  for (Value* operand : {&left, &right}) {
    Shape shape = batch;
    shape.insert(shape.end(), operand->shape().end() - 2, operand->shape().end());
    *operand = graph::broadcast(graph::cast(*operand, type), shape);
  }
  const std::int64_t splits =
      depth_splits(left.shape().end()[-2], right.shape().back(), left.shape().back());
  if (splits > 1 && left.rank() < graph::max_rank) return split_product(left, right, splits);
  return graph::product(std::move(left), std::move(right), type);
}

}  // namespace lanefuse::ops
