#pragma once

// The elementary functions of f32. What those of one operand make of NaN is left to the caller.

#include "devices/vc4/arithmetic/chip.hpp"

namespace lanefuse::vc4::arithmetic {

/// ln(2), the first part being so short that its product with any exponent is exact.
inline constexpr double ln2_high = 0x1.62e4p-1;
inline constexpr double ln2_low = 0x1.7f7d1cf79abcap-20;

// exponentials.cpp

/// `factor` * e^`x`, for |x| up to 170.
Expr exp_times(Sum x, Term factor);
Expr exp(Expr x);
Expr exp2(Expr x);
Expr exp10(Expr x);
Expr expm1(Expr x);
Expr sinh(Expr x);
Expr cosh(Expr x);
Expr tanh(Expr x);

// logarithms.cpp

/// Of a positive, finite number, to about 28 digits. `high` has 12.
Sum precise_log(Expr x);
/// Of a `short_sum` whose `high` has 12 digits.
Sum product(Sum short_sum, Expr factor);
Expr log(Expr x);
Expr log2(Expr x);
Expr log10(Expr x);
Expr log1p(Expr x);
Expr asinh(Expr x);
Expr acosh(Expr x);
Expr atanh(Expr x);

// powers.cpp

Expr pow(Expr x, Expr y);
/// As good as the SFU.
Expr quick_pow(Expr x, Expr y);
Expr cbrt(Expr x);
Expr hypot(Expr x, Expr y);

// circular.cpp

/// `op` is Sin, Cos or Tan. A quick one loses digits as the angle grows beyond a few thousand.
Expr circular(ir::Op op, Expr x, bool is_quick);

// arcs.cpp

Expr asin(Expr x);
Expr acos(Expr x);
Expr atan(Expr x);
Expr atan2(Expr y, Expr x);

// special.cpp

Expr erf(Expr x);
Expr erfc(Expr x);
Expr tgamma(Expr x);
Expr lgamma(Expr x);

}  // namespace lanefuse::vc4::arithmetic
