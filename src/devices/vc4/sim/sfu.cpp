#include "devices/vc4/sim/sfu.hpp"

#include <algorithm>
#include <cmath>

#include "devices/vc4/sim/floats.hpp"

namespace lanefuse::vc4::sim {

namespace {

/// Never 0, since the chip is inexact even at powers of two.
double error_for(Word x) {
  const Word hash = magnitude(x) * 0x9e3779b1;
  const double size = 0x1p-15 * (1 + (hash >> 23 & 255) / 128.0);
  return (hash & sign_bit) != 0 ? -size : size;
}

}  // namespace

Word sfu_estimate(std::uint8_t function, Word x) {
  x = flushed(x);
  const Word sign = x & sign_bit;
  const bool is_infinite = counts_as_infinite(x);
  const double size = as_float(magnitude(x));
  const double factor = 1 + error_for(x);
  switch (function) {
    case address::sfu_recip:
      if (x == 0 || is_infinite) return is_infinite ? 0 : infinity;
      return narrowed(factor / as_float(x));
    case address::sfu_rsqrt:
      if (x == 0 || is_infinite) return is_infinite ? 0 : infinity;
      return narrowed(factor / std::sqrt(size));
    case address::sfu_exp2:
      if (is_infinite) return sign != 0 ? 0 : infinity;
      return narrowed(factor * std::exp2(std::clamp<double>(as_float(x), -200, 200)));
    default:
      if (x == 0 || is_infinite) return is_infinite ? infinity : sign_bit | infinity;
      return narrowed(std::log2(size) + error_for(x));
  }
}

}  // namespace lanefuse::vc4::sim
