#pragma once

// Records code that moves lanes among vectors.

#include "lang/expr.hpp"

namespace lanefuse::passes {

lang::Expr splat(lang::Expr scalar, int lanes);
/// 0, 1, 2 and so on.
lang::Expr lane_numbers(DType type, int lanes);
lang::Expr lane_at(lang::Expr vector, lang::Expr lane);
lang::Expr reduce_lanes(ir::Combine combine, lang::Expr vector);

/// Lane k is lane `from[k]` of `sources` laid end to end, or anything where that is negative. The
/// sources have one type, and `from` has an entry for each of its lanes.
lang::Expr pick(std::span<const lang::Expr> sources, const std::vector<int>& from);

/// Joins or cuts vectors of one type into vectors of `lanes`; both counts are powers of two.
lang::Exprs recut(lang::Exprs vectors, int lanes);

/// From n vectors that hold records of n fields one after another, to one vector for each field;
/// and back. n is a power of two.
lang::Exprs deinterleave(lang::Exprs records);
lang::Exprs interleave(lang::Exprs fields);

}  // namespace lanefuse::passes
