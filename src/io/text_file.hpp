#pragma once

#include <filesystem>
#include <string>

namespace lanefuse::io {

/// A whole text file without its byte-order mark, and as UTF-8 if that mark says UTF-16. Throws
/// IoError, with the cause alone.
std::string read_text(const std::filesystem::path& path);

}  // namespace lanefuse::io
