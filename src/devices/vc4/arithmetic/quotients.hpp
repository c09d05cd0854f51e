#pragma once

// Quotients and square roots of f32, refined from the SFU's estimates.

#include "devices/vc4/arithmetic/chip.hpp"

namespace lanefuse::vc4::arithmetic {

/// These four are exact whenever a float can be.
Expr divide(Expr a, Expr b);
Expr divide_by_constant(Expr a, float b);
Expr square_root(Expr x);
Expr inverse_root(Expr x);

/// These three are a few last places off, and take the ends of the range for zero and infinity.
Expr quick_inverse(Expr x);
Expr quick_quotient(Term a, Expr b);
Expr quick_root(Expr x);

/// For zero, or a number far from the ends of the range. `high` has 12 digits.
Sum precise_root(Expr x);

}  // namespace lanefuse::vc4::arithmetic
