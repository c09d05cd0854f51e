#include "mathlib/longs.hpp"

#include "lang/flow.hpp"
#include "mathlib/floats.hpp"
#include "support/fail.hpp"

namespace lanefuse::mathlib {

using namespace lang;
using ir::Op;

namespace {

Expr zero() { return constant(uint32, 0); }
Long widened(Expr word) { return {word, zero()}; }
/// All ones if the highest bit is set.
Expr sign_of(Expr word) { return cast(uint32, cast(int32, word) >> 31); }
Expr is_zero(Long a) { return (a.low | a.high) == 0; }

Long add(Long a, Long b) {
  const Expr low = a.low + b.low;
  return {low, a.high + b.high + cast(uint32, low < a.low)};
}

Long subtract(Long a, Long b) {
  return {a.low - b.low, a.high - b.high - cast(uint32, a.low < b.low)};
}

/// `sign` is all ones or zero.
Long negated_by(Expr sign, Long a) { return subtract({a.low ^ sign, a.high ^ sign}, {sign, sign}); }
Long magnitude(Long a) { return negated_by(sign_of(a.high), a); }

Long full_product(Expr a, Expr b) { return {a * b, apply(Op::MulHi, {a, b})}; }

Long multiply(Long a, Long b) {
  const Long lowest = full_product(a.low, b.low);
  return {lowest.low, lowest.high + a.low * b.high + a.high * b.low};
}

Long upper_product(bool is_signed, Long a, Long b) {
  const Long first = add(full_product(a.high, b.low), widened(full_product(a.low, b.low).high));
  const Long second = add(full_product(a.low, b.high), widened(first.low));
  const Long upper =
      add(add(full_product(a.high, b.high), widened(first.high)), widened(second.high));
  if (!is_signed) return upper;
  // Read as unsigned, a negative factor is 2^64 too large.
  const auto if_negative = [](Long x, Long y) {
    return Long{y.low & sign_of(x.high), y.high & sign_of(x.high)};
  };
  return subtract(subtract(upper, if_negative(a, b)), if_negative(b, a));
}

// A word's own shifts take the count modulo 32.
Long shift_left(Long a, Expr count) {
  const Expr low = a.low << (count & 31);
  const Expr high = (a.high << (count & 31)) | ((a.low >> 1) >> (~count & 31));
  return choose((count & 32) == 0, {low, high}, {zero(), low});
}

Long shift_right(bool is_signed, Long a, Expr count) {
  const DType word = is_signed ? int32 : uint32;
  const Expr high = cast(uint32, cast(word, a.high) >> cast(word, count & 31));
  const Expr low = (a.low >> (count & 31)) | ((a.high << 1) << (~count & 31));
  return choose((count & 32) == 0, {low, high}, {high, is_signed ? sign_of(a.high) : zero()});
}

Expr leading_zeros(Long a) {
  return select(a.high == 0, apply(Op::Clz, {a.low}) + 32, apply(Op::Clz, {a.high}));
}

class LongVar {
 public:
  explicit LongVar(Long initial) : low_(initial.low), high_(initial.high) {}

  [[nodiscard]] Long get() const { return {low_.get(), high_.get()}; }
  void set(Long value) const {
    low_.set(value.low);
    high_.set(value.high);
  }

 private:
  Var low_;
  Var high_;
};

/// A step for each bit that the quotient can have. `b` is not zero.
Long long_division(Op op, Long a, Long b) {
  const Expr lift = cast(int32, leading_zeros(b) - leading_zeros(a));
  const LongVar divisor(shift_left(b, cast(uint32, lift)));
  const LongVar rest(a);
  const LongVar quotient(widened(zero()));
  const Expr one = constant(uint32, 1);
  for_(0, lift + 1, 1, [&](Expr) {
    const Expr fits = compare(Op::Le, false, divisor.get(), rest.get());
    rest.set(choose(fits, subtract(rest.get(), divisor.get()), rest.get()));
    const Long doubled = shift_left(quotient.get(), one);
    quotient.set({doubled.low | cast(uint32, fits), doubled.high});
    divisor.set(shift_right(false, divisor.get(), one));
  });
  return (op == Op::Div ? quotient : rest).get();
}

Long divide(Op op, bool is_signed, Long a, Long b) {
  if (is_signed) {
    const Expr sign = sign_of(op == Op::Div ? a.high ^ b.high : a.high);
    return negated_by(sign, divide(op, false, magnitude(a), magnitude(b)));
  }
  const LongVar result(widened(zero()));
  if_(((a.high | b.high) == 0) | is_zero(b),
      [&] { result.set(widened(apply(op, {a.low, b.low}))); },
      [&] { result.set(long_division(op, a, b)); });
  return result.get();
}

/// Every step but the truncation is exact.
Long from_float(Expr x, bool is_signed) {
  const Expr size = is_signed ? abs(x) : select(x < 0, 0, x);
  const Expr high = cast(uint32, size * 0x1p-32);
  const Long whole = {cast(uint32, size - cast(float32, high) * 0x1p32), high};
  const Expr sign = is_signed ? sign_of(bitcast(uint32, x)) : zero();
  const Long limit = {~sign, is_signed ? sign ^ 0x7fffffff : ~sign};
  const Long number = choose(size < (is_signed ? 0x1p63 : 0x1p64), negated_by(sign, whole), limit);
  return choose(is_nan(x), widened(zero()), number);
}

/// The bits below the leading word count only by whether any is set, however the device rounds.
Expr to_float(Long a) {
  const Expr zeros = apply(Op::Clz, {a.high});
  const Long lifted = shift_left(a, zeros);
  const Expr leading = lifted.high | cast(uint32, lifted.low != 0);
  return cast(float32, leading) * power_of_two(float32, cast(int32, 32 - zeros));
}

}  // namespace

Long choose(Expr condition, Long if_true, Long if_false) {
  return {select(condition, if_true.low, if_false.low),
          select(condition, if_true.high, if_false.high)};
}

Expr compare(Op op, bool is_signed, Long a, Long b) {
  if (op == Op::Eq || op == Op::Ne) return apply(op, {(a.low ^ b.low) | (a.high ^ b.high), 0});
  const DType word = is_signed ? int32 : uint32;
  return select(a.high == b.high, apply(op, {a.low, b.low}),
                cast(word, a.high) < cast(word, b.high));
}

Long long_arithmetic(Op op, bool is_signed, Long a, Long b) {
  switch (op) {
    case Op::Add: return add(a, b);
    case Op::Sub: return subtract(a, b);
    case Op::Mul: return multiply(a, b);
    case Op::Div:
    case Op::Rem: return divide(op, is_signed, a, b);
    case Op::Neg: return subtract(widened(zero()), a);
    case Op::Abs: return is_signed ? magnitude(a) : a;
    case Op::Min: return choose(compare(Op::Lt, is_signed, a, b), a, b);
    case Op::Max: return choose(compare(Op::Lt, is_signed, a, b), b, a);
    case Op::MulHi: return upper_product(is_signed, a, b);
    case Op::Shl: return shift_left(a, b.low);
    case Op::Shr: return shift_right(is_signed, a, b.low);
    case Op::Popcount: return widened(apply(op, {a.low}) + apply(op, {a.high}));
    case Op::Clz: return widened(leading_zeros(a));
    case Op::Not: return {~a.low, ~a.high};
    case Op::And:
    case Op::Or:
    case Op::Xor: return {apply(op, {a.low, b.low}), apply(op, {a.high, b.high})};
    default: bug(fmt::format("{} of 64-bit integers", info(op).name));
  }
}

Long to_long(Expr value, bool is_signed) {
  if (value.type().is_float()) return from_float(value, is_signed);
  const Expr low = cast(uint32, value);
  return {low, value.type().is_signed() ? sign_of(low) : zero()};
}

Expr from_long(DType type, Long value, bool is_signed) {
  if (type == bool_) return !is_zero(value);
  if (type != float32) return cast(type, value.low);
  if (!is_signed) return to_float(value);
  const Expr size = to_float(magnitude(value));
  return select(cast(int32, value.high) < 0, -size, size);
}

}  // namespace lanefuse::mathlib
