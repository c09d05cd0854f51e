#pragma once

// NumPy's advanced indexing: arrays of integers or of bools, mixed with subscripts.

#include <concepts>
#include <utility>
#include <variant>
#include <vector>

#include <lanefuse/array.hpp>

namespace lanefuse {

/// One item of an index: a Subscript, an array of positions along one axis, or a mask of bools over
/// as many axes as it has. A mask counts as the list of its true positions.
struct Index {
  template <std::convertible_to<Subscript> T>
  Index(T subscript) : item(Subscript(subscript)) {}
  Index(Array array) : item(std::move(array)) {}

  std::variant<Subscript, Array> item;
};

/// NumPy's `x[at]`. The arrays broadcast together, and their shape replaces the axes that they
/// index. It comes first instead if a slice, `newaxis` or `ellipsis` stands between two items that
/// are arrays or positions. An element of an array that is out of range selects 0.
///
/// A mask is evaluated to learn the result's shape, so it throws while `compile` traces.
LANEFUSE_API Array select_at(Input x, const std::vector<Index>& at);

/// `x` after NumPy's `x[at] = values`. The values broadcast and must promote to the type of `x`.
/// What is out of range is dropped, and of duplicates the last wins.
///
/// A mask is not evaluated if it is the only array and each of its elements gets the same values.
LANEFUSE_API Array update_at(Input x, const std::vector<Index>& at, Operand values);

}  // namespace lanefuse
