#pragma once

#include "array/node.hpp"

namespace lanefuse::graph {

ReducerRef simple_reducer(ir::Combine combine, DType type);

enum class Extreme : std::uint8_t { Least, Greatest };
/// Over (value, index) pairs with any indices.
ReducerRef arg_reducer(Extreme extreme, DType value, DType index);
/// Cheaper, for indices that count the reduced positions from 0.
ReducerRef position_reducer(Extreme extreme, DType value, DType index);

/// From a user's operator, traced on the placeholders `a` and `b`. Throws unless `results` are
/// element-wise functions of those and of constants, with the same types.
ReducerRef traced_reducer(const Call& call, const Values& a, const Values& b, const Values& results,
                          std::vector<ir::Bits> neutral, bool known_commutative);

}  // namespace lanefuse::graph
