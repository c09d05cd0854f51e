#pragma once

// Stand-ins for the error and gamma functions, on float32 and float64.

#include "lang/expr.hpp"

namespace lanefuse::mathlib::soft {

using lang::Expr;

Expr erf(Expr x);
Expr erfc(Expr x);
Expr tgamma(Expr x);
/// Where the result is below 1, its error is a few of the last places of 1. OpenCL sets no limit.
Expr lgamma(Expr x);

}  // namespace lanefuse::mathlib::soft
