#pragma once

#include <optional>

#include <lanefuse/dtype.hpp>

namespace lanefuse::graph {

/// A stable sort along the last axis. Its results are the keys if it gives them, and then where
/// each came from if that has a type.
struct Sort {
  bool descending = false;
  /// Fewer than the type has only if the keys are integers from 0 that need no more.
  int key_bits = 0;
  bool gives_keys = true;
  std::optional<DType> order_type;
};

}  // namespace lanefuse::graph
