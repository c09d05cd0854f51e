#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "commands.hpp"

namespace command {

template <class... Parts>
[[noreturn]] void wrong_usage(fmt::format_string<Parts...> format, Parts&&... parts) {
  throw lf::InvalidArgument(fmt::format(format, std::forward<Parts>(parts)...));
}

/// Writes to standard error, as `FILE:LINE:COLUMN: error: ...` if `message` starts with a place.
void print_error(std::string_view message);

/// Prints what `work` throws, and gives the status for it.
Status reporting_errors(const std::function<Status()>& work);

std::string replace_all(std::string text, std::string_view from, std::string_view to);

}  // namespace command
