#pragma once

// The element-wise functions that take more than one IR operation, for one element.

#include "lang/expr.hpp"

namespace lanefuse::ops::formulas {

using lang::Expr;

Expr sign(Expr x);
Expr pow(Expr base, Expr exponent);
Expr floor_divide(Expr a, Expr b);
Expr remainder(Expr a, Expr b);
Expr logaddexp(Expr a, Expr b);
Expr sigmoid(Expr x);
Expr nextafter(Expr from, Expr towards);

Expr isinf(Expr x);
Expr isfinite(Expr x);
Expr signbit(Expr x);

Expr shift_left(Expr x, Expr count);
Expr shift_right(Expr x, Expr count);

}  // namespace lanefuse::ops::formulas
