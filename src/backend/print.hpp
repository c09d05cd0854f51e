#pragma once

// How `print` spells values, so that every device writes the same text.

#include <span>
#include <string>
#include <string_view>

#include "ir/type.hpp"
#include "support/function_ref.hpp"

namespace lanefuse::backend {

/// As C's %d and %g; "true" or "false"; a pointer in hexadecimal.
std::string spell_lane(ir::Type type, ir::Bits bits);

/// `text` with each {} replaced by what `spell_lane` gives for the next operand and its lanes. A
/// vector is written "(1, 2)".
std::string expand_print(std::string_view text, std::span<const ir::Type> operands,
                         FunctionRef<std::string(std::size_t operand, int lane)> spell_lane);

}  // namespace lanefuse::backend
