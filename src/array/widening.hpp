#pragma once

#include "array/scalar_function.hpp"

namespace lanefuse::graph {

/// Whether the order in which the operator is applied can show in the last bits of a float.
bool rounds(const Reducer& reducer);

/// The same operator, with every float narrower than `least` held and computed as that. One that
/// looks at the bits of its floats stays as it is.
ReducerRef with_wider_floats(const ReducerRef& reducer, DType least);

}  // namespace lanefuse::graph
