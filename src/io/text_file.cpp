#include "io/text_file.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include <iconv.h>

#include "io/gzip.hpp"
#include "io/input_file.hpp"
#include "io/signatures.hpp"

namespace lanefuse::io {

namespace {

/// Takes from `bytes` as much as can be converted. Empty if this system lacks the encoding.
std::optional<std::string> take_as_utf8(std::string_view& bytes, const char* encoding,
                                        std::size_t most_bytes) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text(most_bytes, '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  bytes.remove_prefix(bytes.size() - unread);
  return text;
}

std::string from_utf16(std::string_view bytes) {
  std::optional<std::string> text = take_as_utf8(bytes, "UTF-16", bytes.size() / 2 * 3);
  if (!text) fail<IoError>("this system cannot convert UTF-16; save the file as UTF-8");
  if (!bytes.empty()) {
    fail<IoError>("line {} is not valid UTF-16", std::ranges::count(*text, '\n') + 1);
  }
  return std::move(*text);
}

}  // namespace

std::string read_text(const std::filesystem::path& path, std::size_t max_bytes) {
  std::string text = read_bytes(path, max_bytes);
  if (text.starts_with("\x1f\x8b")) text = gunzip(text, max_bytes);
  if (!text.starts_with('%')) refuse_by_signature(text);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) text = from_utf16(text);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    fail<IoError>("line {} holds a zero byte, so it is not text; save it as text in UTF-8",
                  std::ranges::count(std::string_view(text).substr(0, zero), '\n') + 1);
  }
  return text;
}

bool is_utf8(std::string_view text) {
  int due = 0;
  unsigned previous = 0;
  for (const unsigned char byte : text) {
    const int ones = std::countl_one(byte);
    if (byte == 0xc0 || byte == 0xc1 || byte > 0xf4 || (ones == 1) != (due > 0)) return false;
    // Needlessly long forms, surrogates, and what lies beyond Unicode.
    if (previous == (byte < 0xa0 ? 0xe0 : 0xed) || previous == (byte < 0x90 ? 0xf0 : 0xf4))
      return false;
    due = ones == 1 ? due - 1 : std::max(ones - 1, 0);
    previous = byte;
  }
  return due == 0;
}

std::string as_utf8(std::string_view text, const char* encoding) {
  if (is_utf8(text)) return std::string(text);
  std::string result;
  for (const char byte : text) {
    std::string_view unread(&byte, 1);
    const bool is_ascii = (byte & 0x80) == 0;
    const std::string converted =
        is_ascii ? std::string(unread) : take_as_utf8(unread, encoding, 3).value_or("");
    result += converted.empty() ? "\ufffd" : converted;
  }
  return result;
}

bool same_but_for_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

}  // namespace lanefuse::io
