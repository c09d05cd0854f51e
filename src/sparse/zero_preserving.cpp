#include "sparse/zero_preserving.hpp"

#include <algorithm>
#include <array>

#include "ir/evaluate.hpp"
#include "passes/passes.hpp"

namespace lanefuse::sparse {

using ir::Op;

namespace {

Known result_of(const ir::Instruction& instruction, const std::vector<Known>& known) {
  const std::vector<ir::Value>& operands = instruction.operands;
  const ir::Type type = instruction.result().type;
  if (type.is_vector() || type.is_pointer()) return std::nullopt;
  if (instruction.op == Op::Const) return instruction.attributes.imm;
  if (instruction.op == Op::Select) {
    const Known& if_true = known[operands[1].id];
    const Known& if_false = known[operands[2].id];
    if (const Known& test = known[operands[0].id]) return *test != 0 ? if_true : if_false;
    return if_true == if_false ? if_true : std::nullopt;
  }
  std::array<ir::Bits, 3> bits{};
  if (operands.empty() || operands.size() > bits.size()) return std::nullopt;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (!known[operands[k].id]) return std::nullopt;
    bits[k] = *known[operands[k].id];
  }
  if (instruction.op == Op::Bitcast) return bits[0];
  const DType from = operands[0].type.element;
  const ir::LaneFunction function = instruction.op == Op::Cast
                                        ? ir::cast_function(from, type.element)
                                        : ir::lane_function(instruction.op, from);
  return function != nullptr ? Known(function(bits[0], bits[1], bits[2])) : std::nullopt;
}

}  // namespace

bool gives_zero(const graph::ScalarFunction& function, std::span<const Known> arguments) {
  ir::Function code = function.code;
  passes::promote_variables(code);
  std::vector<Known> known(code.value_count);
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    known[code.parameters[k].value.id] = arguments[k];
  }
  for (const ir::Instruction& instruction : code.body.body) {
    if (!instruction.regions.empty()) return false;
    if (instruction.results.size() == 1) {
      known[instruction.result().id] = result_of(instruction, known);
    }
  }
  return std::ranges::all_of(code.body.body.back().operands, [&](ir::Value result) {
    const Known& bits = known[result.id];
    return bits &&
           (result.type.is_float() ? ir::float_value(result.type.element, *bits) == 0 : *bits == 0);
  });
}

}  // namespace lanefuse::sparse
