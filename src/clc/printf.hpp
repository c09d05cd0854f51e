#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "clc/values.hpp"

namespace lanefuse::clc {

/// A value, or the characters of a string that is known at compile time.
using PrintfArgument = std::variant<Expr, std::string>;

/// Emits one `print`. Refuses a format that is malformed or does not suit the arguments.
void emit_printf(std::string_view format, std::span<const PrintfArgument> arguments);

}  // namespace lanefuse::clc
