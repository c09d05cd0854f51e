#include "io/text_file.hpp"

#include <algorithm>

#include <iconv.h>

#include "io/formats.hpp"

namespace lanefuse::io {

namespace {

std::string read_bytes(const std::filesystem::path& path, std::size_t max_bytes) {
  constexpr std::size_t piece = 1 << 16;
  const auto require_within_limit = [&](std::uintmax_t size) {
    if (size > max_bytes) fail<IoError>("it is larger than the limit of {} MiB", max_bytes >> 20);
  };
  std::ifstream in = open_for_reading(path);
  std::string bytes;
  std::error_code not_a_file;
  const std::uintmax_t size = std::filesystem::file_size(path, not_a_file);
  if (!not_a_file) {
    require_within_limit(size);
    bytes.reserve(size + piece);
  }
  while (in) {
    const std::size_t filled = bytes.size();
    bytes.resize(filled + piece);
    in.read(bytes.data() + filled, piece);
    bytes.resize(filled + in.gcount());
    require_within_limit(bytes.size());
  }
  if (in.bad()) fail<IoError>("reading it failed");
  return bytes;
}

std::string from_utf16(std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    fail<IoError>("this system cannot convert UTF-16; save the file as UTF-8");
  }
  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  if (unread > 0) fail<IoError>("line {} is not valid UTF-16", std::ranges::count(text, '\n') + 1);
  return text;
}

}  // namespace

std::string read_text(const std::filesystem::path& path, std::size_t max_bytes) {
  std::string text = read_bytes(path, max_bytes);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    text = from_utf16(std::move(text));
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    fail<IoError>("line {} holds a zero byte, so it is not text; save it as text in UTF-8",
                  std::ranges::count(std::string_view(text).substr(0, zero), '\n') + 1);
  }
  return text;
}

bool same_but_for_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

}  // namespace lanefuse::io
