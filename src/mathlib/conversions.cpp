#include "mathlib/conversions.hpp"

#include <bit>
#include <cmath>

#include "mathlib/floats.hpp"
#include "support/bit_types.hpp"

namespace lanefuse::mathlib {

using namespace lang;
using ir::Op;

namespace {

/// Which way rounding went.
struct Miss {
  Expr too_high;
  Expr too_low;
};

Miss compare(Expr rounded, Expr exact) {
  const Expr back = cast(exact.type(), rounded);
  if (exact.type().is_float()) return {back > exact, back < exact};
  // Going back saturates, which hides a result that has left the integer's range.
  const double beyond = std::ldexp(1.0, std::bit_width(ir::highest_bits(exact.dtype())));
  return {(back > exact) | (rounded >= beyond),
          (is_finite(rounded) & (back < exact)) | (is_infinite(rounded) & (rounded < 0))};
}

Expr to_float(ir::Type type, Expr value, Rounding rounding) {
  const Expr nearest = cast(type, value);
  const bool widens = value.type().is_float() && itemsize(value.dtype()) <= itemsize(type.element);
  if (rounding == Rounding::NearestEven || widens) return nearest;
  const Miss miss = compare(nearest, value);
  const Expr is_negative = sign_bit(nearest);
  const Expr bits = bitcast(FloatFormat(type).bits, nearest);
  const Expr up = select(miss.too_low, select(is_negative, bits - 1, bits + 1), bits);
  const Expr down = select(miss.too_high, select(is_negative, bits + 1, bits - 1), bits);
  if (rounding == Rounding::TowardZero) return bitcast(type, select(is_negative, up, down));
  return bitcast(type, rounding == Rounding::Up ? up : down);
}

}  // namespace

Expr convert(ir::Type type, Expr value, Rounding rounding) {
  if (type.is_float()) return to_float(type, value, rounding);
  if (value.type().is_int() || rounding == Rounding::TowardZero) return cast(type, value);
  const Op op = rounding == Rounding::Up     ? Op::Ceil
                : rounding == Rounding::Down ? Op::Floor
                                             : Op::Rint;
  return cast(type, apply(op, {value}));
}

Expr nearest_float(Expr integer) {
  constexpr int digits = 24;
  const int lanes = integer.type().lanes;
  const int bytes = itemsize(integer.dtype());
  if (8 * bytes <= digits) return cast({float32, lanes}, integer);
  const Expr size = bitcast({unsigned_of_size(bytes), lanes}, abs(integer));
  const Expr dropped = 8 * bytes - digits - min(apply(Op::Clz, {size}), 8 * bytes - digits);
  const Expr kept = size >> dropped;
  const Expr twice_rest = (size - (kept << dropped)) * 2 + (kept & 1);
  const Expr rounded = kept + cast(kept.type(), twice_rest > constant(kept.type(), 1) << dropped);
  const Expr scale = power_of_two({float32, lanes}, cast({int32, lanes}, dropped));
  const Expr magnitude = cast({float32, lanes}, cast({int32, lanes}, rounded)) * scale;
  return select(integer < 0, -magnitude, magnitude);
}

Expr saturate(ir::Type type, Expr value) {
  const auto lowest = [](DType of) { return ir::integer_value(of, ir::lowest_bits(of)); };
  const ir::Bits highest = ir::highest_bits(type.element);
  if (lowest(type.element) > lowest(value.dtype())) value = max(value, lowest(type.element));
  if (highest < ir::highest_bits(value.dtype())) value = min(value, highest);
  return cast(type, value);
}

}  // namespace lanefuse::mathlib
