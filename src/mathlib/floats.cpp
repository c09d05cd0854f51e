#include "mathlib/floats.hpp"

#include <cmath>

namespace lanefuse::mathlib {

using namespace lang;
using ir::Op;

Expr power_of_two(ir::Type type, Expr exponent) {
  const FloatFormat format(type);
  return bitcast(type, cast(format.bits, exponent + format.bias) << format.fraction_bits);
}

FloatFormat::FloatFormat(ir::Type type) : bits(int32, type.lanes), fraction_bits(23), bias(127) {
  if (type.element == float32) return;
  const bool is_half = type.element == float16;
  bits.element = is_half ? int16 : int64;
  fraction_bits = is_half ? 10 : 52;
  bias = is_half ? 15 : 1023;
}

ir::Type FloatFormat::unsigned_bits() const {
  return {bits.element == int16 ? uint16 : bits.element == int32 ? uint32 : uint64, bits.lanes};
}

double FloatFormat::smallest_normal() const { return std::ldexp(1.0, 1 - bias); }

Expr is_infinite(Expr x) { return abs(x) == HUGE_VAL; }

Expr is_finite(Expr x) { return abs(x) < HUGE_VAL; }

Expr is_normal(Expr x) {
  return is_finite(x) & (abs(x) >= FloatFormat(x.type()).smallest_normal());
}

Expr sign_bit(Expr x) { return bitcast(FloatFormat(x.type()).bits, x) < 0; }

Expr copysign(Term magnitude, Expr sign) { return apply(Op::Copysign, {magnitude, sign}); }

// These two test both operands, since a QPU orders NaN like a number.
Expr fmin(Expr a, Expr b) { return select(is_nan(a) | ((b < a) & !is_nan(b)), b, a); }

Expr fmax(Expr a, Expr b) { return select(is_nan(a) | ((a < b) & !is_nan(b)), b, a); }

Expr round(Expr x) {
  const Expr whole = apply(Op::Trunc, {x});
  return select(abs(x - whole) >= 0.5, whole + copysign(1, x), whole);
}

Expr nextafter(Expr from, Expr towards) {
  const ir::Type type = from.type();
  const Expr bits = bitcast(FloatFormat(type).bits, from);
  const Expr grows = (from < towards) == (from > 0);
  const Expr stepped = bitcast(type, select(grows, bits + 1, bits - 1));
  const Expr next = select(from == 0, copysign(from_bits(type, 1), towards), stepped);
  return select(is_nan(from) | is_nan(towards), from + towards,
                select(from == towards, towards, next));
}

Scaled frexp(Expr x) {
  const FloatFormat format(x.type());
  const int lift = format.fraction_bits + 1;
  const Expr is_tiny = abs(x) < format.smallest_normal();
  const Expr bits = bitcast(format.bits, select(is_tiny, x * std::ldexp(1.0, lift), x));
  const Expr field = (bits >> format.fraction_bits) & (2 * format.bias + 1);
  const Expr excess = field - (format.bias - 1);
  const Expr fraction = bitcast(x.type(), bits - (excess << format.fraction_bits));
  const Expr exponent = cast({int32, x.type().lanes}, select(is_tiny, excess - lift, excess));
  const Expr is_ordinary = is_finite(x) & (x != 0);
  return {select(is_ordinary, fraction, x), select(is_ordinary, exponent, 0)};
}

Expr ldexp(Expr x, Expr exponent) {
  const FloatFormat format(x.type());
  const Scaled parts = frexp(x);
  const Expr wanted = parts.exponent + min(max(exponent, -4 * format.bias), 4 * format.bias);
  const Expr total = min(max(wanted, -format.bias - format.fraction_bits - 3), format.bias + 2);
  // The first product is exact, so a denormal is rounded only once.
  const Expr half = total >> 1;
  return parts.fraction * power_of_two(x.type(), half) * power_of_two(x.type(), total - half);
}

Division remquo(Expr x, Expr y) {
  constexpr int kept_bits = 7;
  const Expr divisor = abs(y);
  // Long division of what is left; a multiple that overflows is rightly never subtracted.
  Expr rest = abs(x) % (divisor * (1 << kept_bits));
  Expr quotient = constant({int32, x.type().lanes}, 0);
  const auto subtract_if = [&](Expr condition, Expr multiple, int times) {
    rest = select(condition, rest - multiple, rest);
    quotient = select(condition, quotient + times, quotient);
  };
  for (int bit = kept_bits - 1; bit >= 0; --bit) {
    const Expr multiple = divisor * (1 << bit);
    subtract_if(rest >= multiple, multiple, 1 << bit);
  }
  const Expr to_next = divisor - rest;
  subtract_if((rest > to_next) | ((rest == to_next) & ((quotient & 1) != 0)), divisor, 1);
  quotient = quotient & ((1 << kept_bits) - 1);
  return {select(sign_bit(x), -rest, rest),
          select(sign_bit(x) != sign_bit(y), -quotient, quotient)};
}

}  // namespace lanefuse::mathlib
