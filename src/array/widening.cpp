#include "array/widening.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace lanefuse::graph {

namespace {

using ir::Op;

bool sees_bits(const ir::Function& code) {
  bool found = false;
  ir::walk(code.body, [&](const ir::Instruction& instruction) {
    found = found || instruction.op == Op::Bitcast || instruction.op == Op::Alloc;
  });
  return found;
}

bool is_narrower(ir::Type type, DType least) {
  return type.is_float() && itemsize(type.element) < itemsize(least);
}

ir::Bits converted(ir::Bits bits, ir::Type type, DType least) {
  return is_narrower(type, least) ? ir::float_bits(least, ir::float_value(type.element, bits))
                                  : bits;
}

ir::Function retyped(ir::Function code, DType least) {
  const auto widen = [&](ir::Type& type) {
    if (is_narrower(type, least)) type.element = least;
  };
  for (ir::Parameter& parameter : code.parameters) widen(parameter.value.type);
  std::ranges::for_each(code.results, widen);
  ir::walk(code.body, [&](ir::Instruction& instruction) {
    ir::Bits& bits = instruction.attributes.imm;
    if (instruction.op == Op::Const) bits = converted(bits, instruction.result().type, least);
    std::ranges::for_each(instruction.results, widen, &ir::Value::type);
    std::ranges::for_each(instruction.operands, widen, &ir::Value::type);
    for (ir::Region& region : instruction.regions)
      std::ranges::for_each(region.arguments, widen, &ir::Value::type);
  });
  // Casts among the floats now change nothing, and would hide a plain sum.
  std::vector<ir::Value> same(code.value_count);
  ir::walk(code.body, [&](ir::Instruction& instruction) {
    for (ir::Value& operand : instruction.operands) {
      if (same[operand.id].exists()) operand = same[operand.id];
    }
    if (instruction.op == Op::Cast && instruction.result().type == instruction.operands[0].type)
      same[instruction.result().id] = instruction.operands[0];
  });
  return code;
}

}  // namespace

bool rounds(const Reducer& reducer) {
  constexpr std::array exact = {Op::Const, Op::Select, Op::Min, Op::Max,
                                Op::Cast,  Op::Abs,    Op::Neg};
  bool found = false;
  ir::walk(reducer.combine->code.body, [&](const ir::Instruction& instruction) {
    found = found || (!instruction.results.empty() && instruction.result().type.is_float() &&
                      std::ranges::count(exact, instruction.op) == 0);
  });
  return found;
}

ReducerRef with_wider_floats(const ReducerRef& reducer, DType least) {
  const ScalarFunction& combine = *reducer->combine;
  if (sees_bits(combine.code)) return reducer;
  Reducer wider{.name = reducer->name, .commutative = reducer->commutative};
  for (std::size_t part = 0; part < reducer->types.size(); ++part) {
    const DType type = reducer->types[part];
    wider.types.push_back(is_narrower(type, least) ? least : type);
    wider.neutral.push_back(converted(reducer->neutral[part], type, least));
  }
  std::vector<DType> parameters = wider.types;
  parameters.insert(parameters.end(), wider.types.begin(), wider.types.end());
  const std::string name = fmt::format("wider_{}_{:x}_{:x}", to_string(least),
                                       combine.identity.high, combine.identity.low);
  wider.combine = wider.append = builtin_function(
      name, parameters,
      [&](std::span<const lang::Expr> x) { return lang::call(retyped(combine.code, least), x); });
  return std::make_shared<Reducer>(std::move(wider));
}

}  // namespace lanefuse::graph
