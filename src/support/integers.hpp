#pragma once

#include <bit>
#include <cstdint>

namespace lanefuse {

/// For non-negative `value` and positive `divisor`.
constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// 1 for anything less.
constexpr int floor_power_of_two(std::int64_t value) {
  return value < 1
             ? 1
             : 1 << (std::bit_width(static_cast<std::uint64_t>(value < 1 << 30 ? value : 1 << 30)) -
                     1);
}

/// For a positive `value`; at most 2^30.
constexpr int ceil_power_of_two(std::int64_t value) { return floor_power_of_two(2 * value - 1); }

/// Rounds up to 1, 2, 3, 4, 6, 8, 12 and so on.
constexpr int size_class(std::int64_t value) {
  const int low = floor_power_of_two(value);
  return value == low ? low : value <= low + low / 2 ? low + low / 2 : 2 * low;
}

}  // namespace lanefuse
