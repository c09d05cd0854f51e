#pragma once

// Correctly rounded stand-ins for arithmetic on float32 and float64. Each works in integers as wide
// as its floats, and uses none of the others.

#include "lang/expr.hpp"

namespace lanefuse::mathlib::soft {

using lang::Expr;

Expr fused_multiply_add(Expr a, Expr b, Expr c);
Expr divide(Expr a, Expr b);
Expr sqrt(Expr x);
Expr fmod(Expr a, Expr b);

}  // namespace lanefuse::mathlib::soft
