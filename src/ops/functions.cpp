#include <lanefuse/elementwise.hpp>

#include "api/host_numbers.hpp"
#include "array/primitives.hpp"
#include "array/types.hpp"
#include "ops/elementwise.hpp"
#include "ops/formulas.hpp"

namespace lanefuse {

using namespace ops;
using ir::Op;

namespace {

template <Op op>
Expr rounded(Expr x) {
  return x.type().is_float() ? op1<op>(x) : x;
}

template <Op op, Op for_bools>
Expr extreme(Expr a, Expr b) {
  return lang::apply(a.type().is_bool() ? for_bools : op, {a, b});
}

template <Op op>
Expr swapped(Expr a, Expr b) {
  return op2<op>(b, a);
}

}  // namespace

Array astype(Input x, DType type) {
  const Call call{"astype", x.caller};
  const std::optional<sparse::Matrix> matrix = api::as_sparse(x.array);
  Value value = api::unwrap(call, x);
  api::require_support(call, value.context(), type);
  if (matrix)
    return api::wrap(sparse::handle({matrix->pattern, graph::cast(matrix->values, type)}));
  // A number that is given a type must stop adapting, even if it has that type already.
  if (api::HostNumbers::contains(value)) {
    value =
        apply_exactly("astype", {std::move(value)}, [](std::span<const Expr> in) { return in[0]; });
  }
  return api::wrap(graph::cast(std::move(value), type));
}

Array Array::astype(DType type, Caller caller) && {
  return lanefuse::astype({std::move(*this), caller}, type);
}

DType result_type(DType a, DType b, Caller caller) {
  return graph::promote({"result_type", caller}, a, b);
}

DType result_type(DType type, Scalar number) { return graph::promote(type, number); }

bool can_cast(DType from, DType to) {
  const bool have_common_type =
      !is_signed_integer(std::min(from, to)) || std::max(from, to) != uint64;
  return have_common_type && result_type(from, to) == to;
}

Array where(Input condition, Operand a, Operand b) {
  const Call call{"where", condition.caller};
  Operand choice(std::move(condition.array));
  const Sparsity sparsity({&a, &b, &choice});
  Value test = api::unwrap(call, std::move(choice.array));
  if (test.dtype() != bool_) {
    call.fail<TypeError>("the condition is {}, not bool; compare it with something",
                         to_string(test.dtype()));
  }
  Values inputs = harmonise(call, Domain::Any, {&a, &b}, &test.context());
  api::require_same_device(call, test, inputs.front());
  inputs.push_back(std::move(test));
  broadcast_together(call, inputs);
  return api::wrap(
      sparsity.apply(apply_exactly("where", std::move(inputs), [](std::span<const Expr> x) {
        return select(x[2], x[0], x[1]);
      })));
}

Array clip(Input x, Operand low, Operand high) {
  Operand value(std::move(x.array));
  const Sparsity sparsity({&value, &low, &high});
  return api::wrap(sparsity.apply(apply_formula(
      "clip", harmonise({"clip", x.caller}, Domain::Number, {&value, &low, &high}),
      [](std::span<const Expr> in) { return lang::min(lang::max(in[0], in[1]), in[2]); })));
}

Array pow(Operand a, Operand b) {
  // Scalars reach kernels as arguments, so the commonest exponent has to be spotted here.
  if (!a.scalar && b.scalar && graph::to_double(*b.scalar) == 2) {
    const Array base = a.array;
    Value converted = harmonise({"pow", b.caller}, Domain::Number, {&a, &b}).front();
    return square(base.is_sparse() ? base.astype(converted.dtype())
                                   : api::wrap(std::move(converted)));
  }
  const bool is_positive = b.scalar && graph::to_double(*b.scalar) > 0;
  return binary("pow", Domain::Number, a, b, formulas::pow,
                is_positive ? Zeros::OfFirst : Zeros::Computed);
}

Array nextafter(Operand a, Operand b) {
  const Sparsity sparsity({&a, &b});
  return api::wrap(sparsity.apply(
      apply_exactly("nextafter", harmonise({"nextafter", b.caller}, Domain::Float, {&a, &b}),
                    [](std::span<const Expr> x) { return formulas::nextafter(x[0], x[1]); })));
}

Array add(Operand a, Operand b) { return binary("add", Domain::Number, a, b, op2<Op::Add>); }
Array subtract(Operand a, Operand b) {
  return binary("subtract", Domain::Number, a, b, op2<Op::Sub>);
}
Array multiply(Operand a, Operand b) {
  return binary("multiply", Domain::Number, a, b, op2<Op::Mul>, Zeros::OfAny);
}
Array divide(Operand a, Operand b) {
  return binary("divide", Domain::Float, a, b, op2<Op::Div>, Zeros::OfFirst);
}
Array floor_divide(Operand a, Operand b) {
  return binary("floor_divide", Domain::Number, a, b, formulas::floor_divide, Zeros::OfFirst);
}
Array remainder(Operand a, Operand b) {
  return binary("remainder", Domain::Number, a, b, formulas::remainder);
}
Array minimum(Operand a, Operand b) {
  return binary("minimum", Domain::Any, a, b, extreme<Op::Min, Op::And>);
}
Array maximum(Operand a, Operand b) {
  return binary("maximum", Domain::Any, a, b, extreme<Op::Max, Op::Or>);
}
Array negative(Input x) { return unary("negative", Domain::Number, x, op1<Op::Neg>); }
Array positive(Input x) {
  return unary("positive", Domain::Number, x, [](Expr v) { return v; });
}
Array imag(Input x) {
  return unary("imag", Domain::Number, x, [](Expr v) { return lang::constant(v.type(), 0); });
}
Array abs(Input x) { return unary("abs", Domain::Number, x, op1<Op::Abs>); }
Array square(Input x) {
  return unary("square", Domain::Number, x, [](Expr v) { return v * v; });
}
Array sign(Input x) { return unary("sign", Domain::Number, x, formulas::sign); }
Array reciprocal(Input x) {
  return unary("reciprocal", Domain::Float, x, [](Expr v) { return 1 / v; });
}

Array floor(Input x) { return unary("floor", Domain::Number, x, rounded<Op::Floor>); }
Array ceil(Input x) { return unary("ceil", Domain::Number, x, rounded<Op::Ceil>); }
Array trunc(Input x) { return unary("trunc", Domain::Number, x, rounded<Op::Trunc>); }
Array round(Input x) { return unary("round", Domain::Number, x, rounded<Op::Rint>); }

Array sqrt(Input x) { return unary("sqrt", Domain::Float, x, op1<Op::Sqrt>); }
Array cbrt(Input x) { return unary("cbrt", Domain::Float, x, op1<Op::Cbrt>); }
Array exp(Input x) { return unary("exp", Domain::Float, x, op1<Op::Exp>); }
Array exp2(Input x) { return unary("exp2", Domain::Float, x, op1<Op::Exp2>); }
Array expm1(Input x) { return unary("expm1", Domain::Float, x, op1<Op::Expm1>); }
Array log(Input x) { return unary("log", Domain::Float, x, op1<Op::Log>); }
Array log2(Input x) { return unary("log2", Domain::Float, x, op1<Op::Log2>); }
Array log10(Input x) { return unary("log10", Domain::Float, x, op1<Op::Log10>); }
Array log1p(Input x) { return unary("log1p", Domain::Float, x, op1<Op::Log1p>); }
Array sin(Input x) { return unary("sin", Domain::Float, x, op1<Op::Sin>); }
Array cos(Input x) { return unary("cos", Domain::Float, x, op1<Op::Cos>); }
Array tan(Input x) { return unary("tan", Domain::Float, x, op1<Op::Tan>); }
Array asin(Input x) { return unary("asin", Domain::Float, x, op1<Op::Asin>); }
Array acos(Input x) { return unary("acos", Domain::Float, x, op1<Op::Acos>); }
Array atan(Input x) { return unary("atan", Domain::Float, x, op1<Op::Atan>); }
Array sinh(Input x) { return unary("sinh", Domain::Float, x, op1<Op::Sinh>); }
Array cosh(Input x) { return unary("cosh", Domain::Float, x, op1<Op::Cosh>); }
Array tanh(Input x) { return unary("tanh", Domain::Float, x, op1<Op::Tanh>); }
Array asinh(Input x) { return unary("asinh", Domain::Float, x, op1<Op::Asinh>); }
Array acosh(Input x) { return unary("acosh", Domain::Float, x, op1<Op::Acosh>); }
Array atanh(Input x) { return unary("atanh", Domain::Float, x, op1<Op::Atanh>); }
Array erf(Input x) { return unary("erf", Domain::Float, x, op1<Op::Erf>); }
Array erfc(Input x) { return unary("erfc", Domain::Float, x, op1<Op::Erfc>); }
Array rsqrt(Input x) {
  return unary("rsqrt", Domain::Float, x, [](Expr v) { return 1 / op1<Op::Sqrt>(v); });
}
Array sigmoid(Input x) { return unary("sigmoid", Domain::Float, x, formulas::sigmoid); }
Array atan2(Operand a, Operand b) { return binary("atan2", Domain::Float, a, b, op2<Op::Atan2>); }
Array hypot(Operand a, Operand b) { return binary("hypot", Domain::Float, a, b, op2<Op::Hypot>); }
Array copysign(Operand a, Operand b) {
  return binary("copysign", Domain::Float, a, b, op2<Op::Copysign>);
}
Array logaddexp(Operand a, Operand b) {
  return binary("logaddexp", Domain::Float, a, b, formulas::logaddexp);
}

Array equal(Operand a, Operand b) { return binary("equal", Domain::Any, a, b, op2<Op::Eq>); }
Array not_equal(Operand a, Operand b) {
  return binary("not_equal", Domain::Any, a, b, op2<Op::Ne>);
}
Array less(Operand a, Operand b) { return binary("less", Domain::Any, a, b, op2<Op::Lt>); }
Array less_equal(Operand a, Operand b) {
  return binary("less_equal", Domain::Any, a, b, op2<Op::Le>);
}
Array greater(Operand a, Operand b) {
  return binary("greater", Domain::Any, a, b, swapped<Op::Lt>);
}
Array greater_equal(Operand a, Operand b) {
  return binary("greater_equal", Domain::Any, a, b, swapped<Op::Le>);
}
Array isnan(Input x) { return unary("isnan", Domain::Any, x, lang::is_nan); }
Array isinf(Input x) { return unary("isinf", Domain::Any, x, formulas::isinf); }
Array isfinite(Input x) { return unary("isfinite", Domain::Any, x, formulas::isfinite); }
Array signbit(Input x) { return unary("signbit", Domain::Number, x, formulas::signbit); }

Array logical_and(Operand a, Operand b) {
  return binary("logical_and", Domain::Truth, a, b, op2<Op::And>, Zeros::OfAny);
}
Array logical_or(Operand a, Operand b) {
  return binary("logical_or", Domain::Truth, a, b, op2<Op::Or>);
}
Array logical_xor(Operand a, Operand b) {
  return binary("logical_xor", Domain::Truth, a, b, op2<Op::Xor>);
}
Array logical_not(Input x) { return unary("logical_not", Domain::Truth, x, op1<Op::Not>); }
Array bitwise_and(Operand a, Operand b) {
  return binary("bitwise_and", Domain::Bitwise, a, b, op2<Op::And>, Zeros::OfAny);
}
Array bitwise_or(Operand a, Operand b) {
  return binary("bitwise_or", Domain::Bitwise, a, b, op2<Op::Or>);
}
Array bitwise_xor(Operand a, Operand b) {
  return binary("bitwise_xor", Domain::Bitwise, a, b, op2<Op::Xor>);
}
Array bitwise_invert(Input x) { return unary("bitwise_invert", Domain::Bitwise, x, op1<Op::Not>); }
Array bitwise_left_shift(Operand a, Operand b) {
  return binary("bitwise_left_shift", Domain::Integer, a, b, formulas::shift_left);
}
Array bitwise_right_shift(Operand a, Operand b) {
  return binary("bitwise_right_shift", Domain::Integer, a, b, formulas::shift_right);
}

}  // namespace lanefuse
