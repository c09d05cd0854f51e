#include <algorithm>
#include <bit>

#include "devices/vc4/compiler/machine/selector.hpp"
#include "passes/tracked_undefined.hpp"
#include "support/fail.hpp"

namespace lanefuse::vc4::compiler {

using ir::Instruction;
using ir::Op;
using ir::Type;
using ir::Value;

namespace {

constexpr int word_bits = 32;
constexpr int multiplier_bits = 24;
constexpr std::uint32_t sign_bit = 1U << 31;

int bits_of(Type type) { return 8 * type.scalar().bytes(word_bits); }

/// A shift takes its count modulo 32, so every count has a small immediate.
Operand shift_count(std::uint32_t count) {
  return immediate(count % word_bits < 16 ? count % word_bits : count % word_bits - word_bits);
}

[[noreturn]] void unknown(const Instruction& instruction) {
  bug(fmt::format("a QPU has no `{}` that gives {}", info(instruction.op).name,
                  to_string(instruction.result().type)));
}

}  // namespace

void Selector::select(const Instruction& instruction) {
  const Op op = instruction.op;
  const Type type = instruction.result().type;
  if (type.lanes > lane_count || bits_of(type) > word_bits) unknown(instruction);
  if (op >= Op::Splat && op <= Op::Reduce) return select_lanes(instruction);
  switch (op) {
    case Op::Const: return select_constant(instruction);
    case Op::Select: return select_choice(instruction);
    case Op::Cast: return select_cast(instruction);
    case Op::Bitcast:
      return define_from_low_bits(instruction.result(), low_bits(instruction.operands[0]));
    case Op::PtrAdd: return select_pointer(instruction);
    case Op::Shl:
    case Op::Shr: return select_shift(instruction);
    default: break;
  }
  if (type.is_bool()) return select_logic(instruction);
  return type.is_float() ? select_float(instruction) : select_integer(instruction);
}

void Selector::define(Value value, Operand whole, int width) {
  if (!value.type.is_signed())
    width = std::min(width, value.type.is_bool() ? 1 : bits_of(value.type));
  forms_[value] = {whole, whole, std::min(width, word_bits)};
}

void Selector::define_from_low_bits(Value value, Operand low_bits) {
  define(value, extend(value.type, low_bits));
  forms_[value].low_bits = low_bits;
}

Operand Selector::extend(Type type, Operand low_bits) {
  const int spare_bits = word_bits - bits_of(type);
  if (spare_bits == 0 || type.is_bool()) return low_bits;
  if (!type.is_signed()) return emit_.apply(AddOp::And, low_bits, immediate(~0U >> spare_bits));
  const Operand count = shift_count(spare_bits);
  return emit_.apply(AddOp::Asr, emit_.apply(AddOp::Shl, low_bits, count), count);
}

void Selector::select_constant(const Instruction& constant) {
  const Value result = constant.result();
  const std::uint32_t bits = definitions_.constant(result).value_or(0);
  if (!passes::is_tracked_undefined(constant)) {
    return define(result, immediate(bits), std::bit_width(bits));
  }
  Operation load = load_immediate({}, bits);
  load.is_undefined = true;
  define(result, emit_.value(load));
}

Operand Selector::combine(Op op, Type type, Operand a, Operand b) {
  const bool is_float = type.is_float();
  switch (op) {
    case Op::Add: return emit_.apply(is_float ? AddOp::FAdd : AddOp::Add, a, b);
    case Op::Sub: return emit_.apply(is_float ? AddOp::FSub : AddOp::Sub, a, b);
    case Op::And: return emit_.apply(AddOp::And, a, b);
    case Op::Or: return emit_.apply(AddOp::Or, a, b);
    case Op::Xor: return emit_.apply(AddOp::Xor, a, b);
    case Op::Mul: return is_float ? emit_.apply(MulOp::FMul, a, b) : multiply({a}, {b});
    default: break;
  }
  const bool is_min = op == Op::Min;
  if (is_float) return emit_.apply(is_min ? AddOp::FMin : AddOp::FMax, a, b);
  if (type.element != uint32) return emit_.apply(is_min ? AddOp::Min : AddOp::Max, a, b);
  emit_.test(alu(AddOp::Sub, {}, a, b));
  const Operand chosen = emit_.copy(a);
  emit_.move_if(is_min ? Condition::NotCarry : Condition::Carry, chosen, b);
  return chosen;
}

Selector::Factor Selector::factor(Value value) const {
  // Only the low bits of a narrow product count, and they come from the low bits of its factors.
  if (bits_of(value.type) < multiplier_bits) return {low_bits(value), multiplier_bits};
  return {get(value), width(value)};
}

Operand Selector::multiply(Factor a, Factor b) {
  if (a.operand.is_immediate()) std::swap(a, b);
  if (const std::uint32_t by = b.operand.index; b.operand.is_immediate()) {
    const auto shifted = [&](std::uint32_t power) {
      return power == 1 ? a.operand
                        : emit_.apply(AddOp::Shl, a.operand, shift_count(std::countr_zero(power)));
    };
    if (std::has_single_bit(by)) return shifted(by);
    if (std::has_single_bit(-by)) return emit_.apply(AddOp::Sub, immediate(0), shifted(-by));
    const std::uint32_t lowest = by & -by;
    if (std::max(a.width, b.width) > multiplier_bits && std::has_single_bit(by - lowest)) {
      return emit_.apply(AddOp::Add, shifted(by - lowest), shifted(lowest));
    }
  }
  // Each factor's top byte meets only the other's lowest.
  Operand tops;
  for (const auto& [wide, other] : {std::pair(a, b), std::pair(b, a)}) {
    if (wide.width <= multiplier_bits) continue;
    const Operand top = wide.operand.is_immediate()
                            ? immediate(wide.operand.index >> multiplier_bits)
                            : emit_.apply(AddOp::Shr, wide.operand, shift_count(multiplier_bits));
    const Operand part = emit_.apply(MulOp::Mul24, top, other.operand);
    tops = tops.exists() ? emit_.apply(AddOp::Add, tops, part) : part;
  }
  const Operand product = emit_.apply(MulOp::Mul24, a.operand, b.operand);
  if (!tops.exists()) return product;
  return emit_.apply(AddOp::Add, product,
                     emit_.apply(AddOp::Shl, tops, shift_count(multiplier_bits)));
}

void Selector::select_integer(const Instruction& instruction) {
  const Op op = instruction.op;
  const Value result = instruction.result();
  const Value a = instruction.operands.front();
  const Value b = instruction.operands.back();
  const auto wrapped = [&](Operand low_bits, int width) {
    define_from_low_bits(result, low_bits);
    if (bits_of(result.type) == word_bits) forms_[result].width = std::min(width, word_bits);
  };
  const int wider = std::max(width(a), width(b));
  const int narrower = std::min(width(a), width(b));
  switch (op) {
    case Op::Add: return wrapped(combine(op, result.type, low_bits(a), low_bits(b)), wider + 1);
    case Op::Sub: return wrapped(combine(op, result.type, low_bits(a), low_bits(b)), word_bits);
    case Op::Mul: {
      // The multiplier ignores the top byte, so a mask that clears just that can go.
      const auto unmasked = [&](Value value) {
        const Instruction* mask = definitions_.of(value, Op::And);
        const bool can = mask != nullptr && wider <= multiplier_bits && !get(a).is_immediate() &&
                         !get(b).is_immediate() &&
                         definitions_.constant(mask->operands[1]) == (1U << multiplier_bits) - 1;
        return can ? Factor{get(mask->operands[0]), multiplier_bits} : factor(value);
      };
      return wrapped(multiply(unmasked(a), unmasked(b)), width(a) + width(b));
    }
    case Op::Neg: return wrapped(emit_.apply(AddOp::Sub, immediate(0), low_bits(a)), word_bits);
    case Op::Not: return wrapped(emit_.apply(AddOp::Not, low_bits(a)), word_bits);
    case Op::Abs:
      if (!a.type.is_signed()) return define(result, get(a), wider);
      return wrapped(emit_.apply(AddOp::Max, get(a), emit_.apply(AddOp::Sub, immediate(0), get(a))),
                     wider);
    case Op::Clz: return define(result, emit_.apply(AddOp::Clz, get(a)), std::bit_width(32U));
    case Op::And: return define(result, combine(op, result.type, get(a), get(b)), narrower);
    case Op::Or:
    case Op::Xor:
    case Op::Min:
    case Op::Max: {
      const Type type = wider < word_bits ? int32 : result.type;
      const bool is_bounded = op == Op::Min && (wider < word_bits || !result.type.is_signed());
      return define(result, combine(op, type, get(a), get(b)), is_bounded ? narrower : wider);
    }
    default: unknown(instruction);
  }
}

void Selector::select_shift(const Instruction& shift) {
  const Value result = shift.result();
  const Value value = shift.operands[0];
  const int bits = bits_of(result.type);
  Operand count = low_bits(shift.operands[1]);
  const int known = count.is_immediate() ? static_cast<int>(count.index % bits) : -1;
  if (known >= 0) {
    count = shift_count(known);
  } else if (bits < word_bits) {
    count = emit_.apply(AddOp::And, count, immediate(bits - 1));
  }
  if (shift.op == Op::Shl) {
    define_from_low_bits(result, emit_.apply(AddOp::Shl, low_bits(value), count));
    if (bits == word_bits && known >= 0)
      forms_[result].width = std::min(width(value) + known, bits);
    return;
  }
  const bool keeps_sign = value.type.is_signed() && width(value) == word_bits;
  define(result, emit_.apply(keeps_sign ? AddOp::Asr : AddOp::Shr, get(value), count),
         keeps_sign ? word_bits : std::max(width(value) - std::max(known, 0), 0));
}

void Selector::select_float(const Instruction& instruction) {
  const Value result = instruction.result();
  const Operand a = get(instruction.operands.front());
  const Operand b = get(instruction.operands.back());
  const auto estimate = [&](std::uint8_t function) {
    emit_.append(move(peripheral(function), a));
    define(result, emit_.copy(r4));
  };
  if (result.type.element != float32) unknown(instruction);
  switch (instruction.op) {
    case Op::Add:
      for (const int side : {1, 0}) {
        const Instruction* negation = definitions_.of(instruction.operands[side], Op::Neg);
        if (negation == nullptr) continue;
        return define(result,
                      emit_.apply(AddOp::FSub, side == 1 ? a : b, get(negation->operands[0])));
      }
      [[fallthrough]];
    case Op::Sub:
    case Op::Mul:
    case Op::Min:
    case Op::Max: return define(result, combine(instruction.op, result.type, a, b));
    case Op::Neg: return define(result, emit_.apply(AddOp::Xor, a, immediate(sign_bit)));
    case Op::Abs: return define(result, emit_.apply(AddOp::FMaxAbs, a, a));
    case Op::Exp2: return estimate(address::sfu_exp2);
    case Op::Log2: return estimate(address::sfu_log2);
    case Op::Pow:
      if (b == immediate(std::bit_cast<std::uint32_t>(-1.0F))) return estimate(address::sfu_recip);
      if (b == immediate(std::bit_cast<std::uint32_t>(-0.5F))) return estimate(address::sfu_rsqrt);
      [[fallthrough]];
    default: unknown(instruction);
  }
}

void Selector::select_cast(const Instruction& cast) {
  const Value result = cast.result();
  const Value value = cast.operands[0];
  const Type to = result.type;
  const Type from = value.type;
  if (to.is_bool()) return select_logic(cast);
  if (to.is_float() != from.is_float()) {
    if ((to.is_float() ? to : from).element != float32) unknown(cast);
    return define(result,
                  emit_.apply(to.is_float() ? AddOp::IntToFloat : AddOp::FloatToInt, get(value)));
  }
  const int magnitude_bits = bits_of(to) - (to.is_signed() ? 1 : 0);
  const bool keeps_sign = to.is_signed() && from.is_signed() && bits_of(from) < bits_of(to);
  if (bits_of(to) == word_bits || width(value) <= magnitude_bits || keeps_sign) {
    return define(result, get(value), width(value));
  }
  define_from_low_bits(result, bits_of(from) >= bits_of(to) ? low_bits(value) : get(value));
}

void Selector::select_pointer(const Instruction& sum) {
  const Value index = sum.operands[1];
  const auto scale = static_cast<std::uint32_t>(sum.attributes.imm);
  const Operand bytes = get(index).is_immediate()
                            ? immediate(get(index).index * scale)
                            : multiply({get(index), width(index)},
                                       {immediate(scale), static_cast<int>(std::bit_width(scale))});
  define(sum.result(), emit_.apply(AddOp::Add, get(sum.operands[0]), bytes));
}

}  // namespace lanefuse::vc4::compiler
