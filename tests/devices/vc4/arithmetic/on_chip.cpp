#include "devices/vc4/arithmetic/on_chip.hpp"

#include <cmath>

#include "devices/vc4/arithmetic/arithmetic.hpp"
#include "harness/effort.hpp"
#include "ir/verify.hpp"
#include "passes/passes.hpp"
#include "passes/rewrite.hpp"
#include "passes/vectorize_steps.hpp"

namespace lanefuse::test {

using namespace lang;
using ir::Op;

namespace {

bool is_on_chip(const ir::Instruction& each) {
  if (each.results.empty()) return true;
  const Op op = each.op;
  const ir::Type type = each.result().type;
  if (!type.is_pointer() && itemsize(type.element) > 4) return false;
  if (op == Op::Cast) {
    const DType from = each.operands[0].type.element;
    if (from == float32) return type.element == int32 || type.is_bool();
    return from != float16 && type.element != float16 && (from != uint32 || !type.is_float());
  }
  if (info(op).rule >= ir::Rule::Query) return op != Op::Var;
  if (each.operands[0].type.element == float16) return false;
  if (info(op).rule == ir::Rule::Float) return op == Op::Pow || op == Op::Exp2 || op == Op::Log2;
  if (op == Op::Clz) return itemsize(type.element) == 4;
  return op != Op::Div && op != Op::Rem && op != Op::MulHi && op != Op::Popcount;
}

Expr bits(Expr x) { return bitcast(int32, x); }

/// As the chip reads an operand.
Expr read(Expr x) {
  return select(abs(x) < 0x1p-126, 0, select(is_nan(x), apply(Op::Copysign, {HUGE_VAL, x}), x));
}

/// `exact` + `trifle`, towards zero.
Expr written(Expr exact, Expr trifle) {
  const Expr shrinks = trifle * exact < 0.0;
  const Expr cut = (bitcast(int64, exact) - cast(int64, shrinks)) & ~0x1fffffffLL;
  return read(cast(float32, select(abs(exact) < 0x1p-126, 0, bitcast(float64, cut))));
}

Expr written(Expr exact) { return written(exact, constant(float64, 0)); }

Expr sum(Expr x, Expr y) {
  const Expr a = cast(float64, read(x));
  const Expr b = cast(float64, read(y));
  const Expr near = a + b;
  const Expr trifle = (a - (near - (near - a))) + (b - (near - a));
  return select(abs(b) == HUGE_VAL, read(y), written(near, trifle));
}

/// Orders floats by their bits, so NaN lies beyond infinity.
Expr rank(Expr x) {
  const Expr magnitude = bits(x) & 0x7fffffff;
  return select(bits(x) < 0, -magnitude, magnitude);
}

/// A third of the errors each are as large as can be, in either direction.
Expr sfu_error(Expr x) {
  const Expr hash = (bits(x) ^ (bits(x) >> 15)) * 0x2c1b3c6d;
  return min(max(cast(float32, hash) * (3 * 0x1p-31), -1), 1) * 0x1p-13;
}

passes::Replacement as_on_chip(const ir::Instruction& each) {
  if (each.operands.empty() || each.results.empty()) return std::nullopt;
  const Op op = each.op;
  const Expr a = each.operands.front();
  const Expr b = each.operands.back();
  if (op == Op::Cast && each.result().type == float32) return written(cast(float64, a));
  if (a.type() != float32) return std::nullopt;
  switch (op) {
    case Op::Add: return sum(a, b);
    case Op::Sub: return sum(a, -b);
    case Op::Mul:
      return select((read(a) == 0) | (read(b) == 0), 0,
                    written(cast(float64, read(a)) * cast(float64, read(b))));
    case Op::Min: return select(rank(a) > rank(b), b, a);
    case Op::Max: return select(rank(a) > rank(b), a, b);
    case Op::Eq:
    case Op::Ne:
      if (a.value() == b.value()) return std::nullopt;
      [[fallthrough]];
    case Op::Lt:
    case Op::Le: return apply(op, {rank(a), rank(b)});
    case Op::Cast: return cast(each.result().type, select(abs(a) < 0x1p31, a, 0));
    case Op::Exp2: return read(apply(op, {read(a)}) * (1 + sfu_error(a)));
    case Op::Log2: return apply(op, {abs(read(a))}) + sfu_error(a);
    case Op::Pow:
      return read((1 + sfu_error(a)) / select(b == -1, read(a), apply(Op::Sqrt, {abs(read(a))})));
    default: return std::nullopt;
  }
}

}  // namespace

ir::Function lowered_arithmetic(ir::Function kernel, bool fast_math) {
  if (!vc4::can_keep_vectors(kernel)) passes::split_vectors(kernel);
  vc4::lower_arithmetic(kernel, fast_math);
  passes::fold(kernel);
  passes::merge_common(kernel);
  passes::remove_dead_code(kernel);
  const std::optional<ir::Violation> violation = ir::find_violation(kernel);
  EXPECT_FALSE(violation) << violation.value_or(ir::Violation{}).message;
  ir::walk(kernel.body, [](const ir::Instruction& each) {
    EXPECT_TRUE(is_on_chip(each)) << info(each.op).name << " is left";
  });
  return kernel;
}

int OnChip::sample_count() {
  const bool is_compiled = GetParam() == "model" && default_device().name() != "check";
  return is_compiled ? effort(20'000, 1'000'000) : effort(1000, 100'000);
}

std::vector<std::vector<ir::Bits>> OnChip::run(const ir::Function& kernel,
                                               const std::vector<Operands>& samples,
                                               std::size_t results, bool fast_math) {
  if (GetParam() != "model") {
    return run_on_samples(device("vc4-sim"), kernel, samples, results, fast_math);
  }
  ir::Function model = lowered_arithmetic(kernel, fast_math);
  passes::split_vectors(model);
  passes::rewrite(model, &as_on_chip);
  return run_on_samples(default_device(), model, samples, results);
}

}  // namespace lanefuse::test
