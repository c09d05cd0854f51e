#pragma once

#include <lanefuse/monoid.hpp>

#include "api/handles.hpp"

namespace lanefuse::ops {

/// The reducer that a monoid stands for, on data of the types of `parts`.
graph::ReducerRef reducer_for(const api::Call& call, const Monoid& monoid,
                              const api::Values& parts);

/// Sums or multiplies. A float16 total would overflow or stall, so it is kept in float32.
api::Value accumulate(ir::Combine combine, api::Value x, graph::AxisSet axes);

}  // namespace lanefuse::ops
