#include "ir/print_text.hpp"

#include <algorithm>

namespace lanefuse::ir {

namespace {

constexpr std::string_view integer_letters = "diouxXc";
constexpr std::string_view float_letters = "fFeEgGaA";

bool is_among(std::string_view letters, char letter) {
  return letters.find(letter) != std::string_view::npos;
}

/// The length of the conversion that `text` starts with, or 0.
std::size_t conversion_length(std::string_view text) {
  if (!text.starts_with('%')) return 0;
  const std::size_t last = 1 + modifiers_length(text.substr(1));
  if (last == text.size()) return 0;
  return is_among(integer_letters, text[last]) || is_among(float_letters, text[last]) ? last + 1
                                                                                      : 0;
}

}  // namespace

std::size_t modifiers_length(std::string_view text) {
  std::size_t at = 0;
  const auto skip = [&](std::string_view letters, std::size_t most) {
    const std::size_t first = at;
    at = std::min({text.find_first_not_of(letters, at), at + most, text.size()});
    return at > first;
  };
  skip("-+ #0", 8);
  skip("0123456789", 4);
  if (skip(".", 1)) skip("0123456789", 4);
  return at;
}

PrintText::PrintText(std::string_view text) : rest(text) {
  for (std::size_t open = 0; (open = rest.find('{', open)) != std::string_view::npos;) {
    const std::string_view inside = rest.substr(open + 1);
    const std::size_t length = conversion_length(inside);
    if (!inside.substr(length).starts_with('}')) {
      ++open;
      continue;
    }
    holes.push_back({rest.substr(0, open), inside.substr(0, length)});
    rest = inside.substr(length + 1);
    open = 0;
  }
}

bool can_fill(const Hole& hole, Type operand) {
  if (hole.conversion.empty()) return true;
  if (operand.is_vector()) return false;
  return is_among(float_letters, hole.conversion.back()) ? operand.is_float() : operand.is_int();
}

}  // namespace lanefuse::ir
