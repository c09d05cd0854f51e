#pragma once

// OpenCL C 1.2 to IR, through Clang's typed AST.

#include <string>
#include <string_view>
#include <vector>

#include "ir/function.hpp"

namespace lanefuse::clc {

struct Source {
  std::string_view text;
  /// Names it in messages and locations. Quoted includes are also looked for beside it.
  std::string name;
  /// As for clBuildProgram, already cut into words: "-DN=4", "-I", "include", "-cl-mad-enable".
  std::vector<std::string> options;
  int address_bits = 8 * sizeof(void*);
  bool has_float64 = true;
};

struct Translation {
  /// Verified, in the order of the source.
  std::vector<ir::Function> kernels;
  /// As Clang prints them.
  std::string warnings;
  /// The options allow approximate maths.
  bool fast_math = false;
};

/// Throws CompileError with Clang's diagnostics whole, with FILE:LINE:COLUMN for what is refused,
/// or to say that this build has no Clang. Throws InvalidArgument for an option that it does not
/// know.
Translation translate(const Source& source);

}  // namespace lanefuse::clc
