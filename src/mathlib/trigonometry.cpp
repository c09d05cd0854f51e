#include "mathlib/trigonometry.hpp"

#include <cmath>
#include <numbers>

#include "lang/flow.hpp"
#include "mathlib/floats.hpp"
#include "mathlib/pairs.hpp"

namespace lanefuse::mathlib::soft {

using ir::Op;

namespace {

/// The binary digits of 2 / pi, from the 64th before the point.
constexpr std::array<std::uint64_t, 20> two_over_pi = {0,
                                                       0xa2f9836e4e441529,
                                                       0xfc2757d1f534ddc0,
                                                       0xdb6295993c439041,
                                                       0xfe5163abdebbc561,
                                                       0xb7246e3a424dd2e0,
                                                       0x06492eea09d1921c,
                                                       0xfe1deb1cb129a73e,
                                                       0xe88235f52ebb4484,
                                                       0xe99c7026b45f7e41,
                                                       0x3991d639835339f4,
                                                       0x9c845f8bbdf9283b,
                                                       0x1ff897ffde05980f,
                                                       0xef2f118b5a0a6d1f,
                                                       0x6d367ecf27cb09b7,
                                                       0x4f463f669e5fea2d,
                                                       0x7527bac7ebe5f17b,
                                                       0x3d0739f78a5292ea,
                                                       0x6bfb5fb11f8d5d08,
                                                       0x56033046fc7b6bab};

/// Three words of those digits, from the one at `position`, which is at most `furthest`.
std::array<Expr, 3> digits_from(ir::Type word, Expr position, int furthest) {
  const int width = 8 * itemsize(word.element);
  const auto table = [&](int index) {
    const int digit = index * width;
    return lang::constant(word, two_over_pi.at(digit / 64) >> (64 - width - digit % 64));
  };
  std::array<Expr, 4> words;
  for (int k = 0; k < 4; ++k) {
    words[k] = table(k);
    for (int index = 1; index * width <= furthest; ++index) {
      words[k] = select(position >= index * width, table(index + k), words[k]);
    }
  }
  const Expr shift = cast(word, position & (width - 1));
  const auto joined = [&](int k) {
    return (words[k] << shift) | ((words[k + 1] >> 1) >> (width - 1 - shift));
  };
  return {joined(0), joined(1), joined(2)};
}

/// An angle as `quarters` * pi / 2 + `rest`, but for whole turns.
struct Reduced {
  Expr quarters;
  Pair rest;
};

Reduced reduce_large(Expr x) {
  const int width = 8 * itemsize(x.dtype());
  const auto [top, middle, bottom] = fraction_of_turn(x);
  const Expr quarters = (top + (std::uint64_t{1} << (width - 3))) >> (width - 2);

  // Half words are exact as floats, and from the highest down they cancel exactly.
  Pair fraction = pair(-cast(x.type(), cast(int32, (top >> (width - 3)) & 1)));
  double unit = 4;
  for (const Expr part : {(top << 2) >> 2, middle, bottom}) {
    for (const Expr half : {part >> (width / 2), (part << (width / 2)) >> (width / 2)}) {
      unit = std::ldexp(unit, -width / 2);
      fraction = fraction + cast(x.type(), cast(uint32, half)) * unit;
    }
  }
  return {cast(int32, quarters), fraction * half_pi};
}

/// For an `x` that is not negative.
Reduced reduce(Expr x) {
  const Constant parts = parts_in(x.dtype(), half_pi);
  const Expr n = lang::apply(Op::Rint, {x * (2 / std::numbers::pi)});
  const Pair rest = pair(fma(n, -parts[0], x)) + exact_product(n, -parts[1]) + n * -parts[2];
  const lang::Exprs chosen =
      lang::if_value((x > 0x1p15) & is_finite(x),
                     [&] {
                       const Reduced large = reduce_large(x);
                       return lang::Exprs{large.quarters, large.rest.high, large.rest.low};
                     },
                     {cast(int32, n), rest.high, rest.low});
  return {chosen[0], {chosen[1], chosen[2]}};
}

/// Of the angle, after so many more quarter turns.
Pair sine(const Reduced& angle, int turned) {
  constexpr double reach = 0.63;
  const Pair r = angle.rest;
  const Pair square = r * r;
  const Expr z = square.high;
  const Expr odd_tail =
      power_series(z, reach, [](int k) { return -alternating(k) / factorial(2 * k + 3); });
  const Expr even_tail =
      power_series(z, reach, [](int k) { return alternating(k) / factorial(2 * k + 4); });
  const Pair odd = r + z * (r.high * odd_tail - r.low * 0.5);
  const Pair even = Pair{z * -0.5, square.low * -0.5} + z * z * even_tail + 1;
  const Expr quarters = angle.quarters + turned;
  const Pair value = select((quarters & 1) == 0, odd, even);
  return select((quarters & 2) == 0, value, -value);
}

Expr negated_if(Expr condition, Expr x) { return select(condition, -x, x); }

Expr other_side(Expr x) { return lang::apply(Op::Sqrt, {fma(-x, x, 1)}); }

}  // namespace

/// Payne and Hanek's way: only a few digits of 2 / pi bear on the product's place within a turn.
std::array<Expr, 3> fraction_of_turn(Expr x) {
  const FloatFormat format(x.type());
  const ir::Type word = format.unsigned_bits();
  const Expr bits = bitcast(word, x);
  const std::uint64_t leading_one = std::uint64_t{1} << format.fraction_bits;
  const Expr whole = (bits & (leading_one - 1)) | leading_one;
  const int to_position = 64 - 2 - format.bias - format.fraction_bits;
  const Expr field = cast({int32, word.lanes}, bits >> format.fraction_bits);
  const auto digits = digits_from(word, field + to_position, 2 * format.bias + to_position);

  const Expr carried = lang::apply(Op::MulHi, {whole, digits[2]});
  const Expr middle = whole * digits[1] + carried;
  const Expr top =
      whole * digits[0] + lang::apply(Op::MulHi, {whole, digits[1]}) + cast(word, middle < carried);
  return {top, middle, whole * digits[2]};
}

Expr sin(Expr x) { return negated_if(sign_bit(x), sine(reduce(abs(x)), 0).high); }

Expr cos(Expr x) { return sine(reduce(abs(x)), 1).high; }

Expr tan(Expr x) {
  const Reduced angle = reduce(abs(x));
  return negated_if(sign_bit(x), (sine(angle, 0) / sine(angle, 1)).high);
}

Expr asin(Expr x) { return atan2(x, other_side(x)); }

Expr acos(Expr x) { return atan2(other_side(x), x); }

Expr atan(Expr x) { return atan2(x, lang::constant(x.type(), 1)); }

Expr atan2(Expr y, Expr x) {
  constexpr double tan_of_sixteenth_turn = std::numbers::sqrt2 - 1;
  const Expr is_steep = abs(y) > abs(x);
  const Expr small = select(is_steep, abs(x), abs(y));
  const Expr large = select(is_steep, abs(y), abs(x));
  const Expr slope = select(small == large, cast(x.type(), large != 0), small / large);

  // The angle is measured from the nearest axis or diagonal.
  const Expr is_diagonal = slope > tan_of_sixteenth_turn;
  const Pair t = select(is_diagonal, exact_sum(slope, -1) / exact_sum(slope, 1), pair(slope));
  const Expr z = t.high * t.high;
  const Expr tail = power_series(z, tan_of_sixteenth_turn * tan_of_sixteenth_turn,
                                 [](int k) { return -alternating(k) / (2 * k + 3); });
  const Pair offset = t + t.high * z * tail;
  Expr quarters = cast(x.type(), is_diagonal) * 0.5;
  quarters = select(is_steep, 1 - quarters, quarters);
  quarters = select(sign_bit(x), 2 - quarters, quarters);
  const Pair angle = pair(quarters) * half_pi + select(is_steep != sign_bit(x), -offset, offset);
  return copysign(angle.high, y);
}

}  // namespace lanefuse::mathlib::soft
