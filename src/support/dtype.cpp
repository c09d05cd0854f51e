#include <array>
#include <cmath>
#include <limits>
#include <ostream>

#include <lanefuse/dtype.hpp>

namespace lanefuse {

namespace {

constexpr int half_mantissa_bits = 10;
constexpr int half_min_exponent = -14;
constexpr std::uint16_t half_sign = 0x8000;
constexpr std::uint16_t half_infinity = 0x7c00;
constexpr std::uint16_t half_nan = 0x7e00;

std::uint16_t half_magnitude(double magnitude) {
  if (std::isnan(magnitude)) return half_nan;
  if (magnitude >= 65520.0) return half_infinity;
  const int exponent = magnitude < 0x1p-14 ? half_min_exponent : std::ilogb(magnitude);
  // The leading 1 of `steps`, and any carry from rounding, adds into the exponent field.
  const auto steps =
      static_cast<int>(std::nearbyint(std::ldexp(magnitude, half_mantissa_bits - exponent)));
  return ((exponent - half_min_exponent) << half_mantissa_bits) + steps;
}

}  // namespace

Half::Half(double value)
    : bits(half_magnitude(std::fabs(value)) | (std::signbit(value) ? half_sign : 0)) {}

Half::operator float() const {
  const int field = (bits & half_infinity) >> half_mantissa_bits;
  const int mantissa = bits & ((1 << half_mantissa_bits) - 1);
  float magnitude = 0;
  if (field == 31) {
    magnitude = mantissa == 0 ? std::numeric_limits<float>::infinity()
                              : std::numeric_limits<float>::quiet_NaN();
  } else {
    const int steps = field == 0 ? mantissa : mantissa + (1 << half_mantissa_bits);
    const int exponent = field == 0 ? half_min_exponent : field - 1 + half_min_exponent;
    magnitude = std::ldexp(static_cast<float>(steps), exponent - half_mantissa_bits);
  }
  return (bits & half_sign) != 0 ? -magnitude : magnitude;
}

std::string_view to_string(DType type) {
  static constexpr std::array<std::string_view, 12> names = {
      "bool",   "int8",   "int16",  "int32",   "int64",   "uint8",
      "uint16", "uint32", "uint64", "float16", "float32", "float64"};
  return names.at(static_cast<std::size_t>(type));
}

std::ostream& operator<<(std::ostream& out, DType type) { return out << to_string(type); }

}  // namespace lanefuse
