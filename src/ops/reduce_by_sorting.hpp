#pragma once

#include "api/handles.hpp"

namespace lanefuse::ops {

/// The extents of the axes from `begin` up to `end`.
inline Shape part_of(const Shape& shape, int begin, int end) {
  return std::vector<std::int64_t>(shape.begin() + begin, shape.begin() + end);
}

/// Each key that is from 0 to below `limit`, and `limit` for any other, in the type of `limit`.
api::Value key_or_limit(api::Value keys, api::Value limit);

/// What `graph::histogram` gives, by sorting the inputs and scanning each run of equal keys. It
/// needs no atomics, repeats bit for bit, and takes time that follows the inputs alone.
api::Values reduce_by_sorting(const graph::Histogram& how, api::Values destinations,
                              api::Value keys, api::Values values);

}  // namespace lanefuse::ops
