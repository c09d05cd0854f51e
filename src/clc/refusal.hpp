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

/// Refuses the kernel if it has too many instructions, or has taken too many `steps` to make.
inline void check_kernel_size(std::size_t steps = 0) {
  const ir::Function& kernel = lang::builder().function();
  if (steps <= max_kernel_size && kernel.value_count <= max_kernel_size) return;
  refuse(
      "with its calls and copies expanded, kernel '{}' has more than {} operations, which is the "
      "limit",
      kernel.name, max_kernel_size);
}

}  // namespace lanefuse::clc
