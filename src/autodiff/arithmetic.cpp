#include "autodiff/arithmetic.hpp"

#include <algorithm>

#include "ops/elementwise.hpp"
#include "ops/reducing.hpp"
#include "sparse/building_blocks.hpp"

namespace lanefuse::autodiff {

using namespace graph;

Value plus(Value a, Value b) {
  if (!a.node || !b.node) return a.node ? a : b;
  return ops::apply_formula("add", {std::move(a), std::move(b)},
                            [](std::span<const lang::Expr> x) { return x[0] + x[1]; });
}

Value or_zeros(Value cotangent, const Value& model) {
  return cotangent.node ? std::move(cotangent) : sparse::filled_like(model, 0, model.dtype());
}

Value zeros_along(const Value& model, int axis, std::int64_t extent) {
  Shape shape = model.shape();
  shape[axis] = extent;
  return constant(0, std::move(shape), model.dtype(), model.context());
}

Value placed(Value x, int axis, std::int64_t before, std::int64_t extent) {
  const std::int64_t kept = std::min(x.shape()[axis], extent - before);
  x = narrow(std::move(x), axis, 0, kept);
  Values parts;
  if (before > 0) parts.push_back(zeros_along(x, axis, before));
  parts.push_back(x);
  if (before + kept < extent) parts.push_back(zeros_along(x, axis, extent - before - kept));
  return concat(std::move(parts), axis);
}

Value flipped(Value x, int axis) {
  const std::int64_t extent = x.shape()[axis];
  return narrow(std::move(x), axis, extent - 1, extent, -1);
}

Value sum_over(Value x, AxisSet axes) {
  const DType type = x.dtype();
  return axes.none() ? x : cast(ops::accumulate(ir::Combine::Add, std::move(x), axes), type);
}

std::vector<int> order_with_last(AxisSet chosen, int rank) {
  std::vector<int> order;
  order.reserve(rank);
  for (const bool wanted : {false, true}) {
    for (int axis = 0; axis < rank; ++axis) {
      if (chosen[axis] == wanted) order.push_back(axis);
    }
  }
  return order;
}

std::vector<int> inverse_order(const std::vector<int>& order) {
  std::vector<int> inverse(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

AxisSet repeated_axes(const Value& x) {
  const Node& node = *x.node;
  const auto* view = node.as<View>();
  AxisSet repeated;
  for (int axis = 0; axis < x.rank(); ++axis) {
    repeated[axis] = x.shape()[axis] > 1 &&
                     (node.is<Constant>() || (view != nullptr && view->map.axes[axis].step == 0) ||
                      (node.is_evaluated() && node.storage(x.result).layout.strides[axis] == 0));
  }
  return repeated;
}

}  // namespace lanefuse::autodiff
