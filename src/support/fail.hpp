#pragma once

#include <source_location>
#include <string_view>

#include <fmt/core.h>
#include <lanefuse/error.hpp>

namespace lanefuse {

template <class Exception, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Exception(fmt::format(format, std::forward<Args>(args)...));
}

/// Reports a broken invariant of Lanefuse's own as an InternalError.
[[noreturn]] void bug(std::string_view what,
                      std::source_location where = std::source_location::current());

inline void ensure(bool invariant, std::string_view what,
                   std::source_location where = std::source_location::current()) {
  if (!invariant) bug(what, where);
}

}  // namespace lanefuse
