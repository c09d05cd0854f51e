#include <cmath>
#include <numbers>

#include "devices/vc4/arithmetic/functions.hpp"
#include "devices/vc4/arithmetic/quotients.hpp"

namespace lanefuse::vc4::arithmetic {

using namespace lang;
using std::numbers::log10e;
using std::numbers::log2e;

namespace {

/// A number as 2^exponent * (1 + excess), the last being within a factor of sqrt(2) of 1.
struct Reduced {
  Expr exponent;
  Expr excess;
};

Reduced reduce(Expr x) {
  constexpr int bits_of_root_half = 0x3f3504f3;
  const Expr exponent = (bits_of(x) - bits_of_root_half) >> fraction_bits;
  return {as(float32, exponent), float_from(bits_of(x) - (exponent << fraction_bits)) - 1};
}

/// `factor` * (log(1 + f) - f), for an excess.
Expr curvature(Expr f, double factor = 1) {
  const auto ratio = [&](double x) { return factor * (std::log1p(x) - x) / (x * x); };
  return f * f * fitted(f, {-0.293, 0.4143}, 8, ratio);
}

/// `usual`, unless `x` is beyond what `reduce` takes.
Expr within_limits(Expr x, Expr usual) {
  const Expr bits = bits_of(x);
  const Expr infinite_or_nan = float_from(bits | (bits >> 31));
  const Expr unless_zero = select(as(uint32, bits) < exponent_mask, usual, infinite_or_nan);
  return select((bits & exponent_mask) == 0, -HUGE_VAL, unless_zero);
}

/// log(x + root), given as log(1 + `excess`). For a huge `x` the two are the same.
Expr area(Expr x, Expr excess) {
  const Expr is_huge = x > 0x1p24;
  const Expr logarithm = log1p(select(is_huge, x, excess));
  return select(is_huge, logarithm + std::numbers::ln2, logarithm);
}

}  // namespace

Sum precise_log(Expr x) {
  const auto [exponent, f] = reduce(x);
  // log(1 + f) is 2 atanh(s / 2), where s = f / (1 + f / 2).
  const Expr inverse = quick_inverse(1 + f * 0.5);
  const Expr s_high = upper_half(f * inverse);
  const Expr half = s_high * 0.5;
  const Expr s_low = (((f - s_high) - half * upper_half(f)) - half * (f - upper_half(f))) * inverse;
  const Expr s = s_high + s_low;
  const Expr square = s * s;
  const Expr tail = s * square * fitted(square, {0, 0.118}, 3, [](double z) {
                      // What the truncations on the way take, on average.
                      constexpr double shortfall = 2.5 * 0x1p-23;
                      const double root = std::sqrt(z);
                      return (2 * std::atanh(root / 2) / root - 1) / z * (1 + shortfall);
                    });
  const Expr whole = exponent * ln2_high;
  const Expr rest = tail + (s_low + exponent * ln2_low);
  const Expr high = upper_half(whole + s_high + rest);
  return {high, ((whole - high) + s_high) + rest};
}

Sum product(Sum short_sum, Expr factor) {
  const Expr upper = upper_half(factor);
  return {short_sum.high * upper, short_sum.high * (factor - upper) + short_sum.low * factor};
}

Expr log(Expr x) {
  const auto [exponent, f] = reduce(x);
  return within_limits(x, exponent * ln2_high + (f + (curvature(f) + exponent * ln2_low)));
}

Expr log2(Expr x) {
  const auto [exponent, f] = reduce(x);
  return within_limits(x, (exponent + f) + (f * (log2e - 1) + curvature(f, log2e)));
}

Expr log10(Expr x) {
  constexpr double high = 0x1.bccp-2;
  const Sum natural = precise_log(x);
  const Expr low = natural.high * (log10e - high) + natural.low * log10e;
  return within_limits(x, rounded({natural.high * high, low}));
}

Expr log1p(Expr x) {
  const Expr sum = x + 1;
  const Reduced parts = reduce(sum);
  const Expr is_near_zero = bits_of(parts.exponent) == 0;
  const Expr f = select(is_near_zero, x, parts.excess);
  const Expr lost_in_sum = select(is_near_zero, 0, (x - (sum - 1)) * estimate_inverse(sum));
  const Expr whole = parts.exponent * ln2_high;
  const Expr lead = whole + f;
  const Expr trifles = ((whole - lead) + f) + (parts.exponent * ln2_low + lost_in_sum);
  const Expr usual = rounded({lead, curvature(f) + trifles});
  return select(abs(x) < 0x1p-25, x, within_limits(sum, usual));
}

Expr asinh(Expr x) {
  const Expr a = abs(x);
  const Sum root = precise_root(a * a + 1);
  return flipped(area(a, rounded({a, a * a / ((root.high + 1) + root.low)})), bits_of(x));
}

Expr acosh(Expr x) {
  const Expr t = x - 1;
  const Sum root = precise_root(rounded({t + t, t * t}));
  return select(x < 1, NAN, area(x, rounded({root.high, root.low + t})));
}

Expr atanh(Expr x) {
  const Expr a = abs(x);
  return select(a > 1, NAN, flipped(log1p((a + a) / (1 - a)) * 0.5, bits_of(x)));
}

}  // namespace lanefuse::vc4::arithmetic
