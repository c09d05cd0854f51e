#pragma once

// How an element-wise function is made from a line of the kernel language.

#include <initializer_list>

#include "api/handles.hpp"
#include "ops/sparsity.hpp"

namespace lanefuse::ops {

using api::Call;
using api::Value;
using api::Values;
using lang::Expr;

/// The operands that a function accepts, and the type that they are converted to.
enum class Domain : std::uint8_t {
  Any,      // promoted
  Number,   // promoted, but not to bool
  Float,    // promoted, and then made floating
  Bitwise,  // integers and bools
  Integer,  // integers
  Truth,    // anything, as bools
};

/// Checks devices, converts the operands to their common type and broadcasts them. `context` is for
/// operands that may all be host numbers.
Values harmonise(const Call& call, Domain domain, std::initializer_list<Operand*> operands,
                 runtime::Context* context = nullptr);
void broadcast_together(const Call& call, Values& values);

/// A scalar, or the array that stands for one in a compiled function.
bool is_host_number(const Operand& operand);

using Formula = FunctionRef<Expr(std::span<const Expr>)>;

/// `formula` is recorded once for each name and list of types.
Value apply_exactly(std::string_view name, Values inputs, Formula formula);
/// The same, but float16 is computed in float32 and rounded once.
Value apply_formula(std::string_view name, Values inputs, Formula formula);

Array unary(std::string_view name, Domain domain, const Input& x, Expr (*formula)(Expr));
Array binary(std::string_view name, Domain domain, Operand& a, Operand& b,
             Expr (*formula)(Expr, Expr), Zeros zeros = Zeros::Computed);

/// One IR operation as a formula.
template <ir::Op op>
Expr op1(Expr x) {
  return lang::apply(op, {x});
}
template <ir::Op op>
Expr op2(Expr a, Expr b) {
  return lang::apply(op, {a, b});
}

}  // namespace lanefuse::ops
