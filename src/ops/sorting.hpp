#pragma once

#include "api/handles.hpp"

namespace lanefuse::ops {

struct Sorted {
  api::Value keys;
  /// Where each came from: int32 if that is enough, else int64.
  api::Value order;
};

/// Sorts integers from 0 to `greatest` stably along their last axis, with passes for only the bits
/// that those have.
Sorted sort_keys(api::Value keys, std::int64_t greatest);

}  // namespace lanefuse::ops
