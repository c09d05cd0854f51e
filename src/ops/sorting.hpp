#pragma once

#include "api/handles.hpp"

namespace lanefuse::ops {

inline int bits_in(DType type) { return type == bool_ ? 1 : 8 * itemsize(type); }

struct Sorted {
  api::Value keys;
  /// Where each came from: int32 if that is enough, else int64.
  api::Value order;
};

/// Sorts integers from 0 to `greatest` stably along their last axis, with passes for only the bits
/// that those have.
Sorted sort_keys(api::Value keys, std::int64_t greatest);

}  // namespace lanefuse::ops
