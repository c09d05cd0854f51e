#pragma once

#include <lanefuse/monoid.hpp>

#include "api/handles.hpp"

namespace lanefuse::ops {

/// The reducer that a monoid stands for, on data of the types of `parts`.
graph::ReducerRef reducer_for(const api::Call& call, const Monoid& monoid,
                              const api::Values& parts);

/// A float16 sum or product would overflow or stall, so it is kept in float32.
api::Value widened(api::Value x);
/// Sums or multiplies the widened elements.
api::Value accumulate(ir::Combine combine, api::Value x, graph::AxisSet axes);

}  // namespace lanefuse::ops
