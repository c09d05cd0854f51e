#include <bit>
#include <cmath>
#include <numbers>

#include "devices/vc4/arithmetic/functions.hpp"
#include "lang/flow.hpp"
#include "lang/vectors.hpp"
#include "mathlib/trigonometry.hpp"

namespace lanefuse::vc4::arithmetic {

using namespace lang;
using ir::Op;

namespace {

/// An angle as `quarters` * pi / 2 + `rest`, but for whole turns.
struct Reduced {
  Expr quarters;
  Sum rest;
};

constexpr double small_angle = 4096;

Reduced reduce_small(Expr x) {
  // Parts of pi / 2. All but the last have 12 digits, and the first two leave exact differences.
  constexpr std::array parts = {0x1.922p0, -0x1.2cp-18, 0x1.11p-26, 0x1.68c234c4c6629p-39};
  const Expr quarters = truncated(x * (2 / std::numbers::pi) + 0.5);
  const Expr n = as(float32, quarters);
  const Expr lead = (x - n * parts[0]) - n * parts[1];
  const Expr third = n * parts[2];
  const Expr high = lead - third;
  return {quarters, {high, ((lead - high) - third) - n * parts[3]}};
}

Reduced reduce_large(Expr x) {
  constexpr std::uint32_t half_pi_digits = 0xc90fdaa2;
  const auto [top, middle, bottom] = mathlib::soft::fraction_of_turn(x);
  // The way to the nearest quarter, in two words, of which the first is never zero.
  const Expr sign = as(uint32, as(int32, top << 2) >> 31);
  const Expr upper = ((top << 2) | (middle >> 30)) ^ sign;
  const Expr lower = (middle << 2) ^ sign;
  const Expr zeros = apply(Op::Clz, {upper});
  const Expr digits =
      apply(Op::MulHi, {(upper << zeros) | (lower >> (32 - zeros)), half_pi_digits});
  const Expr unit = float_from(((127 - 31 - zeros) << fraction_bits) | (sign << 31));
  return {as(int32, (top + (1 << 29)) >> 30),
          {as(float32, as(int32, digits >> 8)) * 256 * unit,
           as(float32, as(int32, digits & 0xff)) * unit}};
}

Expr in_any_lane(Expr condition) {
  if (!condition.type().is_vector()) return condition;
  const Expr padded = resize(condition, static_cast<int>(std::bit_ceil(condition.type().lanes)));
  return builder().emit(Op::Reduce, bool_, {padded.value()}, {.combine = ir::Combine::Or});
}

/// For an `x` that is not negative.
Reduced reduce(Expr x) {
  const Reduced small = reduce_small(x);
  const Exprs usual = {small.quarters, small.rest.high, small.rest.low};
  const Expr is_large = x > small_angle;
  const auto with_large = [&] {
    const Reduced large = reduce_large(x);
    Exprs parts = {large.quarters, large.rest.high, large.rest.low};
    for (int k = 0; k < 3 && x.type().is_vector(); ++k) {
      parts[k] = select(is_large, parts[k], usual[k]);
    }
    return parts;
  };
  const Exprs chosen = if_value(in_any_lane(is_large), with_large, usual);
  return {chosen[0], {chosen[1], chosen[2]}};
}

constexpr Interval squares = {0, 0.618};

Sum sine_of(Sum r) {
  const Expr square = r.high * r.high;
  const auto ratio = [](double z) { return (std::sin(std::sqrt(z)) / std::sqrt(z) - 1) / z; };
  return {r.high, r.low + r.high * square * fitted(square, squares, 2, ratio)};
}

Sum cosine_of(Sum r) {
  const Expr square = r.high * r.high;
  const auto ratio = [](double z) { return (std::cos(std::sqrt(z)) - 1) / z; };
  return {constant(square.type(), 1), square * fitted(square, squares, 3, ratio)};
}

Expr sine(const Reduced& angle, int turned) {
  const Expr quarters = angle.quarters + turned;
  const Sum odd = sine_of(angle.rest);
  const Sum even = cosine_of(angle.rest);
  return flipped(select((quarters & 1) == 0, odd.high + odd.low, even.high + even.low),
                 quarters << 30);
}

Expr tangent(const Reduced& angle) {
  const Expr odd = rounded(sine_of(angle.rest));
  const Expr even = rounded(cosine_of(angle.rest));
  const Expr is_upright = (angle.quarters & 1) == 0;
  return flipped(select(is_upright, odd, even) / select(is_upright, even, odd),
                 angle.quarters << 31);
}

}  // namespace

Expr circular(Op op, Expr x, bool is_quick) {
  const Expr size = abs(x);
  const Reduced angle = is_quick ? reduce_small(size) : reduce(size);
  Expr value = op == Op::Tan ? tangent(angle) : sine(angle, op == Op::Cos ? 1 : 0);
  if (op != Op::Cos) value = flipped(value, bits_of(x));
  return is_quick ? value : select(size < HUGE_VAL, value, NAN);
}

}  // namespace lanefuse::vc4::arithmetic
