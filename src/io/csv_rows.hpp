#pragma once

// Which records of a CSV table are rows of values, and which of those were asked for.

#include "io/csv_table.hpp"

namespace lanefuse::io {

/// Passes over comments. Throws IoError for one that may be a row.
bool next_row(const Table& table, Records& rows, Record& record);

/// No more rows than this can follow. Nearly every table has just so many.
std::int64_t most_rows(const Table& table);

/// Row numbers from `first` up to `end`, by `step`.
struct RisingRows {
  std::int64_t first = 0;
  std::int64_t end = 0;
  std::int64_t step = 1;
};

/// The rows of a slice in the order of the file, which is counted only if a bound needs that.
RisingRows rising_rows(const Slice& slice, const Table& table);

/// A spreadsheet's totals would pass for one more row, if their label is in a column left out.
void refuse_totals(const Record& last);

/// Throws IoError, quoting the cell.
[[noreturn]] void fail_at(const Table& table, const Record& record, std::int64_t column,
                          std::string_view problem);

}  // namespace lanefuse::io
