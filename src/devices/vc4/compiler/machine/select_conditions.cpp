// Every bool is given a register, but a comparison is made again where it is tested. What turns out
// not to be needed is removed later.

#include "devices/vc4/compiler/machine/selector.hpp"

namespace lanefuse::vc4::compiler {

using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

constexpr std::uint32_t infinity = 0x7f800000;

BranchCondition in_lanes(Condition condition, bool all) {
  const int number = static_cast<int>(condition) - static_cast<int>(Condition::Zero);
  return static_cast<BranchCondition>(number / 2 * 4 + number % 2 + (all ? 0 : 2));
}

bool is_comparison(const Instruction& instruction) {
  return info(instruction.op).rule == ir::Rule::Compare || instruction.op == Op::Cast;
}

}  // namespace

/// With many uses, one register is better than keeping both operands.
const Instruction* Selector::cheap_test(Value condition) const {
  const Instruction* source = definitions_.of(condition);
  return source != nullptr && is_comparison(*source) && definitions_.uses(condition) <= 2 ? source
                                                                                          : nullptr;
}

Condition Selector::test(Value condition) {
  if (const std::optional<Condition> known = emit_.recall_flags(condition.id)) return *known;
  if (const Instruction* negation = definitions_.of(condition, Op::Not)) {
    return opposite(test(negation->operands[0]));
  }
  if (const Instruction* splat = definitions_.of(condition, Op::Splat))
    return test(splat->operands[0]);
  Condition holds = Condition::NotZero;
  if (const Instruction* comparison = cheap_test(condition)) {
    holds = compare(*comparison);
  } else {
    emit_.test_zero(get(condition));
  }
  emit_.remember_flags(condition.id, holds);
  return holds;
}

BranchCondition Selector::test_for_branch(Value condition) {
  if (const Instruction* negation = definitions_.of(condition, Op::Not)) {
    return opposite(test_for_branch(negation->operands[0]));
  }
  const Instruction* vote = definitions_.of(condition, Op::Reduce);
  if (vote == nullptr || vote->operands[0].type.lanes != lane_count ||
      vote->attributes.combine == ir::Combine::Xor) {
    return in_lanes(test(condition), true);
  }
  return in_lanes(test(vote->operands[0]), vote->attributes.combine == ir::Combine::And);
}

Condition Selector::compare(const Instruction& comparison) {
  const Op op = comparison.op == Op::Cast ? Op::Ne : comparison.op;
  const Value left = comparison.operands[0];
  Operand a = get(left);
  Operand b = comparison.op == Op::Cast ? immediate(0) : get(comparison.operands[1]);
  if (left.type.is_float()) return compare_floats(op, a, b);
  if (op == Op::Eq || op == Op::Ne) {
    if (b == immediate(0)) {
      emit_.test_zero(a);
    } else {
      emit_.test(alu(AddOp::Xor, {}, a, b));
    }
    return op == Op::Eq ? Condition::Zero : Condition::NotZero;
  }
  // There is no overflow flag, but the carry of `min` is an exact signed "greater".
  if (op == Op::Le) std::swap(a, b);
  emit_.test(left.type.is_signed() ? alu(AddOp::Min, {}, b, a) : alu(AddOp::Sub, {}, a, b));
  return op == Op::Lt ? Condition::Carry : Condition::NotCarry;
}

Condition Selector::compare_floats(Op op, Operand a, Operand b) {
  if (op == Op::Lt || op == Op::Le) {
    emit_.test(op == Op::Lt ? alu(AddOp::FMin, {}, b, a) : alu(AddOp::FMin, {}, a, b));
    return op == Op::Lt ? Condition::Carry : Condition::NotCarry;
  }
  Condition equal = Condition::Zero;
  if (a == b) {
    emit_.test(alu(AddOp::FMinAbs, {}, a, immediate(infinity)));
    equal = Condition::NotCarry;
  } else if (b.is_immediate()) {
    emit_.test(b.index << 1 == 0 ? alu(AddOp::Shl, {}, a, immediate(1))
                                 : alu(AddOp::Xor, {}, a, b));
  } else {
    // Where the bits differ, both may still be zeros.
    Operation zeros = alu(AddOp::Shl, {}, emit_.apply(AddOp::Or, a, b), immediate(1));
    zeros.condition = Condition::NotZero;
    emit_.test(alu(AddOp::Xor, {}, a, b));
    emit_.test(zeros);
  }
  return op == Op::Eq ? equal : opposite(equal);
}

Operand Selector::to_bool(Condition condition) {
  const Operand truth = emit_.copy(immediate(0));
  emit_.move_if(condition, truth, immediate(1));
  return truth;
}

void Selector::select_logic(const Instruction& instruction) {
  const Value result = instruction.result();
  if (is_comparison(instruction)) {
    const Condition holds = compare(instruction);
    define(result, to_bool(holds));
    return emit_.remember_flags(result.id, holds);
  }
  Value a = instruction.operands.front();
  Value b = instruction.operands.back();
  if (instruction.op == Op::Not)
    return define(result, emit_.apply(AddOp::Xor, get(a), immediate(1)));
  if (cheap_test(b) == nullptr) std::swap(a, b);
  if (instruction.op == Op::Xor || cheap_test(b) == nullptr || definitions_.uses(b) > 1) {
    return define(result, combine(instruction.op, result.type, get(a), get(b)));
  }
  const bool is_and = instruction.op == Op::And;
  const Condition holds = test(b);
  const Operand joined = emit_.copy(get(a));
  emit_.move_if(is_and ? opposite(holds) : holds, joined, immediate(is_and ? 0 : 1));
  define(result, joined);
}

void Selector::select_choice(const Instruction& choice) {
  Condition holds = test(choice.operands[0]);
  Value kept = choice.operands[2];
  Value taken = choice.operands[1];
  // The copy of the older value can often be dropped, and the newer one computed in place.
  const bool is_newer = definitions_.position(kept) > definitions_.position(taken);
  if (get(kept).is_immediate() || (is_newer && !get(taken).is_immediate())) {
    std::swap(kept, taken);
    holds = opposite(holds);
  }
  const Operand chosen = emit_.copy(get(kept));
  emit_.move_if(holds, chosen, get(taken));
  define(choice.result(), chosen, std::max(width(kept), width(taken)));
}

}  // namespace lanefuse::vc4::compiler
