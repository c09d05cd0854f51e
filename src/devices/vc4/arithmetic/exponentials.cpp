#include <cmath>
#include <numbers>

#include "devices/vc4/arithmetic/functions.hpp"
#include "devices/vc4/arithmetic/quotients.hpp"

namespace lanefuse::vc4::arithmetic {

using namespace lang;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::log2e;

namespace {

/// A whole power of two.
struct Power {
  /// The exponent with twice a float's bias, so each half of it is the field of one factor.
  Expr fields;
  Expr exponent;
};

Power nearest_power(Expr exponent) {
  constexpr int biases = 254;
  const Expr fields = truncated(exponent + (biases + 0.5));
  return {fields, as(float32, fields) - biases};
}

/// In two steps, so that the power itself may be out of range.
Expr scaled(Expr x, Expr fields) {
  const Expr half = fields >> 1;
  return x * float_from(half << fraction_bits) * float_from((fields - half) << fraction_bits);
}

/// e^r - 1 - r, for |r| up to ln(2) / 2.
Expr curvature(Expr r, int degree = 4) {
  const auto ratio = [](double x) { return (std::expm1(x) - x) / (x * x); };
  return r * r * fitted(r, {-0.347, 0.348}, degree, ratio);
}

/// An exponential as a power of two times 1 + lead + tail.
struct Growth {
  Expr fields;
  /// Exact.
  Expr lead;
  Expr tail;

  [[nodiscard]] Expr significand() const { return 1 + (lead + tail); }
};

/// Of `high` and perhaps `low`, whose sum is `about`.
Growth growth(Expr about, Expr high, Expr low, int degree = 4) {
  const Power power = nearest_power(about * log2e);
  const Expr lead = high - power.exponent * ln2_high;
  const Expr rest = low.exists() ? low - power.exponent * ln2_low : power.exponent * -ln2_low;
  return {power.fields, lead, rest + curvature(lead + rest, degree)};
}

Growth growth(Expr x) { return growth(x, x, {}); }

Expr clamped(Expr x, double least, double most) { return min(max(x, least), most); }

/// e^x / 2 - `less`, which unlike its double never has a factor that is out of range.
Expr half_of(const Growth& e, Term less) {
  const Expr scale = float_from((e.fields - 128) << fraction_bits);
  return (scale * e.lead + (scale - less)) + scale * e.tail;
}

/// e^|x| / 2.
Expr half_rise(Expr x) {
  const Growth e = growth(min(abs(x), 90));
  return scaled(e.significand(), e.fields - 1);
}

}  // namespace

Expr exp_times(Sum x, Term factor) {
  Growth e = growth(x.high + x.low, x.high, x.low);
  // With this, truncation leaves most exact powers as they are.
  e.tail = e.tail + 0x1.8p-25;
  return scaled(e.significand() * factor, e.fields);
}

Expr exp(Expr x) {
  const Growth e = growth(clamped(x, -90, 90));
  return scaled(e.significand(), e.fields);
}

Expr exp2(Expr x) {
  x = clamped(x, -128, 128);
  const Power power = nearest_power(x);
  const Expr r = (x - power.exponent) * ln2;
  return scaled(1 + (r + curvature(r)), power.fields);
}

Expr exp10(Expr x) {
  constexpr double high = 0x1.26cp1;
  const Sum log_of_ten = {constant(x.type(), high), constant(x.type(), ln10 - high)};
  return exp_times(product(log_of_ten, clamped(x, -40, 40)), 1);
}

Expr expm1(Expr x) {
  const Expr bounded = min(x, 88.8);
  // Cancellation magnifies the error of the fit, so it takes another term. Where the one is below a
  // last place, subtracting it would take a whole place off.
  const Expr half = select(x < 17, constant(x.type(), 0.5), 0);
  const Expr usual = half_of(growth(bounded, bounded, {}, 5), half) * 2;
  return select(abs(x) < 0x1p-25, x, select(x < -17.5, -1, usual));
}

Expr sinh(Expr x) {
  const Expr a = abs(x);
  const Expr square = a * a;
  const Expr near_zero = a + a * square * fitted(square, {0, 2.25}, 3, [](double z) {
                               return (std::sinh(std::sqrt(z)) / std::sqrt(z) - 1) / z;
                             });
  const Expr rise = half_rise(x);
  return flipped(select(a < 1.5, near_zero, rise - quick_inverse(rise) * 0.25), bits_of(x));
}

Expr cosh(Expr x) {
  const Expr rise = half_rise(x);
  return max(rise + 0.25 / rise, 1);
}

Expr tanh(Expr x) {
  const Expr a = abs(x);
  const Expr half = half_of(growth(a + a), 0.5);
  const Expr usual = min(quick_quotient(half, half + 1), 1);
  return select(a < 0x1p-12, x, flipped(select(a < 9, usual, 1), bits_of(x)));
}

}  // namespace lanefuse::vc4::arithmetic
