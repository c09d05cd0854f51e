#pragma once

// How `print` spells values, so that every device writes the same text.

#include <span>
#include <string>
#include <string_view>

#include "ir/type.hpp"
#include "support/function_ref.hpp"

namespace lanefuse::backend {

/// What a `print` writes. A {} is as C's %d and %g, "true" or "false", or a pointer in hexadecimal,
/// and a vector is written "(1, 2)".
std::string printed_text(std::string_view text, std::span<const ir::Type> operands,
                         FunctionRef<ir::Bits(std::size_t operand, int lane)> bits);

/// A format for C's printf that writes the same. It takes each lane as an argument: a bool as a
/// string, a float as a double, an integer as an int if it is for %c and otherwise in 64 bits.
/// `before_lane` is told of each in turn, and may add to the format.
std::string printf_format(
    std::string_view text, std::span<const ir::Type> operands,
    FunctionRef<void(std::string& format, ir::Type lane, char letter)> before_lane);

}  // namespace lanefuse::backend
