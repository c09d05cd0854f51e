#pragma once

// Stand-ins for the circular functions, on float32 and float64 of any magnitude.

#include "lang/expr.hpp"

namespace lanefuse::mathlib::soft {

using lang::Expr;

Expr sin(Expr x);
Expr cos(Expr x);
Expr tan(Expr x);
Expr asin(Expr x);
Expr acos(Expr x);
Expr atan(Expr x);
Expr atan2(Expr y, Expr x);

}  // namespace lanefuse::mathlib::soft
