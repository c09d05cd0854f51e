#pragma once

// Elementary functions in the kernel language, for devices on which a call costs too much. They
// have no branches, work on any number of lanes, and need a true `fma`.

#include "lang/expr.hpp"

namespace lanefuse::mathlib {

using Unary = lang::Expr (*)(lang::Expr);

/// Records `op` of a float32, within OpenCL's ULP limit for it; null if there is no such function.
Unary float32_function(ir::Op op);
Unary float64_function(ir::Op op);

}  // namespace lanefuse::mathlib
