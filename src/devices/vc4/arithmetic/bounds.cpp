#include "devices/vc4/arithmetic/bounds.hpp"

#include <algorithm>

#include "passes/tracked_undefined.hpp"

namespace lanefuse::vc4::arithmetic {

using ir::Op;

namespace {

std::uint64_t all_ones(ir::Value value) { return ir::integer_bits(value.type.element, -1); }

}  // namespace

void Bounds::note(const ir::Instruction& instruction) {
  if (instruction.results.size() != 1) return;
  const ir::Value result = instruction.result();
  if (instruction.op == Op::Const && !passes::is_tracked_undefined(instruction)) {
    constants_[result] = most_[result] = instruction.attributes.imm;
  } else if (result.type.is_int()) {
    const std::optional<std::uint64_t> bound = most_of_result(instruction);
    if (bound && *bound <= all_ones(result)) most_[result] = bound;
  }
}

Operand Bounds::integer(ir::Value value) const {
  return {value, static_cast<std::uint32_t>(most(value)), constants_[value].has_value()};
}

std::optional<float> Bounds::float_constant(ir::Value value) const {
  const std::optional<ir::Bits> bits = constants_[value];
  if (!bits) return std::nullopt;
  return static_cast<float>(ir::float_value(float32, *bits));
}

std::uint64_t Bounds::most(ir::Value value) const { return most_[value].value_or(all_ones(value)); }

std::optional<std::uint64_t> Bounds::most_of_result(const ir::Instruction& each) const {
  const std::vector<ir::Value>& in = each.operands;
  if (in.empty() || !in[0].type.is_int()) return std::nullopt;
  const std::uint64_t first = most(in[0]);
  if (each.op == Op::And) return std::min(first, most(in[1]));
  if (first > ir::highest_bits(in[0].type.element)) return std::nullopt;
  switch (each.op) {
    case Op::Cast:
    case Op::Splat: return first;
    case Op::Add: return first + most(in[1]);
    case Op::Mul: return first * most(in[1]);
    case Op::Shr:
      return first >> constants_[in[1]].value_or(0) % (8 * itemsize(in[0].type.element));
    default: return std::nullopt;
  }
}

}  // namespace lanefuse::vc4::arithmetic
