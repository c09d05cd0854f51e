#include "mathlib/elementary.hpp"

#include <limits>
#include <numbers>
#include <ranges>

#include "mathlib/pairs.hpp"

namespace lanefuse::mathlib {

using namespace lang;
using ir::Op;
using std::numbers::ln2;
using std::numbers::log10e;
using std::numbers::log2e;

namespace {

using Limits = std::numeric_limits<float>;

constexpr int fraction_bits = 23;
constexpr int exponent_bias = 127;

Expr bits_of(Expr x) { return bitcast({int32, x.type().lanes}, x); }
Expr as_float(Expr bits) { return bitcast({float32, bits.type().lanes}, bits); }
Expr with_sign_of(Expr sign, Expr magnitude) { return apply(Op::Copysign, {magnitude, sign}); }

// Both keep NaN, in one instruction where `min` and `max` take several.
Expr at_most(Expr x, float limit) { return select(limit < x, limit, x); }
Expr at_least(Expr x, float limit) { return select(x < limit, limit, x); }

/// Coefficients rise from the constant term.
Expr polynomial(Expr x, std::span<const float> coefficients) {
  Expr sum = constant(x.type(), coefficients.back());
  for (const float next : coefficients | std::views::reverse | std::views::drop(1)) {
    sum = fma(sum, x, next);
  }
  return sum;
}

/// For an exponent from -126 to 127.
Expr power_of_two(Expr exponent) { return as_float((exponent + exponent_bias) << fraction_bits); }

/// An exponential as 2^exponent * (1 + excess).
struct Exponential {
  Expr exponent;
  Expr excess;
};

/// e^r - 1 for |r| up to ln(2)/2, by a minimax fit to its relative error.
Expr small_expm1(Expr r) {
  constexpr std::array tail = {0.49999997F, 0.16666546F, 0.041667435F, 0.008366273F, 0.0013870709F};
  return fma(r * r, polynomial(r, tail), r);
}

/// Adding it rounds a small number to a whole one, which then stands in the low bits.
constexpr float rounder = 0x1.8p23F;

Expr whole_number(Expr rounded) {
  return bits_of(rounded) - bits_of(constant(rounded.type(), rounder));
}

Exponential exponential(Expr x) {
  constexpr auto ln2_high = static_cast<float>(ln2);
  const Expr rounded = fma(x, log2e, rounder);
  const Expr n = rounded - rounder;
  return {whole_number(rounded), small_expm1(fma(n, ln2_high - ln2, fma(n, -ln2_high, x)))};
}

/// Scales in two steps, so that it can overflow, and rounds just once to a denormal.
Expr value_of(const Exponential& e) {
  const Expr half = e.exponent >> 1;
  const Expr first = power_of_two(half);
  return fma(first, e.excess, first) * power_of_two(e.exponent - half);
}

Expr exp(Expr x) { return value_of(exponential(at_least(at_most(x, 89), -105))); }

Expr exp2(Expr x) {
  const Expr bounded = at_least(at_most(x, 129), -152);
  const Expr rounded = bounded + rounder;
  return value_of({whole_number(rounded), small_expm1((bounded - (rounded - rounder)) * ln2)});
}

Expr expm1(Expr x) {
  const Exponential e = exponential(at_least(at_most(x, 89), -18));
  // Halved, since 2^128 is out of reach.
  const Expr scale = power_of_two(e.exponent - 1);
  return select(abs(x) < 0x1p-25F, x, fma(scale, e.excess, scale - 0.5F) * 2);
}

Expr tanh(Expr x) {
  const Expr magnitude = at_most(abs(x), 10);
  const Exponential e = exponential(magnitude + magnitude);
  const Expr scale = power_of_two(e.exponent);
  const Expr grown = fma(scale, e.excess, scale - 1);
  return with_sign_of(x, grown / (grown + 2));
}

/// The same for a float64. Libraries take four times as long for one more bit.
Expr wide_tanh(Expr x) {
  constexpr double wide_rounder = 0x1.8p52;
  constexpr double ln2_low = 0x1.abc9e3b39803fp-56;
  constexpr int last_power = 13;
  const Expr doubled = at_most(abs(x), 20) * 2;
  const Expr rounded = fma(doubled, log2e, wide_rounder);
  const Expr n = rounded - wide_rounder;
  const Expr r = fma(n, -ln2_low, fma(n, -ln2, doubled));
  Expr tail = constant(x.type(), 1 / soft::factorial(last_power));
  for (int power = last_power - 1; power >= 2; --power)
    tail = fma(tail, r, 1 / soft::factorial(power));
  // The shift drops the rounder's own bits.
  const Expr scale = bitcast(x.type(), (bitcast({int64, x.type().lanes}, rounded) + 1023) << 52);
  const Expr grown = fma(scale, fma(r * r, tail, r), scale - 1);
  return with_sign_of(x, grown / (grown + 2));
}

/// A natural logarithm as exponent * ln(2) + lead + tail.
struct Logarithm {
  Expr exponent;
  /// Exact.
  Expr lead;
  Expr tail;
};

/// For positive finite `x`.
Logarithm logarithm(Expr x) {
  // A minimax fit to the relative error of ln(1 + f), for 1 + f from 1/sqrt(2) to sqrt(2).
  constexpr std::array tail = {-0.49999988F, 0.33333325F, -0.2500161F, 0.20002013F, -0.1660843F,
                               0.14180596F,  -0.132475F,  0.12914729F, -0.0762317F};
  constexpr int bits_of_root_half = 0x3f3504f3;
  const Expr denormal = x < Limits::min();
  const Expr bits = bits_of(select(denormal, x * 0x1p23F, x));
  const Expr shift = (bits - bits_of_root_half) >> fraction_bits;
  const Expr f = as_float(bits - (shift << fraction_bits)) - 1;
  const Expr exponent = cast(x.type(), shift);
  return {select(denormal, exponent - 23, exponent), f, f * f * polynomial(f, tail)};
}

/// `usual`, unless `x` is beyond what `logarithm` takes.
Expr with_log_limits(Expr x, Expr usual) {
  const Expr not_positive =
      select(x == 0, -Limits::infinity(), constant(x.type(), Limits::quiet_NaN()));
  return select(x > 0, select(x < Limits::infinity(), usual, x), not_positive);
}

Expr log(Expr x) {
  const Logarithm l = logarithm(x);
  return with_log_limits(x, fma(l.exponent, ln2, l.lead + l.tail));
}

Expr log2(Expr x) {
  const Logarithm l = logarithm(x);
  return with_log_limits(x, fma(l.lead, log2e, l.tail * log2e) + l.exponent);
}

Expr log10(Expr x) {
  const Logarithm l = logarithm(x);
  return with_log_limits(x, fma(l.exponent, ln2 * log10e, fma(l.lead, log10e, l.tail * log10e)));
}

Expr log1p(Expr x) {
  const Expr sum = x + 1;
  const Logarithm l = logarithm(sum);
  const Expr lost_in_sum = (x - (sum - 1)) / sum;
  const Expr usual = fma(l.exponent, ln2, l.lead + (l.tail + lost_in_sum));
  return select(x == 0, x, with_log_limits(sum, usual));
}

}  // namespace

Unary float64_function(Op op) { return op == Op::Tanh ? wide_tanh : nullptr; }

Unary float32_function(Op op) {
  switch (op) {
    case Op::Exp: return exp;
    case Op::Exp2: return exp2;
    case Op::Expm1: return expm1;
    case Op::Tanh: return tanh;
    case Op::Log: return log;
    case Op::Log2: return log2;
    case Op::Log10: return log10;
    case Op::Log1p: return log1p;
    default: return nullptr;
  }
}

}  // namespace lanefuse::mathlib
