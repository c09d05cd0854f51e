#include "devices/vc4/arithmetic/quotients.hpp"

#include <cmath>

namespace lanefuse::vc4::arithmetic {

using namespace lang;

namespace {

/// The digits of `x` as a number from 2^`exponent` up to twice that.
Expr significand(Expr x, int exponent) {
  return float_from((bits_of(x) & fraction_mask) | ((exponent + 127) << fraction_bits));
}

/// Half the quotient of the two significands.
Expr half_ratio(Expr a, Expr b) {
  constexpr int digits = 22;
  const Expr inverse = quick_inverse(significand(b, fraction_bits));
  const Expr whole = truncated(significand(a, fraction_bits + digits) * inverse);
  // The remainder is small, so it is right although its terms wrap.
  const Expr divisor = (bits_of(b) & fraction_mask) | (1 << fraction_bits);
  const Expr remainder = (bits_of(a) << digits) - low_24_bits(whole) * divisor;
  // An eighth is more than this can be off, and less than a last place.
  const Expr rest = as(float32, remainder) * inverse + 0.125;
  return (as(float32, whole) + rest) * std::ldexp(1.0, -digits - 1);
}

/// The nearest float that is no closer to zero.
float rounded_away(double x) {
  const auto nearest = static_cast<float>(x);
  return std::abs(nearest) >= std::abs(x) ? nearest : std::nextafter(nearest, 2 * nearest);
}

/// To 12 digits, which is as many as an exact root has.
Expr nearest_short(Expr x) { return upper_half(float_from(bits_of(x) + 0x800)); }

}  // namespace

Expr quick_inverse(Expr x) {
  const Expr estimate = estimate_inverse(x);
  return estimate * (2 - x * estimate);
}

Expr quick_quotient(Term a, Expr b) {
  const Expr inverse = estimate_inverse(b);
  const Expr estimate = a * inverse;
  return estimate + (a - estimate * b) * inverse;
}

Expr divide(Expr a, Expr b) {
  // Powers of two. The second is twice the inverse of b's, which also swaps zero and infinity.
  const Expr above = bits_of(a) & exponent_mask;
  const Expr below = exponent_mask - (bits_of(b) & exponent_mask);
  // With the larger first, nothing leaves the range unless the result does.
  const Expr magnitude =
      half_ratio(a, b) * float_from(max(above, below)) * float_from(min(above, below));
  return flipped(magnitude, bits_of(a) ^ bits_of(b));
}

Expr divide_by_constant(Expr a, float b) {
  if (!(std::abs(b) > 0x1p-30F && std::abs(b) < 0x1p30F)) return divide(a, constant(a.type(), b));
  // Truncation takes a product that is less than a last place too large back to the quotient.
  const float inverse = rounded_away(1.0 / b);
  if (double{inverse} * b - 1 <= 0x1p-24) return a * inverse;

  // Only the lesser part of the inverse is too large here. Its product must not underflow.
  const double power = std::copysign(std::ldexp(1.0, std::ilogb(inverse)), b);
  const Expr is_tiny = abs(a) < 0x1p-60;
  const Expr lifted = select(is_tiny, a * 0x1p64, a);
  const Expr quotient = lifted * power + lifted * rounded_away(1.0 / b - power);
  return select(is_tiny, quotient * 0x1p-64, quotient);
}

Expr quick_root(Expr x) {
  const Expr inverse = estimate_inverse_root(x);
  const Expr estimate = x * inverse;
  return estimate + estimate * (0.5 - estimate * (inverse * 0.5));
}

Expr square_root(Expr x) {
  const Expr root = quick_root(x);
  const Expr candidate = nearest_short(root);
  const Expr usual = select(bits_of(candidate * candidate) == bits_of(x), candidate, root);
  const Expr bits = as(uint32, bits_of(x));
  const Expr is_negative = bits > (sign_mask | fraction_mask);
  return select(bits < exponent_mask, usual, select(is_negative, NAN, x));
}

Expr inverse_root(Expr x) {
  // The estimate's square must be exact, and must not underflow.
  const Expr is_large = x > 0x1p64;
  const Expr scaled = select(is_large, x * 0x1p-64, x);
  const Expr estimate = nearest_short(estimate_inverse_root(scaled));
  const Expr miss = 1 - scaled * (estimate * estimate);
  const Expr refined = estimate + estimate * (miss * (0.5 + miss * 0.375));
  const Expr usual = select(is_large, refined * 0x1p-32, refined);

  const Expr bits = as(uint32, bits_of(x));
  const Expr is_zero = (bits & exponent_mask) == 0;
  const Expr special = select(bits == exponent_mask, constant(x.type(), 0), NAN);
  return select(is_zero, float_from((bits_of(x) & sign_mask) | exponent_mask),
                select(bits < exponent_mask, usual, special));
}

Sum precise_root(Expr x) {
  const Expr high = nearest_short(quick_root(x));
  return {high, (x - high * high) * (estimate_inverse_root(x) * 0.5)};
}

}  // namespace lanefuse::vc4::arithmetic
