#include "devices/vc4/arithmetic/integers.hpp"

#include <bit>
#include <optional>

#include "devices/vc4/arithmetic/quotients.hpp"
#include "support/bit_types.hpp"

namespace lanefuse::vc4::arithmetic {

using namespace lang;
using ir::Op;

namespace {

constexpr std::uint64_t word_limit = std::uint64_t{1} << 32;
constexpr std::uint64_t factor_limit = 1 << 24;

struct Division {
  Expr quotient;
  Expr remainder;
};

bool may_be_negative(const Operand& x) {
  return x.value.type().is_signed() && x.most > ir::highest_bits(x.value.dtype());
}

/// As a u32.
Operand magnitude(const Operand& x) {
  const DType type = x.value.dtype();
  if (!may_be_negative(x)) return {as(uint32, x.value), x.most, x.is_constant};
  const std::int64_t most = ir::integer_value(type, x.is_constant ? x.most : ir::lowest_bits(type));
  const Expr bits = as(unsigned_of_size(itemsize(type)), abs(x.value));
  return {as(uint32, bits), static_cast<std::uint32_t>(-most), x.is_constant};
}

/// Of u32 whose product is no more than `most`.
Expr product_up_to(std::uint32_t most, Expr a, Expr b) {
  return most < factor_limit ? low_24_bits(a) * low_24_bits(b) : a * b;
}

/// For a divisor that is no power of two.
/// A factor such that a / divisor is (a + increment) * factor >> shift, for every a up to `most`.
/// It is 2^shift / divisor, rounded up without an increment and down with one.
std::optional<std::uint64_t> reciprocal(std::uint64_t divisor, std::uint64_t most, int shift,
                                        int increment) {
  const std::uint64_t power = std::uint64_t{1} << shift;
  const std::uint64_t factor = (increment == 0 ? power + divisor - 1 : power) / divisor;
  const std::uint64_t miss = increment == 0 ? factor * divisor - power : power - factor * divisor;
  const bool is_right = miss * (most + increment) < power + increment;
  return is_right ? std::optional(factor) : std::nullopt;
}

Expr quotient_by_constant(const Operand& a, std::uint32_t divisor) {
  if (divisor > a.most) return constant(a.value.type(), 0);
  if (std::has_single_bit(divisor)) return a.value >> std::countr_zero(divisor);
  for (const int increment : {0, 1}) {
    const std::uint64_t most = std::uint64_t{a.most} + increment;
    for (int shift = 1; shift < 32 && most < factor_limit; ++shift) {
      const std::optional<std::uint64_t> factor = reciprocal(divisor, a.most, shift, increment);
      if (!factor || *factor >= factor_limit || *factor * most >= word_limit) continue;
      return (a.value * *factor + *factor * increment) >> shift;
    }
  }
  // One of the two roundings is always right. Where it is the second, the two largest dividends
  // have the same quotient.
  const int shift = 31 + std::bit_width(divisor);
  if (const std::optional<std::uint64_t> factor = reciprocal(divisor, a.most, shift, 0)) {
    return apply(Op::MulHi, {a.value, *factor}) >> (shift - 32);
  }
  const std::uint64_t rounded_down = (std::uint64_t{1} << shift) / divisor;
  return apply(Op::MulHi, {min(a.value, word_limit - 2) + 1, rounded_down}) >> (shift - 32);
}

/// The half keeps the product of a dividend below 2^16 away from every whole number.
Expr short_quotient(const Operand& a, Expr b) {
  const Expr divisor = as(float32, as(int32, b));
  const Expr inverse = a.most < 0x200 ? estimate_inverse(divisor) : quick_inverse(divisor);
  return as(uint32, truncated((as(float32, as(int32, a.value)) + 0.5) * inverse));
}

/// A u32 to within a last place.
Expr roughly(Expr n) {
  const Expr wrapped = as(float32, as(int32, n));
  return select(as(int32, n) < 0, wrapped + 0x1p32, wrapped);
}

/// Two digits of a long division, neither of which is ever too large, and a last correction.
Division long_division(Expr a, Expr b) {
  const Expr divisor = roughly(b);
  const Expr estimate = estimate_inverse(divisor);
  const Expr inverse = estimate * ((2 - 0x1p-20) - divisor * estimate);
  const auto digit = [&](Expr x) { return low_24_bits(as(uint32, truncated(x * inverse))); };
  const Expr upper = digit(as(float32, as(int32, a >> 8)));
  // That digit is zero unless the divisor has at most 24 bits.
  const Expr middle = a - ((upper * low_24_bits(b)) << 8);
  const Expr lower = digit(roughly(middle));
  const Expr rest = middle - lower * b;
  const Expr quotient = (upper << 8) + lower;
  return {select(rest >= b, quotient + 1, quotient), select(rest >= b, rest - b, rest)};
}

Division divide_magnitudes(const Operand& a, const Operand& b) {
  const bool is_short = a.most <= 0xffff && b.most <= magnitude_mask;
  if (!b.is_constant && !is_short) return long_division(a.value, b.value);
  const Expr quotient =
      b.is_constant ? quotient_by_constant(a, b.most) : short_quotient(a, b.value);
  return {quotient, a.value - product_up_to(a.most, quotient, b.value)};
}

}  // namespace

Expr divide_integers(Op op, const Operand& a, const Operand& b) {
  const ir::Type type = a.value.type();
  if (b.most == 0) return constant(type, 0);
  const Division division = divide_magnitudes(magnitude(a), magnitude(b));
  Expr result = as(int32, op == Op::Div ? division.quotient : division.remainder);

  const auto sign = [](const Operand& x) {
    const Expr wide = as(int32, x.value);
    return may_be_negative(x) ? wide >> 31 : constant(wide.type(), 0);
  };
  const Expr negates = op == Op::Div ? sign(a) ^ sign(b) : sign(a);
  result = (result ^ negates) - negates;
  return cast(type, b.is_constant ? result : select(b.value == 0, 0, result));
}

}  // namespace lanefuse::vc4::arithmetic
