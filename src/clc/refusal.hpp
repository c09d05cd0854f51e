#pragma once

#include "clc/limits.hpp"
#include "lang/expr.hpp"
#include "support/fail.hpp"

namespace lanefuse::clc {

template <class... Args>
[[noreturn]] void refuse_at(ir::Location where, fmt::format_string<Args...> format,
                            Args&&... args) {
  fail<CompileError>("{}:{}:{}: error: {}", where.file, where.line, where.column,
                     fmt::format(format, std::forward<Args>(args)...));
}

/// Refuses what is being translated.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  refuse_at(lang::builder().location(), format, std::forward<Args>(args)...);
}

[[noreturn]] inline void refuse_depth(ir::Location where) {
  refuse_at(where, "statements and expressions nest more than {} deep, which is the limit",
            max_depth);
}

}  // namespace lanefuse::clc
