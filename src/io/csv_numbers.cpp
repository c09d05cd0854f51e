#include "io/csv_numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "io/text_file.hpp"

namespace lanefuse::io {

namespace {

template <class Real>
std::optional<double> parse_whole_text(std::string_view text) {
  Real value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (stop != text.end()) return std::nullopt;
  // What is beyond the range of a double becomes 0 or infinity.
  if (std::is_same_v<Real, double> && error == std::errc::result_out_of_range)
    return parse_whole_text<long double>(text);
  if (error != std::errc()) return std::nullopt;
  return static_cast<double>(value);
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = {
      text.begin(), std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; })};
  text.remove_prefix(digits.size());
  return digits;
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

bool is_missing(std::string_view cell) {
  static constexpr std::array<std::string_view, 7> words = {"",     "na",   "n/a", "#n/a",
                                                            "<na>", "null", "none"};
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return same_but_for_case(cell, word); });
}

std::string plain_spelling(std::string_view cell, char decimal) {
  const std::string_view other_mark = decimal == '.' ? "," : ".";
  std::string plain;
  if (take(cell, "-") || take(cell, "\u2212")) {
    plain = "-";
  } else if (take(cell, "+") && cell.starts_with('-')) {
    return "";
  }
  const std::string_view first = take_digits(cell);
  plain += first;
  const bool can_lead_groups = !first.empty() && first.size() <= 3 && first.front() != '0';
  while (take(cell, other_mark) || take(cell, "\u00a0") || take(cell, "\u202f")) {
    const std::string_view group = take_digits(cell);
    if (!can_lead_groups || group.size() != 3) return "";
    plain += group;
  }
  if (take(cell, {&decimal, 1})) plain += '.';
  return plain += cell;
}

std::optional<double> parse_number(std::string_view cell, char decimal) {
  const std::string plain = plain_spelling(cell, decimal);
  if (const std::optional<double> value = parse_whole_text<double>(plain)) return value;
  if (is_missing(cell)) return std::numeric_limits<double>::quiet_NaN();
  if (same_but_for_case(cell, "true")) return 1;
  if (same_but_for_case(cell, "false")) return 0;
  return std::nullopt;
}

}  // namespace lanefuse::io
