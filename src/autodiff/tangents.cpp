// The derivative of each operation of the IR.

#include "autodiff/tangents.hpp"

#include <numbers>

namespace lanefuse::autodiff {

using ir::Op;
using lang::apply;
using lang::Expr;
using std::numbers::ln10;
using std::numbers::ln2;

namespace {

Expr root(Expr x) { return apply(Op::Sqrt, {x}); }
Expr sign_of(Expr x) { return apply(Op::Copysign, {1, x}); }
Expr or_zero(Expr tangent, Expr model) {
  return tangent.exists() ? tangent : lang::constant(model.type(), 0);
}

Expr gaussian(Expr x) { return 2 * std::numbers::inv_sqrtpi * apply(Op::Exp, {-(x * x)}); }

Expr of_unary(Op op, Expr x, Expr dx, Expr y) {
  switch (op) {
    case Op::Cast: return cast(y.type(), dx);
    case Op::Neg: return -dx;
    case Op::Abs: return select(x == 0, 0, select(x < 0, -dx, dx));
    case Op::Sqrt: return dx / (2 * y);
    case Op::Cbrt: return dx / (3 * y * y);
    case Op::Exp: return dx * y;
    case Op::Exp2: return dx * y * ln2;
    case Op::Exp10: return dx * y * ln10;
    case Op::Expm1: return dx * apply(Op::Exp, {x});
    case Op::Log: return dx / x;
    case Op::Log2: return dx / (x * ln2);
    case Op::Log10: return dx / (x * ln10);
    case Op::Log1p: return dx / (1 + x);
    case Op::Sin: return dx * apply(Op::Cos, {x});
    case Op::Cos: return -dx * apply(Op::Sin, {x});
    case Op::Tan: return dx * (1 + y * y);
    case Op::Asin: return dx / root((1 - x) * (1 + x));
    case Op::Acos: return -dx / root((1 - x) * (1 + x));
    case Op::Atan: return dx / (1 + x * x);
    case Op::Sinh: return dx * apply(Op::Cosh, {x});
    case Op::Cosh: return dx * apply(Op::Sinh, {x});
    case Op::Tanh: return dx * ((1 - y) * (1 + y));
    case Op::Asinh: return dx / apply(Op::Hypot, {x, 1});
    case Op::Acosh: return dx / (root(x - 1) * root(x + 1));
    case Op::Atanh: return dx / ((1 - x) * (1 + x));
    case Op::Erf: return dx * gaussian(x);
    case Op::Erfc: return -dx * gaussian(x);
    default: return {};
  }
}

/// What operand `k` adds to the tangent of an operation with several.
Expr part_from(Op op, std::span<const Expr> x, std::size_t k, Expr dx, Expr y) {
  const bool is_first = k == 0;
  const Expr other = x[is_first ? 1 : 0];
  switch (op) {
    case Op::Add: return dx;
    case Op::Sub: return is_first ? dx : -dx;
    case Op::Mul: return dx * other;
    case Op::Fma:
    case Op::Mad: return k == 2 ? dx : dx * other;
    case Op::Div: return is_first ? dx / x[1] : -dx * (y / x[1]);
    case Op::Rem: return is_first ? dx : -dx * apply(Op::Rint, {(x[0] - y) / x[1]});
    // A tie is shared.
    case Op::Min: return select(x[k] == other, dx * 0.5, select(x[k] > other, 0, dx));
    case Op::Max: return select(x[k] == other, dx * 0.5, select(x[k] < other, 0, dx));
    case Op::Copysign: return is_first ? dx * sign_of(x[0]) * sign_of(x[1]) : or_zero({}, y);
    case Op::Hypot: return dx * (x[k] / select(y == 0, 1, y));
    case Op::Atan2: {
      const Expr radius = apply(Op::Hypot, {x[0], x[1]});
      const Expr divisor = select(radius == 0, 1, radius);
      return (is_first ? dx : -dx) * (other / divisor / divisor);
    }
    // The selections keep a power of 0 from multiplying 0 by infinity.
    case Op::Pow:
      if (!is_first) return dx * y * apply(Op::Log, {select(x[0] == 0, 1, x[0])});
      return dx * x[1] * apply(Op::Pow, {x[0], select((x[0] == 0) & (x[1] == 0), 1, x[1] - 1)});
    default: return {};
  }
}

}  // namespace

bool is_stepwise(Op op) {
  return op == Op::Floor || op == Op::Ceil || op == Op::Trunc || op == Op::Rint;
}

Expr tangent_of(Op op, std::span<const Expr> x, std::span<const Expr> dx, Expr y) {
  if (op == Op::Select) return select(x[0], or_zero(dx[1], y), or_zero(dx[2], y));
  if (x.size() == 1) return of_unary(op, x[0], dx[0], y);
  Expr total;
  for (std::size_t k = 0; k < x.size(); ++k) {
    if (!dx[k].exists()) continue;
    const Expr part = part_from(op, x, k, dx[k], y);
    if (!part.exists()) return {};
    total = total.exists() ? total + part : part;
  }
  return total;
}

}  // namespace lanefuse::autodiff
