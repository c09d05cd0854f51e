#include "ir/scanner.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace lanefuse::ir {

Scanner::Scanner(std::string_view text, std::string_view file_name)
    : text_(text), file_name_(file_name), last_word_(text.substr(0, 0)) {
  skip_spaces();
}

bool Scanner::next_is_word() const {
  if (at_end()) return false;
  const char c = text_[at_];
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '.' || c == '-' || c == '+';
}

void Scanner::skip_spaces() {
  while (next_is(' ') || next_is('\t') || next_is('\r')) ++at_;
  if (next_is(';')) at_ = std::min(text_.find('\n', at_), text_.size());
}

bool Scanner::accept(char c) {
  if (!next_is(c)) return false;
  ++at_;
  skip_spaces();
  return true;
}

void Scanner::expect(char c) {
  if (!accept(c)) expected(fmt::format("'{}'", c));
}

void Scanner::expect_word(std::string_view expected) {
  const std::string quoted = fmt::format("'{}'", expected);
  if (word(quoted) != expected) reject_word("stands where " + quoted + " is due");
}

void Scanner::skip_blank_lines() {
  while (accept('\n')) {
  }
}

void Scanner::end_line() {
  if (!at_end() && !next_is('\n')) expected("the end of the line");
  skip_blank_lines();
}

std::string_view Scanner::word(std::string_view what) {
  const std::size_t start = at_;
  while (next_is_word()) ++at_;
  if (at_ == start) expected(what);
  last_word_ = text_.substr(start, at_ - start);
  skip_spaces();
  return last_word_;
}

std::string Scanner::string() {
  if (!next_is('"')) expected("a string");
  const std::size_t start = at_++;
  std::string value;
  while (!accept('"')) {
    if (at_end() || next_is('\n')) error_at(start, "the string does not end on its line");
    const char c = text_[at_++];
    value += c == '\\' ? escape() : c;
  }
  return value;
}

char Scanner::escape() {
  const std::string_view rest = text_.substr(at_, 3);
  if (next_is('n') || next_is('"') || next_is('\\')) {
    ++at_;
    return rest[0] == 'n' ? '\n' : rest[0];
  }
  unsigned char byte = 0;
  const char* end = rest.data() + rest.size();
  if (rest.size() < 3 || rest[0] != 'x' || std::from_chars(&rest[1], end, byte, 16).ptr != end) {
    error_at(at_ - 1, R"(unknown escape; use \n, \", \\ or \xHH)");
  }
  at_ += 3;
  return static_cast<char>(byte);
}

void Scanner::error_at(std::size_t position, std::string_view message) const {
  const std::string_view before = text_.substr(0, position);
  const std::size_t line_start = before.rfind('\n') + 1;  // npos + 1 is 0
  fail<CompileError>("{}:{}:{}: error: {}", file_name_, std::ranges::count(before, '\n') + 1,
                     position - line_start + 1, message);
}

void Scanner::reject_word(std::string_view complaint) const {
  constexpr std::size_t longest_quote = 60;
  error_at(last_word_.data() - text_.data(),
           fmt::format("'{}' {}", last_word_.substr(0, longest_quote), complaint));
}

void Scanner::expected(std::string_view what) const {
  error_at(at_, fmt::format("expected {}{}", what, at_end() ? ", but the text ends" : ""));
}

}  // namespace lanefuse::ir
