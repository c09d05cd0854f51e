#pragma once

// Arithmetic at twice a float's precision, in which the stand-ins for elementary functions work.
// It needs a true `fma`, and finite values: an infinity gives NaN.

#include <array>

#include "lang/expr.hpp"

namespace lanefuse::mathlib::soft {

using lang::Expr;
using lang::Term;

/// The sum of `high`, which is that sum rounded, and `low`.
struct Pair {
  Expr high;
  Expr low;
};

/// A number as the sum of ever smaller parts.
using Constant = std::array<double, 3>;
inline constexpr Constant half_pi = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54,
                                     -0x1.f1976b7ed8fbcp-110};

/// The same, with parts that `type` holds exactly.
Constant parts_in(DType type, const Constant& number);

Pair pair(Expr x);
Pair pair(ir::Type type, const Constant& number);
Pair exact_sum(Term a, Term b);
Pair exact_product(Term a, Term b);

Pair operator-(Pair a);
Pair operator+(Pair a, Pair b);
Pair operator+(Pair a, Term b);
Pair operator-(Pair a, Pair b);
Pair operator*(Pair a, Pair b);
Pair operator*(Pair a, Term b);
Pair operator*(Pair a, const Constant& b);
Pair operator/(Pair a, Pair b);
/// Of a positive number.
Pair square_root(Pair a);
Pair select(Expr condition, Pair if_true, Pair if_false);

/// The distance from 1 to the next number of x's type.
double epsilon(Expr x);

/// The sum of coefficient(k) * x^k, until the terms no longer count for |x| up to `reach`.
Expr power_series(Expr x, double reach, FunctionRef<double(int)> coefficient);
double factorial(int n);
inline double alternating(int k) { return k % 2 == 0 ? 1 : -1; }

}  // namespace lanefuse::mathlib::soft
