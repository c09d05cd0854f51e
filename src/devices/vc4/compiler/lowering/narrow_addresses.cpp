#include "devices/vc4/compiler/definitions.hpp"
#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/lowering/transform.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;
using ir::Op;
using ir::Type;
using ir::Value;

namespace {

/// Each use works its chain out afresh, so chains must be short.
constexpr int max_depth = 6;

bool is_wide(Type type) { return type.is_int() && itemsize(type.element) == 8; }

Expr low_word(Value wide, const Definitions& definitions, int depth = 0) {
  const Instruction* source = definitions.of(wide);
  if (source == nullptr || depth == max_depth) return cast_lanes(uint32, wide);
  const auto operand = [&](int i) { return low_word(source->operands[i], definitions, depth + 1); };
  const auto scalar_count = [&] { return definitions.constant(source->operands[1]).value_or(32); };
  if (info(source->op).rule == ir::Rule::Query) {
    return query(source->op, uint32, static_cast<int>(source->attributes.imm));
  }
  switch (source->op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::And:
    case Op::Or:
    case Op::Xor: return apply(source->op, {operand(0), operand(1)});
    case Op::Neg: return -operand(0);
    case Op::Shl:
      return scalar_count() < 32 ? operand(0) << scalar_count() : cast_lanes(uint32, wide);
    case Op::Cast:
      if (is_wide(source->operands[0].type)) return operand(0);
      return cast_lanes(uint32, source->operands[0].type.is_float() ? wide : source->operands[0]);
    default: return cast_lanes(uint32, wide);
  }
}

/// The upper word of a pointer in memory is 0.
void store_wide_pointers(const Instruction& access) {
  Instruction as_number = access;
  as_number.operands[1] = cast_lanes(uint64, cast_lanes(uint32, access.operands[1])).value();
  builder().append(std::move(as_number));
}

void load_wide_pointers(const Instruction& access) {
  const Type type = access.result().type;
  const Expr numbers =
      builder().emit(Op::Load, {uint64, type.lanes}, access.operands, access.attributes);
  define(access.result(), cast(type, cast_lanes(uint32, numbers)));
}

}  // namespace

void narrow_addresses(ir::Function& kernel) {
  const bool was_wide = std::exchange(kernel.address_bits, 32) == 64;
  const Definitions definitions(kernel);
  transform(kernel, [&](const Instruction& each) {
    const std::vector<Value>& operands = each.operands;
    if (each.op == Op::PtrAdd && is_wide(operands[1].type)) {
      const Value index = low_word(operands[1], definitions).value();
      builder().append({Op::PtrAdd, each.results, {operands[0], index}, each.attributes});
    } else if (each.op == Op::Cast && is_wide(operands[0].type) &&
               (each.result().type.is_pointer() ||
                (each.result().type.is_int() && !is_wide(each.result().type)))) {
      define(each.result(), cast(each.result().type, low_word(operands[0], definitions)));
    } else if (was_wide && each.op == Op::Cast && operands[0].type.is_pointer()) {
      define(each.result(), cast(each.result().type, cast_lanes(uint32, operands[0])));
    } else if (was_wide && each.op == Op::Store && operands[1].type.is_pointer()) {
      store_wide_pointers(each);
    } else if (was_wide && each.op == Op::Load && each.result().type.is_pointer() &&
               each.result().type.is_vector()) {
      load_wide_pointers(each);
    } else {
      return false;
    }
    return true;
  });
}

}  // namespace lanefuse::vc4::compiler
