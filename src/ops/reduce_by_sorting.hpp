#pragma once

#include "api/handles.hpp"

namespace lanefuse::ops {

/// What `graph::histogram` gives, by sorting the inputs and scanning each run of equal keys. It
/// needs no atomics, repeats bit for bit, and takes time that follows the inputs alone.
api::Values reduce_by_sorting(const graph::Histogram& how, api::Values destinations,
                              api::Value keys, api::Values values);

}  // namespace lanefuse::ops
