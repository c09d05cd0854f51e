#pragma once

// Replacements for the built-in operations that a device lacks or gets wrong.

#include "ir/function.hpp"

namespace lanefuse::mathlib {

bool has_stand_in(ir::Op op, DType type);

/// A function that takes the operands of `op`, as scalars of `type`, and gives its result. It may
/// have variables, and may use other operations that have stand-ins, but never in a circle.
ir::Function stand_in(ir::Op op, DType type);

}  // namespace lanefuse::mathlib
