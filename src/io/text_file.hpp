#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace lanefuse::io {

/// A whole text file without its byte-order mark, and as UTF-8 if that mark says UTF-16. Throws
/// IoError, with the cause alone. A file of over `max_bytes` is refused before it is read.
std::string read_text(const std::filesystem::path& path, std::size_t max_bytes = SIZE_MAX);

/// Compares ASCII letters without regard to case, whatever the locale.
bool same_but_for_case(std::string_view a, std::string_view b);

}  // namespace lanefuse::io
