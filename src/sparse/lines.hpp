#pragma once

#include "array/reducers.hpp"
#include "sparse/matrix.hpp"

namespace lanefuse::sparse {

/// Reductions of a sparse matrix that count its zeros without visiting them. A line is what goes
/// into one result: a row, or the whole matrix. The arguments have a value for each entry.
class Lines {
 public:
  enum class Kind : std::uint8_t { Rows, Whole };

  /// The pattern has at least one row and one column.
  Lines(PatternRef pattern, Kind kind) : pattern_(std::move(pattern)), kind_(kind) {}

  [[nodiscard]] Value reduce(ir::Combine combine, Value entries) const;
  /// The position of the first extreme value in each line.
  [[nodiscard]] Value position(graph::Extreme extreme, Value entries) const;
  /// The sum of the squared distances of each line's elements from its `centre`.
  [[nodiscard]] Value squared_deviations(const Value& entries, const Value& centre) const;

 private:
  [[nodiscard]] Values reduce_stored(const graph::ReducerRef& reducer, Values entries) const;
  /// For each entry, the value of its line.
  [[nodiscard]] Value at_entries(const Value& lines) const;
  /// For each line: how many elements are not stored, and the position of the first of them.
  [[nodiscard]] Value gap_counts() const;
  [[nodiscard]] Value first_gaps(DType type) const;

  PatternRef pattern_;
  Kind kind_;
};

}  // namespace lanefuse::sparse
