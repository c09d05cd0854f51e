#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace lanefuse::io {

/// A whole text file, unpacked if gzip packed it, without its byte-order mark, and as UTF-8 if that
/// mark says UTF-16. Throws IoError, with the cause alone, as it does for over `max_bytes`.
std::string read_text(const std::filesystem::path& path, std::size_t max_bytes = SIZE_MAX);

bool is_utf8(std::string_view text);

/// `text` itself if it is UTF-8, and otherwise converted from an 8-bit encoding, named as for
/// iconv. A byte that cannot be converted becomes U+FFFD.
std::string as_utf8(std::string_view text, const char* encoding);

/// Compares ASCII letters without regard to case, whatever the locale.
bool same_but_for_case(std::string_view a, std::string_view b);

}  // namespace lanefuse::io
