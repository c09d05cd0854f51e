#pragma once

// Finds the table in a CSV file: its delimiter, its width and its header. Where the file can
// be read in two ways, it throws IoError and names the option that decides.

#include <lanefuse/io.hpp>

#include "io/csv_records.hpp"

namespace lanefuse::io {

struct Table {
  /// At the first row of values.
  Records rows;
  /// Without columns at the right that have neither a name nor values.
  std::size_t width = 0;
  /// Empty without a header.
  std::vector<std::string> names;
  /// Its first column is mostly text.
  bool starts_with_labels = false;

  /// It has a cell for each column, and nothing beyond them.
  [[nodiscard]] bool fits(const Record& record) const;
};

/// `text` is UTF-8, and must outlive the result.
Table find_table(std::string_view text, const LoadOptions& options);

}  // namespace lanefuse::io
