#pragma once

// Which entries of a matrix are stored, in host memory, and the algorithms on that.

#include "sparse/building_blocks.hpp"

namespace lanefuse::sparse {

struct HostPattern {
  Shape shape;
  /// One for each row, and then the number of entries.
  Indices row_starts;
  /// They rise within a row.
  Indices columns;

  [[nodiscard]] std::span<const std::int64_t> row(std::int64_t number) const {
    return {columns.begin() + row_starts[number], columns.begin() + row_starts[number + 1]};
  }
  void end_row() { row_starts.push_back(std::ssize(columns)); }
};

/// Throws OutOfMemory if the tables that have an element for each row would not fit.
void require_room_for_rows(const graph::Call& call, std::int64_t rows, runtime::Context& context);

/// The pattern of a list of positions in any order.
struct Assembly {
  HostPattern pattern;
  /// The list's indices in row-major order, those of one position in the order given.
  Indices order;
  /// Where each entry's repeats begin in `order`, and then its length.
  Indices repeat_starts;
};
/// Every position must be within `shape`.
Assembly assemble(const Shape& shape, const Indices& rows, const Indices& columns);

Indices rows_of_entries(const Indices& row_starts);
/// For each row, the first column that is not stored; for a full row, the number of columns.
Indices first_gaps(const HostPattern& pattern);

enum class Merge : std::uint8_t { Union, Intersection };
HostPattern merge(Merge how, const HostPattern& a, const HostPattern& b);
/// For each entry of `wanted`, its number in `held`, or else the number of entries of `held`.
Indices locate(const HostPattern& wanted, const HostPattern& held);
/// Repeats a single row or column.
HostPattern broadcast(const HostPattern& pattern, const Shape& shape);

}  // namespace lanefuse::sparse
