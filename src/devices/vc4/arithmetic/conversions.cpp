#include "devices/vc4/arithmetic/conversions.hpp"

namespace lanefuse::vc4::arithmetic {

using namespace lang;

namespace {

Expr saturated(DType type, Expr x) {
  const Expr bits = bits_of(x);
  if (type == int32) return select(abs(x) < 0x1p31, truncated(x), (bits >> 31) ^ magnitude_mask);
  if (type == uint32) {
    const Expr large = select(x < 0x1p32, (bits << 8) | sign_mask, -1);
    return select(x < 0x1p31, truncated(max(x, 0)), large);
  }
  const auto limit = [&](ir::Bits of) { return ir::integer_value(type, of); };
  return truncated(min(max(x, limit(ir::lowest_bits(type))), limit(ir::highest_bits(type))));
}

}  // namespace

Expr unsigned_to_float(Expr n) {
  const Expr whole = as(int32, n);
  return select(whole < 0, as(float32, as(int32, n >> 1)) * 2, as(float32, whole));
}

Expr float_to_integer(DType type, Expr x) {
  return as(type, select(is_nan(x), 0, saturated(type, x)));
}

Expr rint(Expr x) {
  constexpr int bits_of_half = 0x3f000000;
  const Expr magnitude = abs(x);
  const Expr below = truncated(magnitude);
  const Expr fraction = magnitude - as(float32, below);
  const Expr nearest = select(bits_of(fraction) + (below & 1) > bits_of_half, below + 1, below);
  return select(magnitude < 0x1p23, flipped(as(float32, nearest), bits_of(x)), x);
}

}  // namespace lanefuse::vc4::arithmetic
