#pragma once

// Finds the table in a CSV file: its delimiter, its width and its header. Where the file can
// be read in two ways, it throws IoError and names the option that decides.

#include <lanefuse/io.hpp>

#include "io/csv_records.hpp"

namespace lanefuse::io {

/// Assumed for a cell that is not UTF-8.
constexpr const char* spreadsheet_encoding = "WINDOWS-1252";

struct Table {
  /// At the first row of values.
  Records rows;
  /// Without columns at the right that have neither a name nor values.
  std::size_t width = 0;
  /// In UTF-8. Empty without a header.
  std::vector<std::string> names;
  /// Its first column is mostly text.
  bool starts_with_labels = false;

  /// It has a cell for each column, and nothing beyond them.
  [[nodiscard]] bool fits(const Record& record) const;
};

/// `text` must outlive the result.
Table find_table(std::string_view text, const LoadOptions& options);

}  // namespace lanefuse::io
