#pragma once

#include <string>
#include <string_view>

#include "backend/device.hpp"
#include "devices/vc4/binary.hpp"

namespace lanefuse::vc4 {

/// What the kernel cache keeps. The options are for compiling variants later.
struct Compiled {
  Binary binary;
  backend::CompileOptions options;
};

/// For this build alone to read back.
std::string serialise(const Compiled& compiled);
/// Throws CompileError if the bytes are cut short or too many.
Compiled deserialise(std::string_view bytes);

}  // namespace lanefuse::vc4
