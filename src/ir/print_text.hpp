#pragma once

// The text of a `print`, and the holes in it that its operands fill.

#include <string_view>
#include <vector>

#include "ir/type.hpp"

namespace lanefuse::ir {

struct Hole {
  /// The text since the last hole.
  std::string_view before;
  /// As "%08.3f"; empty for {}.
  std::string_view conversion;
};

struct PrintText {
  explicit PrintText(std::string_view text);

  std::vector<Hole> holes;
  /// What follows the last hole.
  std::string_view rest;
};

/// The length of the flags, width and precision that `text` starts with, as after a % in C. Each
/// number has at most four digits.
std::size_t modifiers_length(std::string_view text);

bool can_fill(const Hole& hole, Type operand);

}  // namespace lanefuse::ir
