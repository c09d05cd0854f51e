#include "mathlib/bit_operations.hpp"

#include "mathlib/floats.hpp"
#include "support/bit_types.hpp"

namespace lanefuse::mathlib::soft {

namespace {

int width_of(Expr x) { return 8 * itemsize(x.dtype()); }

Expr unsigned_bits(Expr x) {
  return bitcast({unsigned_of_size(itemsize(x.dtype())), x.type().lanes}, x);
}

std::uint64_t sign_mask(Expr x) { return std::uint64_t{1} << (width_of(x) - 1); }

}  // namespace

Expr popcount(Expr n) {
  constexpr std::uint64_t ones = ~std::uint64_t{0};
  Expr counts = unsigned_bits(n);
  counts = counts - ((counts >> 1) & ones / 3);
  counts = (counts & ones / 5) + ((counts >> 2) & ones / 5);
  counts = (counts + (counts >> 4)) & ones / 17;
  return cast(n.type(), (counts * (ones / 255)) >> (width_of(n) - 8));
}

Expr clz(Expr n) {
  Expr smeared = unsigned_bits(n);
  for (int by = 1; by < width_of(n); by *= 2) smeared = smeared | (smeared >> by);
  return cast(n.type(), lang::apply(ir::Op::Popcount, {~smeared}));
}

Expr mul_hi(Expr a, Expr b) {
  const int half = width_of(a) / 2;
  const auto high = [&](Expr word) { return unsigned_bits(word) >> half; };
  const auto low = [&](Expr word) {
    return unsigned_bits(word) & ((std::uint64_t{1} << half) - 1);
  };
  const Expr first = high(a) * low(b) + high(low(a) * low(b));
  const Expr second = low(a) * high(b) + low(first);
  const Expr product = cast(a.type(), high(a) * high(b) + high(first) + high(second));
  if (!a.type().is_signed()) return product;
  // Read as unsigned, a negative factor is 2^width too large.
  return product - select(a < 0, b, 0) - select(b < 0, a, 0);
}

Expr without_sign(Expr x) { return bitcast(x.type(), unsigned_bits(x) & ~sign_mask(x)); }

Expr with_sign(Expr magnitude, Expr sign) {
  const std::uint64_t mask = sign_mask(sign);
  return bitcast(sign.type(), (unsigned_bits(magnitude) & ~mask) | (unsigned_bits(sign) & mask));
}

Expr trunc(Expr x) {
  const FloatFormat format(x.type());
  const Expr bits = bitcast(format.bits, x);
  const Expr exponent = ((bits >> format.fraction_bits) & (2 * format.bias + 1)) - format.bias;
  const Expr dropped =
      select(exponent < 0, width_of(x) - 1, max(format.fraction_bits - exponent, 0));
  return bitcast(x.type(), (bits >> dropped) << dropped);
}

Expr floor(Expr x) {
  const Expr whole = trunc(x);
  return select(x < whole, whole - 1, whole);
}

Expr ceil(Expr x) { return -floor(-x); }

Expr rint(Expr x) {
  const Expr whole = trunc(x);
  const Expr distance = without_sign(x - whole);
  const Expr is_odd = trunc(whole * 0.5) * 2 != whole;
  const Expr away = whole + with_sign(lang::constant(x.type(), 1), x);
  return select((distance > 0.5) | ((distance == 0.5) & is_odd), away, whole);
}

}  // namespace lanefuse::mathlib::soft
