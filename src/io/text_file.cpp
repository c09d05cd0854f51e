#include "io/text_file.hpp"

#include <algorithm>
#include <bit>

#include <iconv.h>

#include "io/gzip.hpp"
#include "io/input_file.hpp"
#include "io/signatures.hpp"

namespace lanefuse::io {

namespace {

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
  if (text.starts_with("\x1f\x8b")) text = gunzip(text, max_bytes);
  if (!text.starts_with('%')) refuse_by_signature(text);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    text = from_utf16(std::move(text));
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    fail<IoError>("line {} holds a zero byte, so it is not text; save it as text in UTF-8",
                  std::ranges::count(std::string_view(text).substr(0, zero), '\n') + 1);
  }
  return text;
}

bool is_utf8(std::string_view text) {
  int due = 0;
  for (const unsigned char byte : text) {
    const int ones = std::countl_one(byte);
    if (ones > 4 || (ones == 1) != (due > 0)) return false;
    due = ones == 1 ? due - 1 : std::max(ones - 1, 0);
  }
  return due == 0;
}

bool same_but_for_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

}  // namespace lanefuse::io
