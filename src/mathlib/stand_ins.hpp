#pragma once

// Replacements for the built-in operations that a device lacks or gets wrong.

#include "ir/function.hpp"

namespace lanefuse::mathlib {

/// There is one for every operation whose rule is Float, for `div`, `rem` and `abs` of floats, and
/// for `popcount`, `clz` and `mul_hi`. Those for float16 and float32 use no 64-bit type.
bool has_stand_in(ir::Op op, DType type);

/// A function that takes the operands of `op`, as scalars of `type`, and gives its result. It may
/// have variables, and may use other operations that have stand-ins, but never in a circle.
ir::Function stand_in(ir::Op op, DType type);

}  // namespace lanefuse::mathlib
