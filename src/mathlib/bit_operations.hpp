#pragma once

// Stand-ins that only move or count bits: on integers of any type, and on float32 and float64.

#include "lang/expr.hpp"

namespace lanefuse::mathlib::soft {

using lang::Expr;

Expr popcount(Expr n);
Expr clz(Expr n);
Expr mul_hi(Expr a, Expr b);

Expr without_sign(Expr x);
Expr with_sign(Expr magnitude, Expr sign);
Expr trunc(Expr x);
Expr floor(Expr x);
Expr ceil(Expr x);
Expr rint(Expr x);

}  // namespace lanefuse::mathlib::soft
