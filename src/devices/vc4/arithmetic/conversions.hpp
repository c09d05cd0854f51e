#pragma once

// Between f32 and whole numbers.

#include "devices/vc4/arithmetic/chip.hpp"

namespace lanefuse::vc4::arithmetic {

/// Towards zero, like the chip's conversion of an i32.
Expr unsigned_to_float(Expr n);
/// Truncates and saturates, NaN giving 0.
Expr float_to_integer(DType type, Expr x);
Expr rint(Expr x);

}  // namespace lanefuse::vc4::arithmetic
