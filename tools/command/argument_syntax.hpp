#pragma once

// The words of `lanefuse run`, read without knowing the kernel. Errors are lf::InvalidArgument.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <lanefuse/io.hpp>

#include "commands.hpp"

namespace command {

/// `FILE`, or `FILE.npz:NAME`.
struct Place {
  std::string path;
  /// An array of an archive.
  std::string member = {};

  /// In lower case, and without the .gz that text may have after it.
  [[nodiscard]] std::string ending() const;
};

struct InputFile : Place {
  /// From words such as `:columns=x,y`.
  lf::LoadOptions options = {};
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
  Place result;
};

/// Anything but a buffer is ready as it is.
using Argument = std::variant<lf::KernelArgument, BufferArgument>;

Argument parse_argument(std::string_view text);
/// `X[,Y[,Z]]`, or nothing.
lf::Extents parse_extents(std::string_view option, const std::string& word);

}  // namespace command
