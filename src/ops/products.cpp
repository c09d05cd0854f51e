// Thin and small products, as sums over broadcast operands that the planner fuses like any other
// reduction.

#include <array>

#include <lanefuse/elementwise.hpp>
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
