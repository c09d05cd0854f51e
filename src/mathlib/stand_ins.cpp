#include "mathlib/stand_ins.hpp"

#include <variant>

#include "mathlib/arithmetic.hpp"
#include "mathlib/bit_operations.hpp"
#include "mathlib/elementary.hpp"
#include "mathlib/exponentials.hpp"
#include "mathlib/floats.hpp"
#include "mathlib/special.hpp"
#include "mathlib/trigonometry.hpp"
#include "support/fail.hpp"

namespace lanefuse::mathlib {

using namespace lang;
using ir::Op;

namespace {

using Binary = Expr (*)(Expr, Expr);
using Ternary = Expr (*)(Expr, Expr, Expr);
using Formula = std::variant<std::monostate, Unary, Binary, Ternary>;

Formula integer_formula(Op op) {
  switch (op) {
    case Op::Popcount: return soft::popcount;
    case Op::Clz: return soft::clz;
    case Op::MulHi: return soft::mul_hi;
    default: return {};
  }
}

Formula float_formula(Op op) {
  switch (op) {
    case Op::Div: return soft::divide;
    case Op::Rem: return soft::fmod;
    case Op::Sqrt: return soft::sqrt;
    case Op::Fma: return soft::fused_multiply_add;
    case Op::Mad: return +[](Expr a, Expr b, Expr c) { return a * b + c; };
    case Op::Abs: return soft::without_sign;
    case Op::Copysign: return soft::with_sign;
    case Op::Floor: return soft::floor;
    case Op::Ceil: return soft::ceil;
    case Op::Trunc: return soft::trunc;
    case Op::Rint: return soft::rint;
    case Op::Exp: return soft::exp;
    case Op::Exp2: return soft::exp2;
    case Op::Exp10: return soft::exp10;
    case Op::Expm1: return soft::expm1;
    case Op::Log: return soft::log;
    case Op::Log2: return soft::log2;
    case Op::Log10: return soft::log10;
    case Op::Log1p: return soft::log1p;
    case Op::Pow: return soft::pow;
    case Op::Cbrt: return soft::cbrt;
    case Op::Hypot: return soft::hypot;
    case Op::Sin: return soft::sin;
    case Op::Cos: return soft::cos;
    case Op::Tan: return soft::tan;
    case Op::Asin: return soft::asin;
    case Op::Acos: return soft::acos;
    case Op::Atan: return soft::atan;
    case Op::Atan2: return soft::atan2;
    case Op::Sinh: return soft::sinh;
    case Op::Cosh: return soft::cosh;
    case Op::Tanh: return soft::tanh;
    case Op::Asinh: return soft::asinh;
    case Op::Acosh: return soft::acosh;
    case Op::Atanh: return soft::atanh;
    case Op::Erf: return soft::erf;
    case Op::Erfc: return soft::erfc;
    case Op::Tgamma: return soft::tgamma;
    case Op::Lgamma: return soft::lgamma;
    default: return {};
  }
}

Formula formula(Op op, DType type) {
  if (is_integer(type)) return integer_formula(op);
  if (!is_floating(type)) return {};
  const Unary quick = type == float32 ? float32_function(op) : nullptr;
  return quick != nullptr ? quick : float_formula(op);
}

Expr evaluate(const Formula& formula, const Exprs& x) {
  if (x.size() == 1) return std::get<Unary>(formula)(x[0]);
  if (x.size() == 2) return std::get<Binary>(formula)(x[0], x[1]);
  return std::get<Ternary>(formula)(x[0], x[1], x[2]);
}

/// An inexact sum takes its odd neighbour, which a second rounding cannot mistake for a tie.
Expr rounded_to_odd(soft::Pair sum) {
  const Expr moves = (abs(sum.low) > 0) & ((bitcast(int32, sum.high) & 1) == 0);
  return select(moves, nextafter(sum.high, copysign(HUGE_VAL, sum.low)), sum.high);
}

/// float32 has over twice the digits, so the second rounding harms no exact result but `fma`'s.
Expr through_float32(Op op, Exprs x) {
  for (Expr& operand : x) operand = cast(float32, operand);
  return cast(float16, op == Op::Fma ? rounded_to_odd(soft::exact_sum(x[0] * x[1], x[2]))
                                     : Expr(builder().apply(op, values_of(x))));
}

}  // namespace

bool has_stand_in(Op op, DType type) {
  return !std::holds_alternative<std::monostate>(formula(op, type));
}

ir::Function stand_in(Op op, DType type) {
  ensure(has_stand_in(op, type), "a stand-in that does not exist");
  return record(std::string(info(op).name), [&] {
    Exprs operands(info(op).operands);
    for (Expr& operand : operands) operand = parameter(type, {});
    // A conversion may lose the sign of a NaN.
    const bool widens = type == float16 && op != Op::Abs && op != Op::Copysign;
    const Expr result =
        widens ? through_float32(op, operands) : evaluate(formula(op, type), operands);
    return std::vector{result.value()};
  });
}

}  // namespace lanefuse::mathlib
