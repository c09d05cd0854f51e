#include <cmath>
#include <numbers>

#include "devices/vc4/arithmetic/functions.hpp"
#include "devices/vc4/arithmetic/quotients.hpp"

namespace lanefuse::vc4::arithmetic {

using namespace lang;

namespace {

/// `quarters` * pi / 2 + `angle`, for up to two quarters.
Expr turned(Expr quarters, Sum angle) {
  constexpr double high = 0x1.922p0;
  const Expr low = quarters * (std::numbers::pi / 2 - high) + angle.low;
  return rounded({quarters * high + angle.high, low});
}

Sum flipped(Sum x, Expr bits) {
  return {arithmetic::flipped(x.high, bits), arithmetic::flipped(x.low, bits)};
}

/// The angle between an arc sine and the nearest of zero and pi / 2.
struct Arc {
  Expr is_steep;
  Sum angle;
};

Arc arc_sine(Expr a) {
  // acos(a) is 2 asin(sqrt((1 - a) / 2)).
  const Expr is_steep = a > 0.5;
  const Expr square = select(is_steep, 0.5 - a * 0.5, a * a);
  const Expr excess = square * fitted(square, {0, 0.25}, 5, [](double z) {
                        return (std::asin(std::sqrt(z)) / std::sqrt(z) - 1) / z;
                      });
  const Sum chord = precise_root(square * 4);
  const Expr high = select(is_steep, chord.high, a);
  const Expr low = select(is_steep, chord.low, 0);
  return {is_steep, {high, low + (high + low) * excess}};
}

/// For a slope from 0 to 1.
Sum arc_tangent(Expr slope) {
  const Expr square = slope * slope;
  const auto ratio = [](double z) { return (std::atan(std::sqrt(z)) / std::sqrt(z) - 1) / z; };
  return {slope, slope * square * fitted(square, {0, 1}, 8, ratio)};
}

Expr sign_if(Expr condition) { return as(int32, condition) << 31; }

}  // namespace

Expr asin(Expr x) {
  const auto [is_steep, angle] = arc_sine(abs(x));
  const Expr size = turned(as(float32, is_steep), flipped(angle, sign_if(is_steep)));
  return select(abs(x) > 1, NAN, flipped(size, bits_of(x)));
}

Expr acos(Expr x) {
  const auto [is_steep, angle] = arc_sine(abs(x));
  const Expr quarters = select(is_steep, as(float32, x < 0) * 2, 1);
  return select(abs(x) > 1, NAN, turned(quarters, flipped(angle, bits_of(x) ^ sign_if(!is_steep))));
}

Expr atan(Expr x) {
  const Expr a = abs(x);
  const Expr is_steep = a > 1;
  const Sum angle = arc_tangent(select(is_steep, quick_quotient(1, a), a));
  return flipped(turned(as(float32, is_steep), flipped(angle, sign_if(is_steep))), bits_of(x));
}

Expr atan2(Expr y, Expr x) {
  const Expr is_steep = abs(y) > abs(x);
  const Expr small = min(abs(x), abs(y));
  const Sum angle = arc_tangent(select(small == HUGE_VAL, 1, small / max(abs(x), abs(y))));
  const Expr quarters = select(is_steep, 1, as(float32, bits_of(x) < 0) * 2);
  const Expr size = turned(quarters, flipped(angle, bits_of(x) ^ sign_if(is_steep)));
  return select(is_nan(x) | is_nan(y), NAN, flipped(size, bits_of(y)));
}

}  // namespace lanefuse::vc4::arithmetic
