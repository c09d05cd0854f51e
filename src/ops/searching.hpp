#pragma once

// Binary search, as a chain of gathers that fuses with whatever makes the keys.

#include "ops/elementwise.hpp"

namespace lanefuse::ops {

/// Converts both to a type in which they compare as in NumPy, and which has `<` on every device.
void make_comparable(const Call& call, Value& a, Value& b);

/// The elements of `line`, which has one axis, at positions that are all in range.
Value elements_at(const Value& line, const Value& positions);

/// For each key, the last position of `line` whose element `precedes` it, or else 0. Those that
/// precede a key come first, and `line` is not empty. `name` must determine `precedes`.
Value bisect(std::string_view name, const Value& line, const Value& keys,
             Expr (*precedes)(Expr element, Expr key));

}  // namespace lanefuse::ops
