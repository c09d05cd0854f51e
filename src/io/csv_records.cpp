#include "io/csv_records.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "support/interruption.hpp"

namespace lanefuse::io {

namespace {

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

using Word = std::uint64_t;

/// How many of a word's characters come before the first delimiter or control character.
std::size_t ordinary_prefix(const char* text, char delimiter) {
  static_assert(std::endian::native == std::endian::little);
  constexpr Word ones = 0x0101010101010101;
  const auto bytes_below = [](Word word, Word limit) {
    return (word - ones * limit) & ~word & ones * 0x80;
  };
  Word word = 0;
  std::memcpy(&word, text, sizeof word);
  const Word delimiters = ones * static_cast<unsigned char>(delimiter);
  return std::countr_zero(bytes_below(word, ' ') | bytes_below(word ^ delimiters, 1)) / 8;
}

/// Moves `at` to the next delimiter or control character, or as near to it as whole words reach.
inline std::size_t past_ordinary_words(std::string_view text, std::size_t at, char delimiter) {
  while (at + sizeof(Word) <= text.size()) {
    const std::size_t ordinary = ordinary_prefix(&text[at], delimiter);
    at += ordinary;
    if (ordinary < sizeof(Word)) break;
  }
  return at;
}

}  // namespace

bool Records::is_padding(char c) const { return c == ' ' || (c == '\t' && delimiter_ != '\t'); }

bool Records::ends_cell(char c) const {
  return c == delimiter_ || is_line_end(c) || (c == '\t' && delimiter_ == ' ');
}

void Records::skip_padding() {
  while (!rest_.empty() && is_padding(rest_.front())) rest_.remove_prefix(1);
}

void Records::end_line() {
  if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
  if (++line_ % 64 == 0) check_interruption();
}

void Records::skip_lines(std::int64_t count) {
  for (; count > 0 && !rest_.empty(); --count) {
    rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
    end_line();
  }
}

std::string_view Records::plain_cell() {
  // Where spaces delimit, the mark of a comment stays with its first word.
  const std::size_t mark = delimiter_ == ' ' && rest_.starts_with("# ") ? 2 : 0;
  std::size_t length = past_ordinary_words(rest_, mark, delimiter_);
  while (length < rest_.size() && !ends_cell(rest_[length])) ++length;
  std::string_view cell = rest_.substr(0, length);
  rest_.remove_prefix(cell.size());
  while (!cell.empty() && is_padding(cell.back())) cell.remove_suffix(1);
  return cell;
}

std::string_view Records::quoted_cell(Record& record) {
  std::size_t close = 1;
  std::int64_t breaks = 0;
  for (;; ++close) {
    close = past_ordinary_words(rest_, close, '"');
    if (close >= rest_.size()) {
      record.damage = "a quote is never closed";
      return plain_cell();
    }
    breaks += rest_[close] == '\n' ? 1 : 0;
    if (rest_[close] != '"') continue;
    if (!rest_.substr(close).starts_with("\"\"")) break;
    ++close;
  }
  std::string_view cell = rest_.substr(1, close - 1);
  line_ += breaks;
  rest_.remove_prefix(close + 1);
  const bool is_ended = rest_.empty() || ends_cell(rest_.front());
  if (!is_ended && !plain_cell().empty()) record.damage = "text follows a closing quote";
  while (cell.starts_with(' ')) cell.remove_prefix(1);
  while (cell.ends_with(' ')) cell.remove_suffix(1);
  return cell;
}

bool Records::next_integers(std::span<IntegerCell> cells) {
  constexpr int most_digits = 18;
  // With a line's end last, no scan can leave the text.
  if (rest_.empty() || !is_line_end(rest_.back()) || is_padding(rest_.front()) ||
      rest_.front() == '#')
    return false;
  const char delimiter = delimiter_;
  const char* at = rest_.data();
  for (IntegerCell& cell : cells) {
    const bool is_negative = *at == '-';
    const char* start = at += is_negative ? 1 : 0;
    if (cell.is_wanted) {
      std::uint64_t magnitude = 0;
      for (; *at >= '0' && *at <= '9'; ++at) magnitude = 10 * magnitude + (*at - '0');
      if (at == start || at - start > most_digits) return false;
      cell.value = static_cast<std::int64_t>(is_negative ? 0 - magnitude : magnitude);
    } else {
      while (!ends_cell(*at) && *at != '"') ++at;
      if (at == start && delimiter == ' ') return false;
    }
    if (&cell == &cells.back() ? !is_line_end(*at) : *at++ != delimiter) return false;
  }
  rest_.remove_prefix(at - rest_.data());
  end_line();
  return true;
}

bool Records::cut_line(Record& record) {
  record.line = line_;
  record.cells.clear();
  record.damage = {};
  skip_padding();
  record.is_comment = rest_.starts_with("# ");
  bool is_blank = true;
  bool is_quoted = false;
  for (bool more = true; more;) {
    skip_padding();
    is_quoted = rest_.starts_with('"');
    record.cells.push_back(is_quoted ? quoted_cell(record) : plain_cell());
    is_blank = is_blank && record.cells.back().empty();
    if (delimiter_ == ' ') skip_padding();
    more = !rest_.empty() && !is_line_end(rest_.front());
    if (more && delimiter_ != ' ') rest_.remove_prefix(1);
  }
  end_line();
  // A table of one column marks a missing value with a pair of quotes.
  return !is_blank || (is_quoted && record.cells.size() == 1);
}

bool Records::next(Record& record) {
  for (record.follows_blank = false; !rest_.empty(); record.follows_blank = true) {
    if (cut_line(record)) return true;
  }
  return false;
}

bool Records::values_follow() {
  constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();
  if (line_of_values_ < line_) {
    line_of_values_ = never;
    Records ahead = *this;
    for (Record record; line_of_values_ == never && ahead.next(record);) {
      if (!record.is_comment) line_of_values_ = record.line;
    }
  }
  return line_of_values_ != never;
}

bool Records::next_in_table(Record& record) {
  for (record.follows_blank = false; !rest_.empty(); record.follows_blank = true) {
    if (cut_line(record) || (record.cells.size() > 1 && values_follow())) return true;
  }
  return false;
}

void Records::skip_blank_lines() {
  Record record;
  for (Records ahead = *this; !rest_.empty() && !ahead.cut_line(record);) *this = ahead;
}

}  // namespace lanefuse::io
