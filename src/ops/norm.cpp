#include <cmath>

#include <lanefuse/elementwise.hpp>
#include <lanefuse/reduction.hpp>

#include "array/shapes.hpp"
#include "array/types.hpp"
#include "ops/elementwise.hpp"

namespace lanefuse {

using namespace ops;

namespace {

// Each root takes a branch of its own at 0, where its derivative would be infinite.

Array square_root(Array total) {
  return unary("euclidean_root", Domain::Float, std::move(total),
               [](Expr x) { return select(x == 0, 0, op1<ir::Op::Sqrt>(x)); });
}

Array positive_root(Operand total, Operand exponent) {
  return binary("norm_root", Domain::Float, total, exponent,
                [](Expr x, Expr y) { return select(x == 0, 0, op2<ir::Op::Pow>(x, y)); });
}

Array norm_of_floats(Array x, double p, const ReduceOptions& along) {
  if (p == 0) return count_nonzero(std::move(x), along);
  if (p == 2) return square_root(sum(square(std::move(x)), along));
  if (p == 1 || (std::isinf(p) && x.size() == 0)) return sum(abs(std::move(x)), along);
  if (std::isinf(p)) return p > 0 ? max(abs(std::move(x)), along) : min(abs(std::move(x)), along);
  Array total = sum(pow(abs(std::move(x)), p), along);
  return p > 0 ? positive_root(std::move(total), 1 / p) : pow(std::move(total), 1 / p);
}

}  // namespace

Array vector_norm(Input x, const NormOptions& options) {
  const Call call{"vector_norm", x.caller};
  const Value value = api::unwrap(call, Array(x.array));
  graph::axis_set(call, options.axes, value.rank());
  if (std::isnan(options.ord)) call.fail<InvalidArgument>(".ord is NaN");
  const DType type = graph::floating(value.dtype());
  return norm_of_floats(std::move(x.array).astype(std::max(type, float32)), options.ord,
                        {options.axes, options.keepdims})
      .astype(type);
}

}  // namespace lanefuse
