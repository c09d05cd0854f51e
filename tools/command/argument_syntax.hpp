#pragma once

// The words of `lanefuse run`, read without knowing the kernel. Errors are lf::InvalidArgument.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "commands.hpp"

namespace command {

struct InputFile {
  std::string path;
  /// What to convert an image to: 1, 3 or 4; or 0 to leave it.
  int channels = 0;
};

/// `in:`, `out:` or `inout:`.
struct BufferArgument {
  /// It gives the type and the shape, and the contents unless `is_zeroed`.
  std::optional<InputFile> model;
  bool is_zeroed = false;
  /// Without a model.
  lf::DType dtype = lf::uint8;
  lf::Shape shape;
  /// Where it is saved, if anywhere.
  std::string result;
};

/// Anything but a buffer is ready as it is.
using Argument = std::variant<lf::KernelArgument, BufferArgument>;

Argument parse_argument(std::string_view text);
/// `X[,Y[,Z]]`, or nothing.
lf::Extents parse_extents(std::string_view option, const std::string& word);

}  // namespace command
