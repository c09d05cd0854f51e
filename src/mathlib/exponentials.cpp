#include "mathlib/exponentials.hpp"

#include <cmath>
#include <numbers>

#include "mathlib/floats.hpp"

namespace lanefuse::mathlib::soft {

using ir::Op;

namespace {

constexpr Constant log_of_2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
constexpr Constant log_of_10 = {0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53};
constexpr Constant over_log_of_2 = {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56};
constexpr Constant over_log_of_10 = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};
constexpr Constant one_third = {0x1.5555555555555p-2, 0x1.5555555555555p-56};

/// `significand` * 2^`exponent`.
struct Growth {
  Pair significand;
  Expr exponent;
};

/// e^x, its significand being within a factor of sqrt(2) of 1.
Growth growth(Pair x) {
  const ir::Type type = x.high.type();
  const FloatFormat format(type);
  const double surely_out_of_range = (format.bias + format.fraction_bits + 8) * log_of_2[0];
  x = select(abs(x.high) > surely_out_of_range, pair(copysign(surely_out_of_range, x.high)), x);
  const Expr n = lang::apply(Op::Rint, {x.high * over_log_of_2[0]});
  const Pair r = x - pair(n) * log_of_2;
  const Expr tail = power_series(r.high, 0.35, [](int k) { return 1 / factorial(k + 2); });
  return {r + r.high * (r.high * tail + r.low) + 1, cast(int32, n)};
}

/// In two steps, so that it can overflow, and rounds just once to a denormal.
Expr scaled(Expr x, Expr exponent) {
  const Expr half = exponent >> 1;
  return x * power_of_two(x.type(), half) * power_of_two(x.type(), exponent - half);
}

/// For an `exponent` that is not negative; where it is large, any trifle does as well.
Expr inverse_power(ir::Type type, Expr exponent) { return power_of_two(type, -min(exponent, 80)); }

/// `factor` * x, or only its rounded value where that is far too large for `growth`.
Pair exponent_of(Pair factor, Expr x) {
  const Expr rough = factor.high * x;
  return select(abs(rough) < 1e4, factor * x, pair(rough));
}

/// `usual`, unless `x` is beyond what `log_of` takes.
Expr with_log_limits(Expr x, Expr usual) {
  const Expr not_positive = select(x == 0, -HUGE_VAL, lang::constant(x.type(), NAN));
  return select(x > 0, select(is_finite(x), usual, x), not_positive);
}

/// An odd function that starts as `x` itself, from its value at |x|.
Expr odd_from_zero(Expr x, Expr magnitude) {
  return select(abs(x) < std::sqrt(epsilon(x)) / 2, x, copysign(magnitude, x));
}

/// e^|x| and e^-|x|, both over 2^`exponent`.
struct Hyperbola {
  Pair rising;
  Pair falling;
  Expr exponent;
};

Hyperbola hyperbola(Expr x) {
  const Growth e = growth(pair(abs(x)));
  return {e.significand, pair(inverse_power(x.type(), e.exponent * 2)) / e.significand, e.exponent};
}

/// log(x + sqrt(x^2 + offset)), for a positive `x` and an offset of 1 or -1.
Expr area(Expr x, double offset) {
  const Expr is_huge = x > 1 / epsilon(x);
  const Pair sum = square_root(exact_product(x, x) + offset) + x;
  const Pair logarithm = log_of(select(is_huge, pair(x), sum));
  return select(is_finite(x), select(is_huge, logarithm + log_of_2[0], logarithm).high, x);
}

}  // namespace

Expr exp_times(Pair x, Term factor) {
  const Growth e = growth(x);
  return scaled((e.significand * factor).high, e.exponent);
}

Pair log_of(Pair x) {
  const Scaled parts = frexp(x.high);
  const Expr is_low = parts.fraction < 1 / std::numbers::sqrt2;
  const Expr exponent = select(is_low, parts.exponent - 1, parts.exponent);
  const Pair m = {select(is_low, parts.fraction * 2, parts.fraction), scaled(x.low, -exponent)};
  // log(m) = 2 atanh(s) = 2 (s + s^3 / 3 + s^5 / 5 + ...)
  const Pair s = (m + -1) / (m + 1);
  const Pair square = s * s;
  const Expr tail = power_series(square.high, 0.03, [](int k) { return 1.0 / (2 * k + 5); });
  const Pair half = s + s * square * (pair(x.high.type(), one_third) + square.high * tail);
  return pair(cast(x.high.type(), exponent)) * log_of_2 + Pair{half.high * 2, half.low * 2};
}

Expr exp(Expr x) { return exp_times(pair(x), 1); }

Expr exp2(Expr x) { return exp_times(exponent_of(pair(x.type(), log_of_2), x), 1); }

Expr exp10(Expr x) { return exp_times(exponent_of(pair(x.type(), log_of_10), x), 1); }

Expr expm1(Expr x) {
  const Growth e = growth(pair(select(x < -40, -40, x)));
  const Pair excess = e.significand + -inverse_power(x.type(), e.exponent);
  return select(abs(x) < epsilon(x), x, scaled(excess.high, e.exponent));
}

Expr log(Expr x) { return with_log_limits(x, log_of(pair(x)).high); }

Expr log2(Expr x) { return with_log_limits(x, (log_of(pair(x)) * over_log_of_2).high); }

Expr log10(Expr x) { return with_log_limits(x, (log_of(pair(x)) * over_log_of_10).high); }

Expr log1p(Expr x) {
  const Pair sum = exact_sum(x, 1);
  return select(abs(x) < epsilon(x) / 2, x, with_log_limits(sum.high, log_of(sum).high));
}

Expr pow(Expr x, Expr y) {
  const Expr base = abs(x);
  const Pair at_limit = pair(select(base == 0, -HUGE_VAL, base));
  const Pair logarithm = select((base > 0) & is_finite(base), log_of(pair(base)), at_limit);
  const Expr magnitude = select(base == 1, 1, exp_times(exponent_of(logarithm, y), 1));
  const auto is_whole = [](Expr z) { return lang::apply(Op::Rint, {z}) == z; };
  const Expr power = select(is_whole(y) & !is_whole(y * 0.5), copysign(magnitude, x), magnitude);
  return select(y == 0, 1, select((x < 0) & is_finite(x) & !is_whole(y), NAN, power));
}

Expr cbrt(Expr x) {
  const Expr root = exp_times(log_of(pair(abs(x))) * one_third, 1);
  return select(is_finite(x) & (x != 0), copysign(root, x), x);
}

Expr hypot(Expr x, Expr y) {
  const Expr exponent = frexp(fmax(abs(x), abs(y))).exponent;
  const Expr a = scaled(x, -exponent);
  const Expr b = scaled(y, -exponent);
  const Expr length = scaled(lang::apply(Op::Sqrt, {a * a + b * b}), exponent);
  return select(is_infinite(x) | is_infinite(y), HUGE_VAL, length);
}

Expr sinh(Expr x) {
  const Hyperbola h = hyperbola(x);
  return odd_from_zero(x, scaled((h.rising - h.falling).high, h.exponent - 1));
}

Expr cosh(Expr x) {
  const Hyperbola h = hyperbola(x);
  return scaled((h.rising + h.falling).high, h.exponent - 1);
}

Expr tanh(Expr x) {
  const Hyperbola h = hyperbola(x);
  return odd_from_zero(x, ((h.rising - h.falling) / (h.rising + h.falling)).high);
}

Expr asinh(Expr x) { return odd_from_zero(x, area(abs(x), 1)); }

Expr acosh(Expr x) { return select(x == 1, 0, select(x < 1, NAN, area(x, -1))); }

Expr atanh(Expr x) {
  const Expr a = abs(x);
  const Expr usual = log_of(exact_sum(1, a) / exact_sum(1, -a)).high * 0.5;
  return odd_from_zero(x, select(a == 1, HUGE_VAL, select(a < 1, usual, NAN)));
}

}  // namespace lanefuse::mathlib::soft
