#pragma once

// What one cell of a table means.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lanefuse::io {

/// Empty, or a word such as NA that stands for no value.
bool is_missing(std::string_view cell);

/// The cell as `std::from_chars` expects numbers: with a decimal point, no plus sign and no marks
/// between thousands. Empty if those marks are out of place.
std::string plain_spelling(std::string_view cell, char decimal);

/// NaN for a missing value, 1 and 0 for true and false, and nothing for other text.
std::optional<double> parse_number(std::string_view cell, char decimal);

/// A short cut for up to 15 digits with a minus sign and a decimal mark at most. The digits and the
/// power of ten are then both exact as doubles, so their quotient is correctly rounded.
inline std::optional<double> parse_short_number(std::string_view cell, char decimal) {
  static constexpr std::array<double, 15> powers = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  const bool is_negative = cell.starts_with('-');
  cell.remove_prefix(is_negative ? 1 : 0);
  if (cell.size() > powers.size()) return std::nullopt;
  std::int64_t digits = 0;
  const char* at = cell.begin();
  const auto take_digits = [&] {
    const char* start = at;
    for (; at != cell.end() && *at >= '0' && *at <= '9'; ++at) digits = 10 * digits + (*at - '0');
    return at - start;
  };
  if (take_digits() == 0) return std::nullopt;
  if (at != cell.end() && *at == decimal) ++at;
  const double power = powers[take_digits()];
  if (at != cell.end()) return std::nullopt;
  return static_cast<double>(digits) / (is_negative ? -power : power);
}

}  // namespace lanefuse::io
