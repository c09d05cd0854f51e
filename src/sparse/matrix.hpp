#pragma once

#include <optional>

#include "sparse/pattern.hpp"

namespace lanefuse::sparse {

/// A pattern, and a lazy value for each of its entries.
struct Matrix {
  PatternRef pattern;
  Value values;
};

/// What the handle of a sparse array refers to. It is never an input and never evaluated, so its
/// own inputs may be read without a lock.
Value handle(Matrix matrix);
inline bool is_handle(const graph::Node& node) {
  const auto* format = node.as<graph::Expand>();
  return format != nullptr && format->is_sparse;
}
/// Empty unless `node` is a handle.
std::optional<Matrix> matrix_of(const graph::Node& node);

/// A dense array like any other, zeros included.
Value expand(Matrix matrix);

// The gradients of the rest use the pattern's own tables, where a gather's would take a histogram.

Matrix transpose(const Matrix& matrix);

/// From (rows, ...) or (columns, ...) to (entries, ...): what `table` has for each entry.
Value at_rows(const PatternRef& pattern, const Value& table);
Value at_columns(const PatternRef& pattern, const Value& table);

/// From (columns, ...) to (rows, ...): the matrix product along the first axis of `dense`, which
/// has the matrix's type.
Value multiply(const Matrix& matrix, const Value& dense);

}  // namespace lanefuse::sparse
