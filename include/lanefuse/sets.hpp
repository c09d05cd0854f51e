#pragma once

// Arrays as sets, by sorting. Elements are the same where `==` says so: -0 is +0, and each NaN is
// on its own.

#include <lanefuse/array.hpp>

namespace lanefuse {

/// For `isin`.
struct IsinOptions {
  /// Asks instead whether each element is absent.
  bool invert = false;
};

/// Whether each of `elements` is among `members`, which may have any shape. It stays lazy.
LANEFUSE_API Array isin(Operand elements, Operand members, const IsinOptions& options = {});

/// Two members of UniqueAll.
struct UniqueCounts {
  Array values;
  Array counts;
};

/// Two others.
struct UniqueInverse {
  Array values;
  Array inverse_indices;
};

/// All that is known of the distinct elements of an array.
struct UniqueAll {
  /// The distinct elements, rising.
  Array values;
  /// Where each first occurs, in row-major order.
  Array indices;
  /// With the shape of the input: the place of each of its elements in `values`.
  Array inverse_indices;
  /// How often each occurs.
  Array counts;
};

/// These evaluate `x` to learn the result's shape, so they throw while `compile` traces.
LANEFUSE_API Array unique_values(Input x);
LANEFUSE_API UniqueCounts unique_counts(Input x);
LANEFUSE_API UniqueInverse unique_inverse(Input x);
LANEFUSE_API UniqueAll unique_all(Input x);

}  // namespace lanefuse
