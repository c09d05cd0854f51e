#include "devices/vc4/arithmetic/arithmetic.hpp"

#include <algorithm>
#include <numbers>

#include "devices/vc4/arithmetic/bounds.hpp"
#include "devices/vc4/arithmetic/conversions.hpp"
#include "devices/vc4/arithmetic/functions.hpp"
#include "devices/vc4/arithmetic/quotients.hpp"
#include "mathlib/arithmetic.hpp"
#include "mathlib/bit_operations.hpp"
#include "passes/emulation.hpp"
#include "passes/passes.hpp"
#include "passes/rewrite.hpp"

namespace lanefuse::vc4 {

namespace arithmetic {

namespace {

using namespace lang;
using ir::Instruction;
using ir::Op;
using passes::Replacement;
namespace soft = mathlib::soft;

using Unary = Expr (*)(Expr);

Unary elementary_function(Op op) {
  switch (op) {
    case Op::Exp: return exp;
    case Op::Exp2: return exp2;
    case Op::Exp10: return exp10;
    case Op::Expm1: return expm1;
    case Op::Log: return log;
    case Op::Log2: return log2;
    case Op::Log10: return log10;
    case Op::Log1p: return log1p;
    case Op::Cbrt: return cbrt;
    case Op::Asin: return asin;
    case Op::Acos: return acos;
    case Op::Atan: return atan;
    case Op::Sinh: return sinh;
    case Op::Cosh: return cosh;
    case Op::Tanh: return tanh;
    case Op::Asinh: return asinh;
    case Op::Acosh: return acosh;
    case Op::Atanh: return atanh;
    case Op::Erf: return erf;
    case Op::Erfc: return erfc;
    case Op::Tgamma: return tgamma;
    case Op::Lgamma: return lgamma;
    default: return nullptr;
  }
}

/// What `fast_math` does differently.
Replacement quickly(Op op, const Exprs& x) {
  using namespace std::numbers;
  switch (op) {
    case Op::Div: return x[0] * quick_inverse(x[1]);
    case Op::Sqrt: return quick_root(x[0]);
    case Op::Fma: return x[0] * x[1] + x[2];
    case Op::Exp: return estimate_exp2(x[0] * log2e);
    case Op::Exp2: return estimate_exp2(x[0]);
    case Op::Exp10: return estimate_exp2(x[0] * (ln10 * log2e));
    case Op::Log: return estimate_log2(x[0]) * ln2;
    case Op::Log2: return estimate_log2(x[0]);
    case Op::Log10: return estimate_log2(x[0]) * (ln2 * log10e);
    case Op::Pow: return quick_pow(x[0], x[1]);
    default: return std::nullopt;
  }
}

Replacement with_constant(Op op, Expr x, float second, bool fast_math) {
  if (op == Op::Div) return fast_math ? x * (1 / second) : divide_by_constant(x, second);
  if (op != Op::Pow) return std::nullopt;
  if (second == 1) return x;
  if (second == 2) return x * x;
  if (second == 3) return x * x * x;
  return second == -1 ? Replacement(1 / x) : std::nullopt;
}

Replacement on_floats(Op op, const Exprs& x, bool fast_math) {
  if (const Replacement quick = fast_math ? quickly(op, x) : std::nullopt) return quick;
  if (const Unary function = elementary_function(op)) {
    return fast_math ? function(x[0]) : select(is_nan(x[0]), x[0], function(x[0]));
  }
  switch (op) {
    case Op::Div: return divide(x[0], x[1]);
    case Op::Rem: return soft::fmod(x[0], x[1]);
    case Op::Sqrt: return square_root(x[0]);
    case Op::Fma: return soft::fused_multiply_add(x[0], x[1], x[2]);
    case Op::Mad: return x[0] * x[1] + x[2];
    case Op::Floor: return soft::floor(x[0]);
    case Op::Ceil: return soft::ceil(x[0]);
    case Op::Trunc: return soft::trunc(x[0]);
    case Op::Rint: return rint(x[0]);
    case Op::Copysign: return soft::with_sign(x[0], x[1]);
    case Op::Pow: return pow(x[0], x[1]);
    case Op::Hypot: return hypot(x[0], x[1]);
    case Op::Atan2: return atan2(x[0], x[1]);
    case Op::Sin:
    case Op::Cos:
    case Op::Tan: return circular(op, x[0], fast_math);
    default: return std::nullopt;
  }
}

Expr mul_hi(Expr a, Expr b) {
  const int width = 8 * itemsize(a.dtype());
  if (width == 32) return soft::mul_hi(a, b);
  return cast(a.type(), (as(int32, a) * as(int32, b)) >> width);
}

Replacement on_cast(DType to, Expr x) {
  if (to == float32 && x.dtype() == uint32) return unsigned_to_float(x);
  if (is_integer(to) && x.dtype() == float32) return float_to_integer(to, x);
  return std::nullopt;
}

Replacement expansion(const Instruction& each, const Bounds& bounds, bool fast_math) {
  if (!has(each.op, ir::Pure) || each.attributes.text == native_mark) return std::nullopt;
  const Op op = each.op;
  const std::vector<ir::Value>& in = each.operands;
  const ir::Type type = each.result().type;
  if (op == Op::Cast) return on_cast(type.element, in[0]);
  if (op == Op::MulHi) return mul_hi(in[0], in[1]);
  if (op == Op::Popcount) return soft::popcount(in[0]);
  if (type.is_int() && (op == Op::Div || op == Op::Rem)) {
    return divide_integers(op, bounds.integer(in[0]), bounds.integer(in[1]));
  }
  if (!type.is_float() || info(op).rule == ir::Rule::Special) return std::nullopt;
  if (const auto second = in.size() == 2 ? bounds.float_constant(in[1]) : std::nullopt) {
    if (const Replacement simple = with_constant(op, in[0], *second, fast_math)) return simple;
  }
  return on_floats(op, {in.begin(), in.end()}, fast_math);
}

/// In two steps, 1 / sqrt(x) would be slower, and further off than OpenCL allows `rsqrt`.
void expand_inverse_roots(ir::Function& kernel) {
  Bounds bounds;
  passes::ValueMap<Expr> radicands;
  passes::rewrite(kernel, [&](const Instruction& each) -> Replacement {
    bounds.note(each);
    if (each.op == Op::Sqrt) radicands[each.result()] = each.operands[0];
    if (each.op != Op::Div || !radicands[each.operands[1]].exists()) return std::nullopt;
    if (bounds.float_constant(each.operands[0]) != 1.0F) return std::nullopt;
    return inverse_root(radicands[each.operands[1]]);
  });
}

/// Whether there was anything to expand.
bool expand_once(ir::Function& kernel, bool fast_math) {
  Bounds bounds;
  bool expanded = false;
  passes::rewrite(kernel, [&](const Instruction& each) {
    bounds.note(each);
    const Replacement replacement = expansion(each, bounds, fast_math);
    expanded |= replacement.has_value();
    return replacement;
  });
  return expanded;
}

/// What `widen_arithmetic` leaves of the arithmetic of halves, but for `fma`.
Replacement on_halves(const Instruction& each) {
  if (each.operands.empty() || each.operands[0].type != float16) return std::nullopt;
  const Expr x = each.operands[0];
  switch (each.op) {
    case Op::Neg: return bitcast(float16, bitcast(uint16, x) ^ 0x8000);
    case Op::Abs: return soft::without_sign(x);
    case Op::Copysign: return soft::with_sign(x, each.operands[1]);
    case Op::SubgroupReduce:
      return cast(float16, subgroup_reduce(each.attributes.combine, cast(float32, x)));
    default: return std::nullopt;
  }
}

template <class Predicate>
bool has_value(const ir::Function& kernel, const Predicate& wanted) {
  return passes::contains(kernel.body, [&](const Instruction& each) {
    return std::ranges::any_of(each.operands, wanted, &ir::Value::type) ||
           std::ranges::any_of(each.results, wanted, &ir::Value::type);
  });
}

bool is_half(ir::Type type) { return type.is_float() && type.element == float16; }
bool is_long(ir::Type type) { return type.is_int() && itemsize(type.element) == 8; }

}  // namespace

}  // namespace arithmetic

bool can_keep_vectors(const ir::Function& kernel) {
  using namespace arithmetic;
  // Each lane of an `fmod` loops for as long as it needs.
  const auto loops = [](const Instruction& each) {
    return each.op == Op::Rem && each.result().type.is_float() && each.result().type.is_vector();
  };
  return !has_value(kernel, is_half) && !has_value(kernel, is_long) &&
         !passes::contains(kernel.body, loops);
}

void lower_arithmetic(ir::Function& kernel, bool fast_math) {
  using namespace arithmetic;
  passes::widen_arithmetic(kernel);
  if (has_value(kernel, is_half)) {
    passes::rewrite(kernel, &on_halves);
    passes::expand_halves(kernel);
  }
  if (has_value(kernel, is_long)) {
    passes::split_longs(kernel);
    passes::promote_variables(kernel);
  }
  // Constant operands pick the cheaper expansions, and unused halves need none.
  passes::fold(kernel);
  expand_inverse_roots(kernel);
  passes::remove_dead_code(kernel);
  while (expand_once(kernel, fast_math)) {
  }
  passes::promote_variables(kernel);
  ir::walk(kernel.body, [](Instruction& each) {
    if (has(each.op, ir::Pure) && each.attributes.text == native_mark) each.attributes.text.clear();
  });
}

}  // namespace lanefuse::vc4
