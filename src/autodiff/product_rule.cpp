#include <numeric>

#include "autodiff/rules.hpp"
#include "ops/large_product.hpp"

namespace lanefuse::autodiff {

using namespace graph;

namespace {

Value transposed(Value x) {
  std::vector<int> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.end()[-1], order.end()[-2]);
  return permute(std::move(x), order);
}

/// From (batch..., rows, columns) to (all the rows, columns).
Value stacked(Value x) {
  const std::int64_t columns = x.shape().back();
  return reshape(x, {element_count(x.shape()) / columns, columns});
}

bool repeats_one_matrix(const Value& batch, const IndexMap& map, const Value& matrix) {
  if (matrix.rank() != 2 || batch.rank() == 2) return false;
  for (int axis = 0; axis < batch.rank(); ++axis) {
    const int own = axis - (batch.rank() - 2);
    const auto [source, step] = map.axes[axis];
    if (own < 0 ? step != 0
                : source != own || step != 1 || batch.shape()[axis] != matrix.shape()[own])
      return false;
  }
  return true;
}

/// Adds `left @ right` to the cotangent of `operand`. If that is one matrix for the whole batch,
/// `may_stack` lets the batch join the depth instead of being summed afterwards.
void add_product(Backward& backward, const Value& operand, Value left, Value right,
                 bool may_stack) {
  const Entry* made = backward.entry_of(operand);
  if (made == nullptr) return;
  const View* view = made->pullback ? nullptr : made->node->as<View>();
  if (view != nullptr && may_stack &&
      repeats_one_matrix(operand, view->map, made->inputs.front())) {
    return add_product(backward, made->inputs.front(), transposed(stacked(transposed(left))),
                       stacked(right), false);
  }
  // The cotangent of a transposed matrix is made in the order in which that lies in memory.
  if (view != nullptr && view->map.axes.back().source < view->map.axes.end()[-2].source) {
    return backward.add(operand, transposed(ops::large_product(backward.call(), transposed(right),
                                                               transposed(left))));
  }
  backward.add(operand, ops::large_product(backward.call(), std::move(left), std::move(right)));
}

}  // namespace

void product_rule(Backward& backward, const Entry& entry, Value cotangent) {
  const Value& left = entry.inputs.front();
  const Value& right = entry.inputs.back();
  cotangent = cast(std::move(cotangent), left.dtype());
  // Stacking is free for the right operand. For the left it takes copies, which pay only if they
  // are smaller than the products that would be summed.
  const std::int64_t rows = left.shape().end()[-2];
  const std::int64_t depth = left.shape().back();
  add_product(backward, left, cotangent, transposed(right),
              right.shape().back() * (rows + depth) < rows * depth);
  add_product(backward, right, transposed(left), cotangent, true);
}

}  // namespace lanefuse::autodiff
