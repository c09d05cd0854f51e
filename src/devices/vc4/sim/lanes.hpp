#pragma once

#include <array>
#include <cstdint>

#include "devices/vc4/isa/instruction.hpp"

namespace lanefuse::vc4::sim {

using Word = std::uint32_t;
using Lanes = std::array<Word, lane_count>;

inline constexpr int word_bytes = 4;
inline constexpr Word all_bits = ~Word{0};
inline constexpr Word sign_bit = Word{1} << 31;

/// Loops of this form are what compilers vectorise.
template <class F>
[[gnu::always_inline]] constexpr Lanes each_lane(const F& value_in) {
  Lanes result;
  for (int i = 0; i < lane_count; ++i) result[i] = value_in(i);
  return result;
}

constexpr Lanes splat(Word value) {
  return each_lane([&](int) { return value; });
}

/// The bits that are set in any lane.
constexpr Word any_bits(const Lanes& lanes) {
  Word bits = 0;
  for (const Word lane : lanes) bits |= lane;
  return bits;
}

constexpr Word mask_if(bool condition) { return condition ? all_bits : 0; }
constexpr Word blend(Word mask, Word if_set, Word if_clear) {
  return (if_set & mask) | (if_clear & ~mask);
}
constexpr std::int32_t as_signed(Word bits) { return static_cast<std::int32_t>(bits); }

/// The number of the instruction that an undefined value came from.
using Source = std::int32_t;
inline constexpr Source no_source = -1;

/// What a register holds, or what is on its way to one.
struct alignas(16) Vector {
  Lanes bits = {};
  /// The bits that nothing has decided. Kept up to date only while `state` is not `Defined`.
  Lanes undefined = {};

  enum State : std::uint8_t { Defined = 0, PartlyUndefined = 1, NeverWritten = 2 };
  State state = Defined;
  Source source = no_source;

  [[nodiscard]] const Lanes& undefined_bits() const {
    static constexpr Lanes none = {};
    return state == Defined ? none : undefined;
  }

  void set_undefined(const Lanes& which, Source from) {
    undefined = which;
    state = any_bits(which) != 0 ? PartlyUndefined : Defined;
    source = from;
  }

  /// Its own source if it is undefined and that is known.
  [[nodiscard]] Source source_or(Source other) const {
    return state != Defined && source != no_source ? source : other;
  }
};

}  // namespace lanefuse::vc4::sim
