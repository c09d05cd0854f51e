#include <cmath>

#include "devices/vc4/arithmetic/functions.hpp"
#include "devices/vc4/arithmetic/quotients.hpp"

namespace lanefuse::vc4::arithmetic {

using namespace lang;

namespace {

Expr is_zero(Expr x) { return (bits_of(x) & exponent_mask) == 0; }

/// x^y from |x|^y.
Expr signed_power(Expr x, Expr y, Expr magnitude) {
  // From here on every float is even.
  const Expr size = min(abs(y), 0x1p24);
  const Expr count = truncated(size);
  const Expr has_no_root = (x <= -least_normal) & (x > -HUGE_VAL);
  return select(as(float32, count) == size, flipped(magnitude, bits_of(x) & (count << 31)),
                select(has_no_root, NAN, magnitude));
}

}  // namespace

Expr pow(Expr x, Expr y) {
  const Expr base = abs(x);
  const Sum logarithm = precise_log(base);
  const Expr or_infinite = select(base < HUGE_VAL, logarithm.high, base);
  const Expr rough = y * select(is_zero(x), -HUGE_VAL, or_infinite);
  const Expr out_of_range = float_from(~(bits_of(rough) >> 31) & exponent_mask);
  const Expr magnitude =
      select(abs(rough) < 100, exp_times(product(logarithm, y), 1), out_of_range);
  const Expr power = signed_power(x, y, select(base == 1, 1, magnitude));
  return select(is_zero(y) | (x == 1), 1, select(is_nan(x) | is_nan(y), NAN, power));
}

Expr quick_pow(Expr x, Expr y) { return signed_power(x, y, estimate_exp2(y * estimate_log2(x))); }

Expr cbrt(Expr x) {
  constexpr double high = 0x1.556p-2;
  const Sum logarithm = precise_log(abs(x));
  const Expr low = logarithm.high * (1.0 / 3 - high) + logarithm.low * (1.0 / 3);
  const Expr root = flipped(exp_times({logarithm.high * high, low}, 1), bits_of(x));
  return select(is_zero(x) | (abs(x) == HUGE_VAL), x, root);
}

Expr hypot(Expr x, Expr y) {
  const Expr large = max(abs(x), abs(y));
  const Expr small = min(abs(x), abs(y));
  // A power of two near the larger, and its inverse.
  const Expr field = min(max(bits_of(large) & exponent_mask, 1 << fraction_bits), 0x7e800000);
  const Expr inverse = float_from(0x7f000000 - field);
  const Expr a = large * inverse;
  const Expr b = small * inverse;
  const Expr length = rounded(precise_root(a * a + b * b)) * float_from(field);
  return select(large < HUGE_VAL, length, select(small == HUGE_VAL, small, large));
}

}  // namespace lanefuse::vc4::arithmetic
