#include "mathlib/derived.hpp"

#include <cmath>
#include <numbers>

#include "mathlib/floats.hpp"

namespace lanefuse::mathlib {

using namespace lang;
using ir::Op;

namespace {

Expr rint(Expr x) { return apply(Op::Rint, {x}); }
Expr pow(Expr x, Expr y) { return apply(Op::Pow, {x, y}); }
Expr is_odd(Expr n) { return (n & 1) != 0; }

/// Makes up for an exponent that was too small by a trifle; `log_ratio` is that times log(base).
Expr corrected(Expr power, Expr log_ratio) {
  const Expr better = fma(power, log_ratio, power);
  return select(is_finite(better) & (power != 0), better, power);
}

}  // namespace

Circle sincospi(Expr x) {
  // Each step is exact up to the product with pi.
  const Expr within_turn = x - rint(x * 0.5) * 2;
  const Expr quarters = rint(within_turn * 2);
  const Expr angle = (within_turn - quarters * 0.5) * std::numbers::pi;
  const Expr sine = apply(Op::Sin, {angle});
  const Expr cosine = apply(Op::Cos, {angle});
  const auto turned = [&](Expr by) {
    const Expr value = select(is_odd(by), cosine, sine);
    return select((by & 2) != 0, -value, value);
  };
  const Expr quarter = cast({int32, x.type().lanes}, quarters);
  const Circle raw = {turned(quarter), turned(quarter + 1)};
  return {select(raw.sine == 0, copysign(0, x), raw.sine), select(raw.cosine == 0, 0, raw.cosine)};
}

Expr pown(Expr x, Expr n) {
  const Expr exponent = cast(x.type(), n);
  Expr power = pow(abs(x), exponent);
  if (x.dtype() == float32) {
    // Where rounding changes n, the result is ordinary only if log(x) is as good as x - 1.
    const Expr lost = cast(x.type(), n - cast(n.type(), exponent));
    power = corrected(power, lost * (abs(x) - 1));
  }
  return select(is_odd(n), copysign(power, x), power);
}

Expr powr(Expr x, Expr y) {
  const Expr is_undefined = (x < 0) | is_nan(x) | is_nan(y) | ((x == 1) & is_infinite(y)) |
                            ((y == 0) & ((x == 0) | is_infinite(x)));
  return select(is_undefined, NAN, pow(abs(x), y));
}

Expr rootn(Expr x, Expr n) {
  const Expr degree = cast(x.type(), n);
  const Expr exponent = 1 / degree;
  const Expr lost = fma(-exponent, degree, 1) * exponent;
  const Expr root = corrected(pow(abs(x), exponent), lost * apply(Op::Log, {abs(x)}));
  return select(is_odd(n), copysign(root, x), select((x < 0) | (n == 0), NAN, root));
}

Expr gamma_sign(Expr x) {
  const Expr below = apply(Op::Floor, {x});
  const Expr is_negative = (x < 0) & (rint(below * 0.5) * 2 != below);
  const Expr one = constant({int32, x.type().lanes}, 1);
  return select((x <= 0) & (x == below), 0, select(is_negative, -one, one));
}

}  // namespace lanefuse::mathlib
