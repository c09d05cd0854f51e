#pragma once

// Sorting is stable in both directions: elements that compare equal, such as -0 and +0, keep their
// order. NaN always comes last.

#include <lanefuse/array.hpp>

namespace lanefuse {

struct SortOptions {
  Integer axis = -1;
  bool descending = false;
};

LANEFUSE_API Array sort(Input x, const SortOptions& options = {});
/// The positions along the axis from which `take_along_axis` would give `sort(x)`.
LANEFUSE_API Array argsort(Input x, const SortOptions& options = {});

}  // namespace lanefuse
