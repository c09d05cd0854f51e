// Thin and small products, as sums over broadcast operands that the planner fuses like any other
// reduction.

#include <algorithm>
#include <array>
#include <numeric>

#include <lanefuse/elementwise.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "array/primitives.hpp"
#include "array/types.hpp"
#include "ops/elementwise.hpp"
#include "ops/large_product.hpp"
#include "ops/reducing.hpp"
#include "ops/sparse_product.hpp"

namespace lanefuse {

using namespace ops;

namespace {

/// The dot products along the axis that is `back` places from the end of both.
Array contract(const Call& call, Value a, Value b, int back) {
  const DType type = graph::promote(call, a.dtype(), b.dtype());
  if (type == bool_) call.fail<TypeError>("bool is not a number; convert with astype");
  const DType wide = type == float16 ? float32 : type;
  Values factors = {graph::cast(std::move(a), type), graph::cast(std::move(b), type)};
  broadcast_together(call, factors);
  const graph::AxisSet axes = graph::AxisSet().set(factors.front().rank() - back);
  graph::ScalarFunctionRef multiply = graph::builtin_function(
      "product", std::array{type, type},
      [&](std::span<const Expr> x) { return lang::Exprs{cast(wide, x[0]) * cast(wide, x[1])}; });
  Value products = graph::map({std::move(multiply), true, true}, std::move(factors)).front();
  return api::wrap(graph::cast(accumulate(ir::Combine::Add, std::move(products), axes), type));
}

Value with_unit_axis(Value x, int back) {
  Shape shape = x.shape();
  shape.insert(shape.end() - back, 1);
  return graph::reshape(std::move(x), std::move(shape));
}

void require_batches_broadcast(const Call& call, const Shape& a, const Shape& b) {
  for (std::size_t back = 3; back <= std::min(a.size(), b.size()); ++back) {
    const std::int64_t left = a[a.size() - back];
    const std::int64_t right = b[b.size() - back];
    if (left != right && left != 1 && right != 1) {
      call.fail<ShapeError>("shapes {} and {} are batches of {} and {} matrices", to_string(a),
                            to_string(b), left, right);
    }
  }
}

/// One side of a `tensordot`.
struct Factor {
  Factor(const Call& call, const Array& array, const Axes& axes) {
    const Shape shape = api::unwrap(call, Array(array)).shape();
    summed_axes = graph::resolve_axes(call, axes, graph::rank_of(shape));
    for (const int axis : summed_axes) summed.push_back(shape[axis]);
    for (int axis = 0; axis < graph::rank_of(shape); ++axis) {
      if (std::ranges::count(summed_axes, axis) != 0) continue;
      kept_axes.push_back(axis);
      kept.push_back(shape[axis]);
    }
  }

  std::vector<int> summed_axes;
  std::vector<int> kept_axes;
  Shape summed;
  Shape kept;
};

/// Leaves a sparse matrix as it is, if it can.
Array with_shape(Array x, const Shape& shape) {
  return x.shape() == shape ? x : reshape(std::move(x), shape);
}

Array as_matrix(Array x, std::vector<int> row_axes, const std::vector<int>& column_axes,
                const Shape& shape) {
  row_axes.insert(row_axes.end(), column_axes.begin(), column_axes.end());
  return with_shape(permute_dims(std::move(x), row_axes), shape);
}

}  // namespace

Array matmul(Input a, Input b) {
  const Call call{"matmul", a.caller};
  const SparseFactors sparse(a.array, b.array);
  Value left = api::unwrap(call, a);
  Value right = api::unwrap(call, b);
  api::require_same_device(call, left, right);
  if (left.rank() == 0 || right.rank() == 0) {
    call.fail<ShapeError>("shapes {} and {} must each have an axis; use * to scale",
                          to_string(left.shape()), to_string(right.shape()));
  }
  const std::int64_t rows = right.shape().end()[right.rank() == 1 ? -1 : -2];
  if (left.shape().back() != rows) {
    call.fail<ShapeError>(
        "shapes {} and {} do not multiply: the first has {} columns and the second {} rows",
        to_string(left.shape()), to_string(right.shape()), left.shape().back(), rows);
  }
  if (sparse.any()) return api::wrap(sparse.multiply(call, std::move(left), std::move(right)));
  require_batches_broadcast(call, left.shape(), right.shape());
  if (is_large_product(call, left, right)) {
    return api::wrap(large_product(call, std::move(left), std::move(right)));
  }
  if (right.rank() == 1) return contract(call, std::move(left), std::move(right), 1);
  if (left.rank() > 1) right = with_unit_axis(std::move(right), 2);
  return contract(call, with_unit_axis(std::move(left), 0), std::move(right), 2);
}

Array vecdot(Input a, Input b, Integer axis) {
  const Call call{"vecdot", a.caller};
  Value left = api::unwrap(call, Array(a.array));
  Value right = api::unwrap(call, Array(b.array));
  api::require_same_device(call, left, right);
  const int rank = std::max(left.rank(), right.rank());
  const int back = rank - graph::resolve_axis(call, axis, rank);
  if (back > std::min(left.rank(), right.rank()) ||
      left.shape().end()[-back] != right.shape().end()[-back]) {
    call.fail<ShapeError>("shapes {} and {} must have the same extent along axis -{}",
                          to_string(left.shape()), to_string(right.shape()), back);
  }
  if (a.array.is_sparse() || b.array.is_sparse()) {
    const DType type = graph::promote(call, left.dtype(), right.dtype());
    return sum(multiply(std::move(a.array), {std::move(b.array), a.caller}),
               {.axes = -back, .dtype = type});
  }
  return contract(call, std::move(left), std::move(right), back);
}

Array tensordot(Input a, Input b, const Axes& a_axes, const Axes& b_axes) {
  const Call call{"tensordot", a.caller};
  const Factor left(call, a.array, a_axes);
  const Factor right(call, b.array, b_axes);
  if (left.summed != right.summed) {
    call.fail<ShapeError>("the axes to sum over have extents {} in shape {}, but {} in shape {}",
                          to_string(left.summed), to_string(a.array.shape()),
                          to_string(right.summed), to_string(b.array.shape()));
  }
  Shape result = left.kept;
  result.insert(result.end(), right.kept.begin(), right.kept.end());
  graph::check_shape(call, result);
  const std::int64_t depth = graph::element_count(left.summed);
  Array rows = as_matrix(std::move(a.array), left.kept_axes, left.summed_axes,
                         {graph::element_count(left.kept), depth});
  Array columns = as_matrix(std::move(b.array), right.summed_axes, right.kept_axes,
                            {depth, graph::element_count(right.kept)});
  return with_shape(matmul({std::move(rows), call.caller}, std::move(columns)), result);
}

Array tensordot(Input a, Input b, Integer count) {
  const Call call{"tensordot", a.caller};
  const Shape left = api::unwrap(call, Array(a.array)).shape();
  const Shape right = api::unwrap(call, Array(b.array)).shape();
  if (count < 0 || count > std::min(std::ssize(left), std::ssize(right))) {
    call.fail<ShapeError>("shapes {} and {} do not each have {} axes to sum over", to_string(left),
                          to_string(right), std::int64_t{count});
  }
  std::vector<std::int64_t> last(count);
  std::vector<std::int64_t> first(count);
  std::iota(last.begin(), last.end(), -count);
  std::iota(first.begin(), first.end(), 0);
  return tensordot(std::move(a), std::move(b), last, first);
}

Array outer(Input a, Input b) {
  const Call call{"outer", a.caller};
  Value left = api::unwrap(call, a);
  Value right = api::unwrap(call, b);
  if (left.rank() != 1 || right.rank() != 1) {
    call.fail<ShapeError>("shapes {} and {} must each have one axis; use flatten",
                          to_string(left.shape()), to_string(right.shape()));
  }
  Operand column(api::wrap(with_unit_axis(std::move(left), 0)), call.caller);
  Operand row(api::wrap(std::move(right)), call.caller);
  return binary(call.operation, Domain::Number, column, row, op2<ir::Op::Mul>);
}

}  // namespace lanefuse
