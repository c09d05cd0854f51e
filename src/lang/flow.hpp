#pragma once

// Variables and control flow for code written with Expr.

#include "lang/expr.hpp"

namespace lanefuse::lang {

/// A mutable value. Copies name the same variable.
class Var {
 public:
  explicit Var(Expr initial);

  [[nodiscard]] Expr get() const;
  void set(Term value) const;

 private:
  ir::Value name_;
};

void if_(Expr condition, FunctionRef<void()> then);
void if_(Expr condition, FunctionRef<void()> then, FunctionRef<void()> otherwise);
/// What `then` gives where the condition holds, and `otherwise` elsewhere.
Exprs if_value(Expr condition, FunctionRef<Exprs()> then, const Exprs& otherwise);

void while_(FunctionRef<Expr()> condition, FunctionRef<void()> body);
/// Counts from `begin` up to `end`. The counter must not overflow.
void for_(Term begin, Term end, Term step, FunctionRef<void(Expr)> body);

}  // namespace lanefuse::lang
