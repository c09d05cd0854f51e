#include "io/csv_rows.hpp"

#include <algorithm>
#include <limits>

#include "io/csv_numbers.hpp"
#include "io/text_file.hpp"
#include "support/fail.hpp"

namespace lanefuse::io {

namespace {

/// A label such as `# of orders` would make a row pass for a comment.
void require_plain_comment(const Table& table, const Record& comment) {
  const auto is_number = [](std::string_view cell) {
    return !is_missing(cell) && (parse_number(cell, '.') || parse_number(cell, ','));
  };
  if (table.starts_with_labels && table.fits(comment) &&
      std::ranges::any_of(comment.cells, is_number)) {
    fail_at(table, comment, 0,
            "may start a comment or label a row; delete the line, or put the label in quotes");
  }
}

}  // namespace

bool next_row(const Table& table, Records& rows, Record& record) {
  while (rows.next_in_table(record)) {
    if (!record.is_comment) return true;
    require_plain_comment(table, record);
  }
  return false;
}

std::int64_t most_rows(const Table& table) {
  const std::string_view text = table.rows.rest();
  if (text.empty()) return 0;
  std::int64_t lines = 1;
  for (const char end : {'\n', '\r'}) {
    for (auto at = text.find(end); at < text.size() - 1; at = text.find(end, at + 1)) {
      lines += end == '\r' && text[at + 1] == '\n' ? 0 : 1;
    }
  }
  return std::min<std::int64_t>(lines, text.size() / table.width + 1);
}

RisingRows rising_rows(const Slice& slice, const Table& table) {
  Records rows = table.rows;
  std::int64_t count = std::numeric_limits<std::int64_t>::max();
  if (slice.step < 0 || slice.start.value_or(0) < 0 || slice.stop.value_or(0) < 0) {
    count = 0;
    for (Record record; next_row(table, rows, record);) ++count;
  }
  const auto bound = [&](std::optional<Integer> given, std::int64_t otherwise) {
    if (!given) return otherwise;
    const std::int64_t shift = slice.step < 0 ? 1 : 0;
    return std::clamp(*given + (*given < 0 ? count : 0), -shift, count - shift);
  };
  if (slice.step > 0) return {bound(slice.start, 0), bound(slice.stop, count), slice.step};
  const std::int64_t last = bound(slice.start, count - 1);
  const std::int64_t before = bound(slice.stop, -1);
  if (last <= before) return {};
  const std::int64_t step = -std::max<std::int64_t>(slice.step, -count);
  return {last - (last - before - 1) / step * step, last + 1, step};
}

void refuse_totals(const Record& last) {
  const auto label = std::ranges::find_if_not(last.cells, &std::string_view::empty);
  for (const std::string_view word : {"total", "totals", "total:", "grand total", "sum"}) {
    if (label == last.cells.end() || !same_but_for_case(*label, word)) continue;
    fail<IoError>(
        "line {}, the last, is labelled '{}'; set .rows to {{0, -1}} to leave it out, or to the "
        "number of rows to keep it",
        last.line, *label);
  }
}

void fail_at(const Table& table, const Record& record, std::int64_t column,
             std::string_view problem) {
  const std::string cell = as_utf8(record.cells[column], spreadsheet_encoding);
  // A character of several bytes is not cut in two.
  std::size_t shown = std::min<std::size_t>(cell.size(), 40);
  while (shown > 0 && shown < cell.size() && (cell[shown] & 0xc0) == 0x80) --shown;
  fail<IoError>("line {}, column {}{}: '{}{}' {}", record.line, column,
                table.names.empty() ? "" : fmt::format(" ('{}')", table.names[column]),
                cell.substr(0, shown), cell.size() > shown ? "..." : "", problem);
}

}  // namespace lanefuse::io
