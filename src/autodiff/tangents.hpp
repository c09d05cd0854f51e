#pragma once

#include <span>

#include "lang/expr.hpp"

namespace lanefuse::autodiff {

/// Whether the result of a pure operation on floats is constant between its jumps.
bool is_stepwise(ir::Op op);

/// Records the tangent of `y`, the floating result of a pure operation on `x`, whose tangents are
/// `dx`. An Expr that does not exist is a zero tangent, and at least one is not. Gives such an Expr
/// for an operation that has no rule.
lang::Expr tangent_of(ir::Op op, std::span<const lang::Expr> x, std::span<const lang::Expr> dx,
                      lang::Expr y);

}  // namespace lanefuse::autodiff
