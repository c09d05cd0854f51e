#pragma once

// Integers of 64 bits as two scalars of u32.

#include "lang/expr.hpp"

namespace lanefuse::mathlib {

using lang::Expr;

struct Long {
  Expr low;
  Expr high;
};

/// An operation whose rule is Number, Integer or Bitwise; `b` is ignored if it takes one operand.
/// Division records variables.
Long long_arithmetic(ir::Op op, bool is_signed, Long a, Long b);
/// An operation whose rule is Compare.
Expr compare(ir::Op op, bool is_signed, Long a, Long b);
Long choose(Expr condition, Long if_true, Long if_false);

/// As `cast` does, from and to bools, narrower integers and f32.
Long to_long(Expr value, bool is_signed);
Expr from_long(DType type, Long value, bool is_signed);

}  // namespace lanefuse::mathlib
