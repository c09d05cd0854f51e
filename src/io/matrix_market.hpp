#pragma once

// The Matrix Market exchange format, as text and numbers on the host.

#include <string_view>
#include <variant>

#include "sparse/building_blocks.hpp"

namespace lanefuse::io {

/// A file's entries in its own order, counted from 0, with those that symmetry implies.
struct MarketEntries {
  Shape shape;
  /// Its format is `coordinate`, not `array`.
  bool is_sparse = false;
  sparse::Indices rows;
  sparse::Indices columns;
  std::variant<std::vector<double>, std::vector<std::int64_t>, std::vector<std::uint64_t>> values;
};

/// Throws IoError with `name` and the line.
MarketEntries parse_matrix_market(std::string_view name, std::string_view text);

}  // namespace lanefuse::io
