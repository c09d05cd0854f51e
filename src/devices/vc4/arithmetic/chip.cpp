#include "devices/vc4/arithmetic/chip.hpp"

#include <cmath>
#include <numbers>

namespace lanefuse::vc4::arithmetic {

using namespace lang;
using ir::Op;

namespace {

Expr native(Op op, DType result, const Exprs& operands) {
  return builder().emit(op, {result, operands[0].type().lanes}, values_of(operands),
                        {.text = std::string(native_mark)});
}

}  // namespace

Expr estimate_inverse(Expr x) { return native(Op::Pow, float32, {x, constant(x.type(), -1)}); }

Expr estimate_inverse_root(Expr x) {
  return native(Op::Pow, float32, {x, constant(x.type(), -0.5)});
}

Expr estimate_exp2(Expr x) { return native(Op::Exp2, float32, {x}); }

Expr estimate_log2(Expr x) { return native(Op::Log2, float32, {x}); }

Expr truncated(Expr x) { return native(Op::Cast, int32, {x}); }

Expr fitted(Expr x, Interval interval, int degree, FunctionRef<double(double)> function) {
  std::vector<double> nodes(degree + 1);
  std::vector<double> terms(degree + 1);
  for (int k = 0; k <= degree; ++k) {
    const double place = (1 + std::cos(std::numbers::pi * (k + 0.5) / (degree + 1))) / 2;
    nodes[k] = std::lerp(interval.from, interval.to, place);
    terms[k] = function(nodes[k]);
  }
  // Newton's divided differences, which are then multiplied out into powers of x.
  for (int order = 1; order <= degree; ++order) {
    for (int k = degree; k >= order; --k) {
      terms[k] = (terms[k] - terms[k - 1]) / (nodes[k] - nodes[k - order]);
    }
  }
  for (int node = degree - 1; node >= 0; --node) {
    for (int k = node; k < degree; ++k) terms[k] -= nodes[node] * terms[k + 1];
  }
  Expr sum = constant(x.type(), terms[degree]);
  for (int k = degree - 1; k >= 0; --k) sum = sum * x + terms[k];
  return sum;
}

}  // namespace lanefuse::vc4::arithmetic
