#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/function.hpp"

namespace lanefuse::ir {

struct PrintOptions {
  /// Without locations, the text is the same wherever a kernel was written, as a cache key must be.
  bool locations = true;
};

/// A whole file of IR text, version line included. Values and labels are numbered in order of
/// appearance, so equal functions print equally.
std::string print(const Function& function, PrintOptions options = {});

/// The verified functions of a file. Throws CompileError with `file_name`, line and column.
std::vector<Function> parse(std::string_view text, std::string_view file_name = "<text>");

}  // namespace lanefuse::ir
