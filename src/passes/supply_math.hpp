#pragma once

#include "ir/function.hpp"
#include "support/function_ref.hpp"

namespace lanefuse::passes {

/// Replaces each operation that `is_missing`, on scalars or lane by lane on vectors, with its
/// stand-in from `mathlib`, and so on for what the stand-ins use. It adds no variables.
/// `is_missing` may be slow: it is asked once about each operation and element type that occurs and
/// has a stand-in, and about nothing else.
void supply_math(ir::Function& function, FunctionRef<bool(ir::Op, DType)> is_missing);

}  // namespace lanefuse::passes
