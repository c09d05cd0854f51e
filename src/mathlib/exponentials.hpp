#pragma once

// Stand-ins for exponentials, logarithms and what follows from them, on float32 and float64.

#include "mathlib/pairs.hpp"

namespace lanefuse::mathlib::soft {

/// `factor` * e^`x`, for a factor within a few powers of two of 1 or below it. `x` may be infinite.
Expr exp_times(Pair x, Term factor);
/// Of a positive, finite number. Its error is about a thousandth of the last place of `high`.
Pair log_of(Pair x);

Expr exp(Expr x);
Expr exp2(Expr x);
Expr exp10(Expr x);
Expr expm1(Expr x);
Expr log(Expr x);
Expr log2(Expr x);
Expr log10(Expr x);
Expr log1p(Expr x);

Expr pow(Expr x, Expr y);
Expr cbrt(Expr x);
Expr hypot(Expr x, Expr y);

Expr sinh(Expr x);
Expr cosh(Expr x);
Expr tanh(Expr x);
Expr asinh(Expr x);
Expr acosh(Expr x);
Expr atanh(Expr x);

}  // namespace lanefuse::mathlib::soft
