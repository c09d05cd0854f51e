#pragma once

// Rearranging the lanes of short vectors.

#include <span>

#include "lang/expr.hpp"

namespace lanefuse::lang {

/// A scalar in each lane; a vector stays as it is.
Expr splat(Expr value, int lanes);
/// Drops lanes, or adds lanes that repeat the last.
Expr resize(Expr vector, int lanes);
/// The chosen lanes, in that order; one is a scalar.
Expr pick(Expr vector, std::span<const int> lanes);
/// `vector` with the chosen lanes taken from `values`. Lanes that it lacks are ignored.
Expr replace(Expr vector, std::span<const int> lanes, Expr values);
Expr concatenate(std::span<const Expr> parts);

std::vector<int> consecutive_lanes(int first, int count);

}  // namespace lanefuse::lang
