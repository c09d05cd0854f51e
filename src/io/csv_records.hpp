#pragma once

// Cuts delimited text into records and cells.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lanefuse::io {

struct Record {
  /// Where it starts, counted from 1.
  std::int64_t line = 0;
  /// Without surrounding spaces and quotes. A doubled quote within is still doubled.
  std::vector<std::string_view> cells;
  /// A line with no values came just before it.
  bool follows_blank = false;
  /// It starts with "# ", outside quotes.
  bool is_comment = false;
  /// Why its quotes make no sense; empty if they do.
  std::string_view damage;
};

struct IntegerCell {
  bool is_wanted = false;
  std::int64_t value = 0;
};

/// A position in the text, which must outlive it. Lines end in LF, CRLF or CR.
class Records {
 public:
  Records(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] char delimiter() const { return delimiter_; }

  void skip_lines(std::int64_t count);
  /// Passes over lines that hold only delimiters and spaces. False at the end.
  bool next(Record& record);
  /// As `next`, but a line of only delimiters is a record of empty cells if values follow it.
  bool next_in_table(Record& record);
  /// Moves to the line that `next` would read.
  void skip_blank_lines();

  /// A short cut for a line of `cells.size()` cells without quotes, where each wanted one is just
  /// digits after an optional minus sign. For any other line, or in text whose last line has no
  /// end, it returns false and does not move.
  bool next_integers(std::span<IntegerCell> cells);

 private:
  [[nodiscard]] bool is_padding(char c) const;
  [[nodiscard]] bool ends_cell(char c) const;
  void skip_padding();
  void end_line();
  std::string_view plain_cell();
  std::string_view quoted_cell(Record& record);
  /// False if the line holds no value.
  bool cut_line(Record& record);
  bool values_follow();

  std::string_view rest_;
  char delimiter_;
  std::int64_t line_ = 1;
  /// What the last look ahead found, so that a run of empty rows needs only one.
  std::int64_t line_of_values_ = 0;
};

}  // namespace lanefuse::io
