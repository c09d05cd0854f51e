#include "devices/vc4/compiler/lowering/aliasing.hpp"

#include <algorithm>

#include "devices/vc4/compiler/lowering/accesses.hpp"
#include "devices/vc4/compiler/ports.hpp"

namespace lanefuse::vc4::compiler {

using ir::Op;
using ir::Value;

namespace {

constexpr std::uint64_t anything = ~std::uint64_t{0};

std::uint64_t bit(std::size_t region) { return std::uint64_t{1} << region % 64; }

}  // namespace

Aliasing::Aliasing(const ir::Function& function, std::span<const int> overlaps)
    : constructs_(function.label_count) {
  for (std::size_t i = 0; i < function.parameters.size(); ++i) {
    const ir::Parameter& parameter = function.parameters[i];
    const std::uint64_t own =
        bit(i < overlaps.size() ? std::ranges::find(overlaps, overlaps[i]) - overlaps.begin() : i);
    join(parameter.value,
         parameter.kind == ir::Parameter::Kind::Table ? Reach{0, own} : Reach{own});
  }
  do {
    has_grown_ = false;
    next_region_ = static_cast<int>(function.parameters.size());
    ir::walk(function.body, [&](const ir::Instruction& each) { visit(each); });
  } while (has_grown_);
}

void Aliasing::visit(const ir::Instruction& instruction) {
  const std::vector<Value>& operands = instruction.operands;
  const auto pass_to = [&](const std::vector<Value>& receivers) {
    for (std::size_t i = 0; i < receivers.size(); ++i) join(receivers[i], reaches_[operands[i]]);
  };
  if (writes_memory(instruction.op)) {
    const Value target = port_of(instruction) == Port::Store ? uncast_[operands[1]] : operands[0];
    written_[static_cast<int>(target.type.space)] |= reaches_[target].memory;
  }
  const ir::Label label = instruction.attributes.label;
  if (!instruction.regions.empty()) constructs_[label] = &instruction;
  switch (instruction.op) {
    case Op::Loop:
    case Op::Repeat: return pass_to(constructs_[label]->regions[0].arguments);
    case Op::Exit: return pass_to(constructs_[label]->results);
    case Op::Alloc: return join(instruction.result(), {bit(next_region_++)});
    case Op::Cast:
      uncast_[instruction.result()] = operands[0];
      return join(instruction.result(), {anything});
    case Op::Load: {
      const Reach source = reaches_[operands[0]];
      const bool is_table = source.memory == 0 && operands[0].type.space == ir::Space::Global;
      return join(instruction.result(), {is_table ? source.entries : anything});
    }
    default:
      if (instruction.results.empty() || !instruction.regions.empty()) return;
      for (const Value operand : operands) join(instruction.result(), reaches_[operand]);
  }
}

void Aliasing::join(Value receiver, Reach more) {
  if (!receiver.type.is_pointer() || receiver.type.space == ir::Space::Constant) return;
  Reach& reach = reaches_[receiver];
  has_grown_ |= ((more.memory & ~reach.memory) | (more.entries & ~reach.entries)) != 0;
  reach = {reach.memory | more.memory, reach.entries | more.entries};
}

}  // namespace lanefuse::vc4::compiler
