#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/function.hpp"

namespace lanefuse::ir {

inline constexpr std::size_t max_text_bytes = std::size_t{64} << 20;

/// What a file of IR text holds.
struct Module {
  std::vector<Function> functions;
  /// They may be compiled with contraction and approximate maths.
  bool fast_math = false;
};

struct PrintOptions {
  /// Without locations, the text is the same wherever a kernel was written, as a cache key must be.
  bool locations = true;
};

/// A whole file of IR text, version line included. Values and labels are numbered in order of
/// appearance, so equal functions print equally.
std::string print(const Function& function, PrintOptions options = {});
std::string print(const Module& module);

/// The verified functions of a file. Throws CompileError with `file_name`, line and column.
Module parse_module(std::string_view text, std::string_view file_name);
inline std::vector<Function> parse(std::string_view text, std::string_view file_name = "<text>") {
  return parse_module(text, file_name).functions;
}

}  // namespace lanefuse::ir
