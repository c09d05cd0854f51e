#pragma once

// Exact operations on floats of any width, and on vectors of them, with C's special cases.
// Exponents and quotients are int32.

#include "lang/expr.hpp"

namespace lanefuse::mathlib {

using lang::Expr;

/// The layout of a floating type.
struct FloatFormat {
  explicit FloatFormat(ir::Type type);

  [[nodiscard]] double smallest_normal() const;
  [[nodiscard]] ir::Type unsigned_bits() const;

  /// The signed integers that hold its bits.
  ir::Type bits;
  int fraction_bits;
  int bias;
};

/// For the exponent of a normal number.
Expr power_of_two(ir::Type type, Expr exponent);

Expr is_infinite(Expr x);
Expr is_finite(Expr x);
Expr is_normal(Expr x);
Expr sign_bit(Expr x);
Expr copysign(lang::Term magnitude, Expr sign);

/// A NaN loses to a number.
Expr fmin(Expr a, Expr b);
Expr fmax(Expr a, Expr b);
/// Halves go away from zero.
Expr round(Expr x);
Expr nextafter(Expr from, Expr towards);

/// `fraction` * 2^`exponent`, the fraction's magnitude being in [1/2, 1).
struct Scaled {
  Expr fraction;
  Expr exponent;
};
Scaled frexp(Expr x);
/// Not for float16, whose exponents are too few for the steps between.
Expr ldexp(Expr x, Expr exponent);

/// IEEE's remainder, and the sign and last seven bits of the quotient.
struct Division {
  Expr remainder;
  Expr quotient;
};
Division remquo(Expr x, Expr y);

}  // namespace lanefuse::mathlib
