#pragma once

#include <source_location>
#include <string>
#include <string_view>

#include <lanefuse/shape.hpp>

#include "support/fail.hpp"

namespace lanefuse::graph {

/// The user's call that is being served, which every message about it names.
struct Call {
  std::string_view operation;
  std::source_location caller;

  template <class Exception, class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    throw Exception(message(fmt::format(format, std::forward<Args>(args)...)));
  }

  [[nodiscard]] std::string message(std::string_view problem) const {
    if (caller.line() == 0) return fmt::format("{}: {}", operation, problem);
    return fmt::format("{}: {} (at {}:{})", operation, problem, caller.file_name(), caller.line());
  }
};

}  // namespace lanefuse::graph
