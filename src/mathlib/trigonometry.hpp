#pragma once

// Stand-ins for the circular functions, on float32 and float64 of any magnitude.

#include <array>

#include "lang/expr.hpp"

namespace lanefuse::mathlib::soft {

using lang::Expr;

/// How far into a turn a finite angle of 1 or more reaches, in three unsigned words as wide as `x`,
/// the highest first. It uses only integers, and works on any number of lanes.
std::array<Expr, 3> fraction_of_turn(Expr x);

Expr sin(Expr x);
Expr cos(Expr x);
Expr tan(Expr x);
Expr asin(Expr x);
Expr acos(Expr x);
Expr atan(Expr x);
Expr atan2(Expr y, Expr x);

}  // namespace lanefuse::mathlib::soft
