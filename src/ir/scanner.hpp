#pragma once

#include <charconv>
#include <string>
#include <string_view>

namespace lanefuse::ir {

/// Cuts IR text into words, strings and punctuation. It skips spaces and `;` comments, but never a
/// line's end, and stands at the start of the next token. Errors are CompileErrors with a position.
class Scanner {
 public:
  Scanner(std::string_view text, std::string_view file_name);

  [[nodiscard]] std::size_t position() const { return at_; }
  [[nodiscard]] bool at_end() const { return at_ == text_.size(); }
  [[nodiscard]] bool next_is(char c) const { return !at_end() && text_[at_] == c; }
  [[nodiscard]] bool next_is_word() const;

  bool accept(char c);
  void expect(char c);
  void expect_word(std::string_view expected);
  void skip_blank_lines();
  void end_line();

  /// A name or a number. `what` says in an error what was due.
  std::string_view word(std::string_view what);
  std::string string();

  /// `word`, the last one read, as a number; an integer may be hexadecimal.
  template <class T>
  [[nodiscard]] T to_number(std::string_view word) const {
    T value{};
    const char* begin = word.data();
    const char* end = begin + word.size();
    std::from_chars_result parsed{};
    if constexpr (std::is_integral_v<T>) {
      const bool hex = word.starts_with("0x");
      parsed = std::from_chars(begin + (hex ? 2 : 0), end, value, hex ? 16 : 10);
    } else {
      parsed = std::from_chars(begin, end, value);
    }
    if (parsed.ec != std::errc() || parsed.ptr != end)
      reject_word("is not a number that fits here");
    return value;
  }

  template <class T>
  T number() {
    return to_number<T>(word("a number"));
  }

  [[noreturn]] void error_at(std::size_t position, std::string_view message) const;
  /// Quotes the last word, followed by `complaint`.
  [[noreturn]] void reject_word(std::string_view complaint) const;

 private:
  void skip_spaces();
  char escape();
  [[noreturn]] void expected(std::string_view what) const;

  std::string_view text_;
  std::string_view file_name_;
  std::size_t at_ = 0;
  std::string_view last_word_;
};

}  // namespace lanefuse::ir
