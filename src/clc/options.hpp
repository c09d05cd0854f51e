#pragma once

#include <string>
#include <vector>

#include "clc/translate.hpp"

namespace lanefuse::clc {

struct ClangOptions {
  /// For Clang's front end, without the file.
  std::vector<std::string> arguments;
  bool fast_math = false;
  bool flush_denormals = false;
};

/// Throws InvalidArgument for an option that is not OpenCL's.
ClangOptions clang_options(const Source& source);

}  // namespace lanefuse::clc
