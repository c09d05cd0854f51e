#include "mathlib/arithmetic.hpp"

#include <cmath>

#include "lang/flow.hpp"
#include "mathlib/floats.hpp"

namespace lanefuse::mathlib::soft {

using ir::Op;

namespace {

int word_bits(Expr word) { return 8 * itemsize(word.dtype()); }

Expr to_count(Expr word) { return cast({int32, word.type().lanes}, word); }

Expr leading_zeros(Expr word) { return to_count(lang::apply(Op::Clz, {word})); }

// The counts are int32, and below the width.
Expr left(Expr word, Expr count) { return word << cast(word.type(), count); }
Expr right(Expr word, Expr count) { return word >> cast(word.type(), count); }

/// Rounding needs to know of the bits that are dropped only whether any was set.
Expr with_sticky_bit(Expr word, Expr is_inexact) { return word | cast(word.type(), is_inexact); }

Expr is_ordinary(Expr x) { return is_finite(x) & (x != 0); }

/// The magnitude `whole` * 2^`exponent`; `whole` is unsigned and not zero.
struct Unpacked {
  Expr whole;
  Expr exponent;
};

/// `whole` has as many digits as a normal number, even for a denormal.
Unpacked unpack(Expr x) {
  const FloatFormat format(x.type());
  const Expr bits = bitcast(format.unsigned_bits(), abs(x));
  const Expr field = max(bits >> format.fraction_bits, 1);
  const Expr whole = bits - ((field - 1) << format.fraction_bits);
  const Expr lift = leading_zeros(whole) - (word_bits(x) - 1 - format.fraction_bits);
  return {left(whole, lift), to_count(field) - lift - (format.bias + format.fraction_bits)};
}

/// To the nearest float, ties to even. A sticky bit must lie at least two below the last place.
Expr rounded(ir::Type type, Expr is_negative, const Unpacked& value) {
  const FloatFormat format(type);
  const int width = word_bits(value.whole);
  const std::uint64_t top_bit = std::uint64_t{1} << (width - 1);
  const Expr zeros = leading_zeros(value.whole);
  const Expr field = value.exponent - zeros + (width - 1 + format.bias);
  const Expr aligned = left(value.whole, zeros);
  const Expr denormal_shift = min(max(1 - field, 0), width - 1);
  const Expr lowered = right(aligned, denormal_shift);
  const Expr digits = with_sticky_bit(lowered, left(lowered, denormal_shift) != aligned);

  const Expr kept = digits >> (width - 1 - format.fraction_bits);
  const Expr rounds_up = ((digits << (format.fraction_bits + 1)) | (kept & 1)) > top_bit;
  // The leading one, and any carry out of it, add to the field.
  const Expr bits = (cast(kept.type(), max(field - 1, 0)) << format.fraction_bits) + kept +
                    cast(kept.type(), rounds_up);
  const Expr magnitude = select(field > 2 * format.bias, HUGE_VAL, bitcast(type, bits));
  return select(is_negative, -magnitude, magnitude);
}

/// An integer of two words.
struct Wide {
  Expr high;
  Expr low;
};

Wide choose(Expr condition, Wide a, Wide b) {
  return {select(condition, a.high, b.high), select(condition, a.low, b.low)};
}

Wide negated_if(Expr condition, Wide a) {
  return choose(condition, {~a.high + cast(a.high.type(), a.low == 0), -a.low}, a);
}

Wide sum_of(Wide a, Wide b) {
  const Expr low = a.low + b.low;
  return {a.high + b.high + cast(low.type(), low < a.low), low};
}

/// Shifts right by any count, with a sticky bit.
Wide lowered_by(Wide a, Expr count) {
  const int width = word_bits(a.low);
  const Wide by_a_word = {lang::constant(a.low.type(), 0), with_sticky_bit(a.high, a.low != 0)};
  a = choose(count >= width, by_a_word, a);
  const Expr rest = min(count, 2 * width - 1) & (width - 1);
  const auto dropped = [&](Expr word) { return left(word << 1, width - 1 - rest); };
  return {right(a.high, rest),
          with_sticky_bit(dropped(a.high) | right(a.low, rest), dropped(a.low) != 0)};
}

/// The leading word's worth of `a` * 2^`exponent`, with a sticky bit.
Unpacked narrowed(Wide a, Expr exponent) {
  const Expr excess = word_bits(a.low) - leading_zeros(a.high);
  return {lowered_by(a, excess).low, exponent + excess};
}

/// Enough of Newton's steps to reach the type's precision from an error of a tenth.
int newton_steps(Expr x) { return x.dtype() == float32 ? 3 : 4; }

/// The significand, from 1 to 2.
Expr significand_of(ir::Type type, const Unpacked& value) {
  const FloatFormat format(type);
  return cast(type, cast(format.bits, value.whole)) * std::ldexp(1.0, -format.fraction_bits);
}

/// Mends an estimate that is a few units off. Its residual is small, so it is right although its
/// terms wrap; `per_unit` converts that to units. Gives the floor, followed by a sticky bit.
Expr settled(Expr estimate, Expr per_unit, FunctionRef<Expr(Expr)> residual_of) {
  const ir::Type signed_word = FloatFormat(per_unit.type()).bits;
  const auto residual = [&](Expr word) { return cast(signed_word, residual_of(word)); };
  const Expr first = cast(FloatFormat(per_unit.type()).unsigned_bits(), estimate);
  constexpr int keeps_it_positive = 256;
  const Expr miss = cast(per_unit.type(), residual(first)) * per_unit + (keeps_it_positive + 0.5);
  const Expr nearest = first + cast(first.type(), cast(int32, miss) - keeps_it_positive);
  const Expr left_over = residual(nearest);
  return with_sticky_bit((nearest - cast(first.type(), left_over < 0)) << 1, left_over != 0);
}

}  // namespace

Expr fused_multiply_add(Expr a, Expr b, Expr c) {
  const int width = word_bits(a);
  // Both terms stay below a quarter of the range, which leaves room for a carry and a sign.
  const int lift = width - 2 - FloatFormat(a.type()).fraction_bits;
  const Unpacked x = unpack(a);
  const Unpacked y = unpack(b);
  const Unpacked z = unpack(c);
  const Wide product = {lang::apply(Op::MulHi, {x.whole << lift, y.whole << lift}),
                        (x.whole << lift) * (y.whole << lift)};
  const Wide addend = {z.whole << (lift - 1), lang::constant(z.whole.type(), 0)};
  const Expr product_exponent = x.exponent + y.exponent - 2 * lift;
  const Expr addend_exponent = z.exponent - (lift - 1 + width);

  const Expr exponent = max(product_exponent, addend_exponent);
  const Wide sum = sum_of(
      negated_if(sign_bit(a) != sign_bit(b), lowered_by(product, exponent - product_exponent)),
      negated_if(sign_bit(c), lowered_by(addend, exponent - addend_exponent)));
  const Expr is_negative = (sum.high >> (width - 1)) != 0;
  const Expr usual =
      select((sum.high | sum.low) == 0, 0,
             rounded(a.type(), is_negative, narrowed(negated_if(is_negative, sum), exponent)));
  // An addend of zero unpacks to no digits at the lowest exponent, so it needs no case of its own.
  return select(is_ordinary(a) & is_ordinary(b), select(is_finite(c), usual, c), a * b + c);
}

Expr divide(Expr a, Expr b) {
  const int fraction_bits = FloatFormat(a.type()).fraction_bits;
  const int digits = fraction_bits + 2;
  const Unpacked x = unpack(a);
  const Unpacked y = unpack(b);
  const Expr divisor = significand_of(a.type(), y);
  Expr inverse = 24.0 / 17 - divisor * (8.0 / 17);
  for (int step = 0; step < newton_steps(a); ++step) {
    inverse = inverse + inverse * (1 - divisor * inverse);
  }
  const Expr quotient = settled(significand_of(a.type(), x) * inverse * std::ldexp(1.0, digits),
                                inverse * std::ldexp(1.0, -fraction_bits),
                                [&](Expr q) { return (x.whole << digits) - q * y.whole; });
  const Expr usual = rounded(a.type(), sign_bit(a) != sign_bit(b),
                             {quotient, x.exponent - y.exponent - (digits + 1)});
  // With a zero, an infinity or NaN on either side, only the divisor's class and sign count.
  const Expr class_of_inverse =
      select(b == 0, copysign(HUGE_VAL, b), select(is_infinite(b), copysign(0, b), b));
  return select(is_ordinary(a) & is_ordinary(b), usual, a * class_of_inverse);
}

Expr sqrt(Expr x) {
  const int fraction_bits = FloatFormat(x.type()).fraction_bits;
  const int digits = fraction_bits + 1;
  const Unpacked parts = unpack(x);
  const Expr exponent = parts.exponent + fraction_bits;
  const Expr odd = exponent & 1;
  const Expr square = significand_of(x.type(), parts) * cast(x.type(), odd + 1);
  Expr inverse_root = 1.066 - square * 0.152;
  for (int step = 0; step < newton_steps(x) + 1; ++step) {
    inverse_root = inverse_root + inverse_root * (0.5 - square * inverse_root * inverse_root * 0.5);
  }
  const Expr root = settled(square * inverse_root * std::ldexp(1.0, digits),
                            inverse_root * std::ldexp(1.0, -digits - 1),
                            [&](Expr r) { return left(parts.whole, odd + (digits + 1)) - r * r; });
  const Expr usual = rounded(x.type(), sign_bit(x), {root, (exponent >> 1) - (digits + 1)});
  return select(x < 0, NAN, select(is_ordinary(x), usual, x));
}

Expr fmod(Expr a, Expr b) {
  const Unpacked x = unpack(a);
  const Unpacked y = unpack(b);
  const Expr divides = is_ordinary(a) & is_ordinary(b) & (abs(a) >= abs(b));
  const auto reduced = [&](Expr rest) { return select(rest >= y.whole, rest - y.whole, rest); };
  const lang::Var rest(reduced(x.whole));
  lang::for_(0, select(divides, x.exponent - y.exponent, 0), 1,
             [&](Expr) { rest.set(reduced(rest.get() << 1)); });
  const Expr usual = select(rest.get() == 0, copysign(0, a),
                            rounded(a.type(), sign_bit(a), {rest.get(), y.exponent}));
  return select(divides, usual, select(abs(a) < abs(b), a, NAN));
}

}  // namespace lanefuse::mathlib::soft
