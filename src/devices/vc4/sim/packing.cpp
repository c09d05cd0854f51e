#include "devices/vc4/sim/packing.hpp"

#include <algorithm>
#include <optional>

#include "devices/vc4/sim/floats.hpp"

namespace lanefuse::vc4::sim {

namespace {

constexpr int to_all_bytes = 3;
constexpr int to_first_byte = 4;
constexpr int saturating = 8;
constexpr Word each_half = 0x10001;
constexpr Word each_byte = 0x1010101;
/// The difference of the exponents' biases.
constexpr Word rebias = 127 - 15;

Word from_half(Word half) {
  const Word exponent = half >> 10 & 31;
  const Word wide = exponent == 0 ? 0 : exponent == 31 ? 255 : exponent + rebias;
  return (half & 0x8000) << 16 | wide << 23 | (half & 0x3ff) << 13;
}

Word to_half(Word x) {
  const std::int32_t rounded = as_signed((magnitude(x) + 0x1000) >> 13) - as_signed(rebias << 10);
  if (rounded < 0x400) return 0;
  return (x >> 16 & 0x8000) | std::min(rounded, 0x7c00);
}

Word to_colour(Word x) {
  if ((x & sign_bit) != 0) return 0;
  if (x >= bits_of(1)) return 255;
  return (static_cast<Word>(510.0 * as_float(x)) + 1) / 2;
}

Word unpacked_integer(Word x, int mode) {
  if (mode < to_all_bytes) return static_cast<std::int16_t>(x >> 16 * (mode - 1));
  return mode == to_all_bytes ? (x >> 24) * each_byte : x >> 8 * (mode - to_first_byte) & 255;
}

/// What a sum or difference saturates to, if it has overflowed.
std::optional<Word> limit_passed(Word result, Packed kind, Word a, Word b) {
  if (kind == Packed::Sum && ((a ^ result) & (b ^ result) & sign_bit) != 0) {
    return as_signed(a) < 0 ? sign_bit : ~sign_bit;
  }
  // The chip takes the wrong end.
  if (kind == Packed::Difference && ((a ^ b) & (a ^ result) & sign_bit) != 0) {
    return as_signed(a) < 0 ? ~sign_bit : sign_bit;
  }
  return std::nullopt;
}

Word packed(Word x, int mode, Packed kind) {
  if (kind == Packed::Colour) return to_colour(x) * each_byte;
  const bool clamps = mode > saturating;
  if (mode % saturating >= to_all_bytes) {
    return (clamps ? std::clamp(as_signed(x), 0, 255) : x & 255) * each_byte;
  }
  if (kind == Packed::Float) return to_half(x) * each_half;
  return ((clamps ? std::clamp(as_signed(x), -32768, 32767) : x) & 0xffff) * each_half;
}

}  // namespace

void unpack(Vector& out, const Vector& in, int mode, bool to_floats) {
  const auto integers = [&](const Lanes& lanes) {
    return each_lane([&](int i) { return unpacked_integer(lanes[i], mode); });
  };
  const bool converts = to_floats && mode != to_all_bytes;
  out.bits = integers(in.bits);
  if (converts) {
    for (Word& lane : out.bits) {
      lane = mode < to_all_bytes ? from_half(lane) : narrowed(lane / 255.0);
    }
  }
  out.state = Vector::Defined;
  if (in.state == Vector::Defined) return;
  Lanes undefined = integers(in.undefined);
  if (converts) undefined = each_lane([&](int i) { return mask_if(undefined[i] != 0); });
  out.set_undefined(undefined, in.source);
}

void pack(Vector& result, int mode, Packed kind, const Lanes& a, const Lanes& b) {
  result.bits = each_lane([&](int i) {
    const Word wrapped = result.bits[i];
    const std::optional<Word> limit = limit_passed(wrapped, kind, a[i], b[i]);
    if (mode == saturating) return limit.value_or(wrapped);
    if (!limit) return packed(wrapped, mode, kind);
    // An overflow clamps in every mode. If the wrapped result is clamped too, both ends apply.
    const Word clamped = packed(wrapped, mode | saturating, kind);
    const Word at_limit = packed(*limit, mode | saturating, kind);
    const bool fits =
        mode % saturating < to_all_bytes ? wrapped + 0x8000 <= 0xffff : wrapped <= 255;
    return mode < saturating || fits ? at_limit : at_limit & clamped;
  });
  if (result.state == Vector::Defined) return;
  const bool only_moves = mode < saturating && kind != Packed::Float && kind != Packed::Colour;
  for (Word& lane : result.undefined) {
    lane = only_moves ? packed(lane, mode, kind) : mask_if(lane != 0);
  }
}

Word packed_bits(int mode) {
  const int place = mode % saturating;
  if (place == 0 || place == to_all_bytes) return all_bits;
  return place < to_all_bytes ? 0xffffU << 16 * (place - 1) : 0xffU << 8 * (place - to_first_byte);
}

}  // namespace lanefuse::vc4::sim
