#pragma once

// Sorting is stable in both directions: elements that compare equal, such as -0 and +0, keep their
// order. NaN always comes last.

#include <optional>

#include <lanefuse/array.hpp>

namespace lanefuse {

/// For `sort` and `argsort`.
struct SortOptions {
  Integer axis = -1;
  bool descending = false;
};

/// Puts each line along an axis in order.
LANEFUSE_API Array sort(Input x, const SortOptions& options = {});
/// The positions along the axis from which `take_along_axis` would give `sort(x)`.
LANEFUSE_API Array argsort(Input x, const SortOptions& options = {});

/// Whether a key goes before the elements that equal it, or after them.
enum class Side : std::uint8_t { Left, Right };

/// For `searchsorted`.
struct SearchOptions {
  Side side = Side::Left;
  /// The positions that sort the array, if it is not sorted itself.
  std::optional<Array> sorter = {};
};

/// Where each key would be inserted to keep `sorted`, which has one axis and rises, in order.
LANEFUSE_API Array searchsorted(Input sorted, Operand keys, const SearchOptions& options = {});

}  // namespace lanefuse
