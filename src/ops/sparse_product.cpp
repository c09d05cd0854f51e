#include "ops/sparse_product.hpp"

#include <numeric>

#include "array/types.hpp"

namespace lanefuse::ops {

using api::Value;

namespace {

Value move_axis(Value x, int from, int to) {
  std::vector<int> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return graph::permute(std::move(x), order);
}

/// Applies `matrix` to each line of `dense` along `axis`.
Value apply_along(sparse::Matrix matrix, Value dense, int axis, DType type) {
  matrix.values = graph::cast(std::move(matrix.values), type);
  const Value lines = move_axis(graph::cast(std::move(dense), type), axis, 0);
  return move_axis(sparse::multiply(matrix, lines), 0, axis);
}

}  // namespace

Value SparseFactors::multiply(const api::Call& call, Value left, Value right) const {
  const DType type = graph::promote(call, left.dtype(), right.dtype());
  if (type == bool_) call.fail<TypeError>("bool is not a number; convert with astype");
  const int axis = left_ ? std::max(right.rank() - 2, 0) : left.rank() - 1;
  return left_ ? apply_along(*left_, std::move(right), axis, type)
               : apply_along(sparse::transpose(*right_), std::move(left), axis, type);
}

}  // namespace lanefuse::ops
