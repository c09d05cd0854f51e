#pragma once

// The chip's floats: rounded towards zero, without denormals or -0, and with NaN taken for Inf.

#include <bit>
#include <cfenv>

#include "devices/vc4/sim/lanes.hpp"

namespace lanefuse::vc4::sim {

inline constexpr Word infinity = 0x7f800000;

constexpr Word magnitude(Word x) { return x & ~sign_bit; }
constexpr bool counts_as_zero(Word x) { return (x & infinity) == 0; }
constexpr bool counts_as_infinite(Word x) { return (x & infinity) == infinity; }
constexpr Word flushed(Word x) { return x & mask_if(!counts_as_zero(x)); }
constexpr float as_float(Word bits) { return std::bit_cast<float>(bits); }
constexpr Word bits_of(float value) { return std::bit_cast<Word>(value); }

/// While it lives, the host rounds as the chip does. All arithmetic here needs one.
class RoundingTowardsZero {
 public:
  RoundingTowardsZero() {
    std::feholdexcept(&before_);
    std::fesetround(FE_TOWARDZERO);
  }
  RoundingTowardsZero(const RoundingTowardsZero&) = delete;
  RoundingTowardsZero& operator=(const RoundingTowardsZero&) = delete;
  ~RoundingTowardsZero() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_ = {};
};

/// The chip's float for `value`.
inline Word narrowed(double value) {
  constexpr double overflow = 0x1p128;
  if (value >= overflow) return infinity;
  if (value <= -overflow) return sign_bit | infinity;
  return flushed(bits_of(static_cast<float>(value)));
}

}  // namespace lanefuse::vc4::sim
