#pragma once

// OpenCL's functions that C lacks, within its ULP limits and with its special cases. They take
// float32 or float64, or vectors of them; each `n` is int32.

#include "lang/expr.hpp"

namespace lanefuse::mathlib {

using lang::Expr;

/// Of pi times `x`.
struct Circle {
  Expr sine;
  Expr cosine;
};
Circle sincospi(Expr x);

Expr pown(Expr x, Expr n);
Expr powr(Expr x, Expr y);
Expr rootn(Expr x, Expr n);
/// The sign of the gamma function as an int32, and 0 at its poles.
Expr gamma_sign(Expr x);

}  // namespace lanefuse::mathlib
