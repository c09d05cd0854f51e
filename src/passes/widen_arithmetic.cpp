#include "passes/emulation.hpp"
#include "passes/rewrite.hpp"
#include "support/bit_types.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Instruction;
using ir::Op;

namespace {

Expr count_bits(Op op, Expr narrow) {
  const int bytes = itemsize(narrow.dtype());
  const int lanes = narrow.type().lanes;
  const Expr bits = cast({unsigned_of_size(bytes), lanes}, narrow);
  const Expr count = apply(op, {cast({uint32, lanes}, bits)});
  return cast(narrow.type(), op == Op::Clz ? count - (32 - 8 * bytes) : count);
}

/// Only a double would be rounded twice on the way: integers that f32 rounds overflow a half.
Replacement cast_through_float(const Instruction& instruction) {
  const Expr value = instruction.operands[0];
  const ir::Type to = instruction.result().type;
  const bool involves_half = value.type() == float16 || to == float16;
  if (!involves_half || value.type() == float64) return std::nullopt;
  return cast(to, cast(float32, value));
}

/// Rounding to f32 first is harmless, except for a fused multiply-add.
Replacement on_halves(Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::Mad) instruction.op = Op::Fma;
  if (instruction.op == Op::Fma || op == Op::Neg || op == Op::Abs || op == Op::Copysign) {
    return std::nullopt;
  }
  for (ir::Value& operand : instruction.operands) operand = cast(float32, operand).value();
  return cast(instruction.result().type, builder().apply(op, instruction.operands));
}

}  // namespace

void widen_arithmetic(ir::Function& kernel) {
  rewrite(kernel, [](Instruction& instruction) -> Replacement {
    const Op op = instruction.op;
    if (op == Op::Cast) return cast_through_float(instruction);
    if (instruction.operands.empty() || info(op).rule == ir::Rule::Special) return std::nullopt;
    const Expr first = instruction.operands[0];
    if (first.type() == float16) return on_halves(instruction);
    const bool counts = op == Op::Popcount || op == Op::Clz;
    return counts && itemsize(first.dtype()) < 4 ? Replacement(count_bits(op, first))
                                                 : std::nullopt;
  });
}

}  // namespace lanefuse::passes
