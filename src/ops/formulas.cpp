#include "ops/formulas.hpp"

#include <limits>

#include "lang/flow.hpp"

namespace lanefuse::ops::formulas {

using ir::Op;
using lang::apply;
using lang::constant;

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

DType signed_of_same_size(Expr x) {
  const int size = itemsize(x.dtype());
  return size == 2 ? int16 : size == 4 ? int32 : int64;
}

/// Truncation went the wrong way for flooring.
Expr needs_flooring(Expr truncated_remainder, Expr divisor) {
  return (truncated_remainder != 0) & ((truncated_remainder < 0) != (divisor < 0));
}

Expr is_valid_count(Expr count) { return (count >= 0) & (count < 8 * itemsize(count.dtype())); }

Expr integer_pow(Expr base, Expr exponent) {
  const lang::Var result(constant(base.type(), 1));
  const lang::Var power(base);
  const lang::Var left(exponent);
  lang::while_(
      [&] { return left.get() > 0; },
      [&] {
        result.set(select((left.get() & 1) != 0, result.get() * power.get(), result.get()));
        power.set(power.get() * power.get());
        left.set(left.get() >> 1);
      });
  if (!base.type().is_signed()) return result.get();
  const Expr unit_power = select((exponent & 1) != 0, base, 1);
  return select(exponent < 0, select(abs(base) == 1, unit_power, 0), result.get());
}

}  // namespace

Expr sign(Expr x) {
  // NaN stays, and -0 does not.
  const Expr non_negative = select(x > 0, 1, x.type().is_float() ? abs(x) : x);
  return is_unsigned_integer(x.dtype()) ? non_negative : select(x < 0, -1, non_negative);
}

Expr pow(Expr base, Expr exponent) {
  return base.type().is_float() ? apply(Op::Pow, {base, exponent}) : integer_pow(base, exponent);
}

Expr floor_divide(Expr a, Expr b) {
  const Expr rest = a % b;
  if (!a.type().is_float()) return select(needs_flooring(rest, b), a / b - 1, a / b);
  // a / b can round up to a whole number that the true quotient is below; a - rest divides evenly.
  const Expr whole = apply(Op::Rint, {(a - rest) / b});
  const Expr floored = select(needs_flooring(rest, b), whole - 1, whole);
  return select(is_nan(rest) | isinf(b), a / b, apply(Op::Copysign, {floored, a / b}));
}

Expr remainder(Expr a, Expr b) {
  const Expr rest = a % b;
  const Expr floored = select(needs_flooring(rest, b), rest + b, rest);
  return a.type().is_float() ? apply(Op::Copysign, {floored, b}) : floored;
}

Expr logaddexp(Expr a, Expr b) {
  // Equal infinities have no difference.
  const Expr gap = select(a == b, 0, abs(a - b));
  return max(a, b) + apply(Op::Log1p, {apply(Op::Exp, {-gap})});
}

Expr sigmoid(Expr x) { return 1 / (1 + apply(Op::Exp, {-x})); }

Expr nextafter(Expr from, Expr towards) {
  const DType as_integer = signed_of_same_size(from);
  const Expr bits = bitcast(as_integer, from);
  const Expr grows = (from < towards) == (from > 0);
  const Expr neighbour = bitcast(from.type(), select(grows, bits + 1, bits - 1));
  const Expr tiniest = apply(Op::Copysign, {lang::from_bits(from.type(), 1), towards});
  const Expr moved = select(from == towards, towards, select(from == 0, tiniest, neighbour));
  return select(is_nan(from) | is_nan(towards), from + towards, moved);
}

Expr isinf(Expr x) { return x.type().is_float() ? abs(x) == infinity : constant(bool_, 0); }
Expr isfinite(Expr x) { return x.type().is_float() ? abs(x) < infinity : constant(bool_, 1); }

Expr signbit(Expr x) { return (x.type().is_float() ? bitcast(signed_of_same_size(x), x) : x) < 0; }

Expr shift_left(Expr x, Expr count) { return select(is_valid_count(count), x << count, 0); }

Expr shift_right(Expr x, Expr count) {
  return select(is_valid_count(count), x >> count, select(x < 0, constant(x.type(), -1), 0));
}

}  // namespace lanefuse::ops::formulas
