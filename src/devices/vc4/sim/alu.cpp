#include "devices/vc4/sim/alu.hpp"

#include <algorithm>
#include <cstring>

#include "devices/vc4/sim/floats.hpp"

namespace lanefuse::vc4::sim {

namespace {

using Scalar = Word (*)(Word a, Word b);
using Test = bool (*)(Word a, Word b);

template <Scalar Function>
void in_lanes(Lanes& __restrict out, const Lanes& a, const Lanes& b) {
  for (int i = 0; i < lane_count; ++i) out[i] = Function(a[i], b[i]);
}

template <Test Holds>
void where(Lanes& __restrict out, const Lanes& a, const Lanes& b) {
  for (int i = 0; i < lane_count; ++i) out[i] = mask_if(Holds(a[i], b[i]));
}

template <int (*Function)(int a, int b)>
void in_bytes(Lanes& __restrict out, const Lanes& a, const Lanes& b) {
  auto* to = reinterpret_cast<std::uint8_t*>(out.data());
  const auto* x = reinterpret_cast<const std::uint8_t*>(a.data());
  const auto* y = reinterpret_cast<const std::uint8_t*>(b.data());
  for (std::size_t i = 0; i < sizeof out; ++i) to[i] = Function(x[i], y[i]);
}

/// Not every host can shift each lane by a count of its own, and few programs do.
template <Scalar Shift>
void shift(Lanes& __restrict out, const Lanes& a, const Lanes& b) {
  const Word count = b[0];
  if (any_bits(each_lane([&](int i) { return b[i] ^ count; })) != 0)
    return in_lanes<Shift>(out, a, b);
  for (int i = 0; i < lane_count; ++i) out[i] = Shift(a[i], count);
}

/// The host's own arithmetic is the chip's, unless a result reaches the largest float.
template <float (*Quick)(float a, float b), Scalar Exact>
void in_floats(Lanes& __restrict out, const Lanes& a, const Lanes& b) {
  Word is_large = 0;
  for (int i = 0; i < lane_count; ++i) {
    out[i] = flushed(bits_of(Quick(as_float(flushed(a[i])), as_float(flushed(b[i])))));
    is_large |= mask_if(as_signed(magnitude(out[i])) >= as_signed(infinity - 1));
  }
  if (is_large != 0) in_lanes<Exact>(out, a, b);
}

double widened(Word x) { return as_float(flushed(x)); }

float host_add(float a, float b) { return a + b; }
float host_sub(float a, float b) { return a - b; }
float host_mul(float a, float b) { return a * b; }

Word fadd(Word a, Word b) {
  if (counts_as_infinite(b)) return (b & sign_bit) | infinity;
  if (counts_as_infinite(a)) return (a & sign_bit) | infinity;
  return narrowed(widened(a) + widened(b));
}
Word fsub(Word a, Word b) { return fadd(a, b ^ sign_bit); }
Word fmul(Word a, Word b) {
  if (counts_as_zero(a) || counts_as_zero(b)) return 0;
  if (counts_as_infinite(a) || counts_as_infinite(b)) return ((a ^ b) & sign_bit) | infinity;
  return narrowed(widened(a) * widened(b));
}

bool abs_is_greater(Word a, Word b) { return as_signed(magnitude(a)) > as_signed(magnitude(b)); }
bool float_is_greater(Word a, Word b) {
  const Word kept = ~(mask_if(counts_as_zero(a | b)) & sign_bit);
  const auto rank = [&](Word x) {
    return as_signed((x & kept) ^ static_cast<Word>(as_signed(x & kept) >> 31) >> 1);
  };
  return rank(a) > rank(b);
}
Word fmin(Word a, Word b) { return blend(mask_if(float_is_greater(a, b)), b, a); }
Word fmax(Word a, Word b) { return blend(mask_if(float_is_greater(a, b)), a, b); }
Word fminabs(Word a, Word b) { return magnitude(abs_is_greater(a, b) ? b : a); }
Word fmaxabs(Word a, Word b) { return magnitude(abs_is_greater(a, b) ? a : b); }

Word ftoi(Word a, Word /*b*/) {
  constexpr Word limit = bits_of(0x1p31F);
  const Word fits =
      mask_if(as_signed(magnitude(a)) < as_signed(limit)) | mask_if(a == (sign_bit | limit));
  return static_cast<std::int32_t>(as_float(a & fits));
}
Word itof(Word a, Word /*b*/) { return bits_of(static_cast<float>(as_signed(a))); }

template <LaneFunction Result>
void where_positive(Lanes& out, const Lanes& a, const Lanes& b) {
  Result(out, a, b);
  for (Word& lane : out) lane = mask_if(as_signed(lane) > 0);
}

template <LaneFunction Result>
constexpr Operation float_arithmetic = {Result, where_positive<Result>};

Word add(Word a, Word b) { return a + b; }
Word sub(Word a, Word b) { return a - b; }
Word shr(Word a, Word b) { return a >> b % 32; }
Word asr(Word a, Word b) { return as_signed(a) >> b % 32; }
Word ror(Word a, Word b) { return a >> b % 32 | a << -b % 32; }
Word shl(Word a, Word b) { return a << b % 32; }
Word min(Word a, Word b) { return std::min(as_signed(a), as_signed(b)); }
Word max(Word a, Word b) { return std::max(as_signed(a), as_signed(b)); }
Word both(Word a, Word b) { return a & b; }
Word either(Word a, Word b) { return a | b; }
Word differ(Word a, Word b) { return a ^ b; }
Word invert(Word a, Word /*b*/) { return ~a; }
Word clz(Word a, Word /*b*/) { return std::countl_zero(a); }

constexpr Word low_24 = 0xffffff;
Word mul24(Word a, Word b) { return (a & low_24) * (b & low_24); }

bool add_carries(Word a, Word b) { return a + b < a; }
bool sub_borrows(Word a, Word b) { return a < b; }
bool is_greater(Word a, Word b) { return as_signed(a) > as_signed(b); }
bool shifts_one_out_right(Word a, Word b) { return b % 32 != 0 && (shr(a, b - 1) & 1) != 0; }
bool shifts_one_out_left(Word a, Word b) { return b % 32 != 0 && (shl(a, b - 1) & sign_bit) != 0; }
bool mul24_carries(Word a, Word b) { return std::uint64_t{a & low_24} * (b & low_24) > all_bits; }

int byte_sum(int a, int b) { return std::min(a + b, 255); }
int byte_difference(int a, int b) { return std::max(a - b, 0); }
int byte_product(int a, int b) { return (a * b + 127) / 255; }
int byte_min(int a, int b) { return std::min(a, b); }
int byte_max(int a, int b) { return std::max(a, b); }

}  // namespace

Operation operation(AddOp op) {
  switch (op) {
    case AddOp::FAdd: return float_arithmetic<in_floats<host_add, fadd>>;
    case AddOp::FSub: return float_arithmetic<in_floats<host_sub, fsub>>;
    case AddOp::FMin: return {in_lanes<fmin>, where<float_is_greater>};
    case AddOp::FMax: return {in_lanes<fmax>, where<float_is_greater>};
    case AddOp::FMinAbs: return {in_lanes<fminabs>, where<abs_is_greater>};
    case AddOp::FMaxAbs: return {in_lanes<fmaxabs>, where<abs_is_greater>};
    case AddOp::FloatToInt: return {in_lanes<ftoi>};
    case AddOp::IntToFloat: return float_arithmetic<in_lanes<itof>>;
    case AddOp::Add: return {in_lanes<add>, where<add_carries>};
    case AddOp::Sub: return {in_lanes<sub>, where<sub_borrows>};
    case AddOp::Shr: return {shift<shr>, where<shifts_one_out_right>};
    case AddOp::Asr: return {shift<asr>, where<shifts_one_out_right>};
    case AddOp::Ror: return {shift<ror>};
    case AddOp::Shl: return {shift<shl>, where<shifts_one_out_left>};
    case AddOp::Min: return {in_lanes<min>, where<is_greater>};
    case AddOp::Max: return {in_lanes<max>, where<is_greater>};
    case AddOp::And: return {in_lanes<both>};
    case AddOp::Or: return {in_lanes<either>};
    case AddOp::Xor: return {in_lanes<differ>};
    case AddOp::Not: return {in_lanes<invert>};
    case AddOp::Clz: return {in_lanes<clz>};
    case AddOp::V8Adds: return operation(MulOp::V8Adds);
    case AddOp::V8Subs: return operation(MulOp::V8Subs);
    default: return {};
  }
}

Operation operation(MulOp op) {
  switch (op) {
    case MulOp::FMul: return {in_floats<host_mul, fmul>};
    case MulOp::Mul24: return {in_lanes<mul24>, where<mul24_carries>};
    case MulOp::V8Muld: return {in_bytes<byte_product>};
    case MulOp::V8Min: return {in_bytes<byte_min>};
    case MulOp::V8Max: return {in_bytes<byte_max>};
    case MulOp::V8Adds: return {in_bytes<byte_sum>};
    case MulOp::V8Subs: return {in_bytes<byte_difference>};
    default: return {};
  }
}

Lanes rotated(const Lanes& lanes, int by, bool within_quads) {
  if (within_quads) return each_lane([&](int i) { return lanes[(i & ~3) | ((i - by) & 3)]; });
  const std::array<Lanes, 2> twice = {lanes, lanes};
  Lanes result;
  const std::size_t skipped = static_cast<std::size_t>(lane_count - by) * word_bytes;
  std::memcpy(&result, reinterpret_cast<const std::byte*>(&twice) + skipped, sizeof result);
  return result;
}

}  // namespace lanefuse::vc4::sim
