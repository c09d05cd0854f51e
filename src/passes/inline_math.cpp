#include "mathlib/elementary.hpp"
#include "passes/passes.hpp"
#include "passes/rebuild.hpp"
#include "passes/substitution.hpp"

namespace lanefuse::passes {

using namespace lang;

namespace {

mathlib::Unary inline_form(const ir::Instruction& instruction) {
  if (!has(instruction.op, ir::Library)) return nullptr;
  if (instruction.result().type.element == float64) return nullptr;
  return mathlib::float32_function(instruction.op);
}

void expand(ir::Region& region, Substitution& values) {
  for (ir::Instruction& instruction : region.body) {
    values.apply(instruction);
    builder().set_location(instruction.location);
    if (const mathlib::Unary function = inline_form(instruction)) {
      const ir::Type type = instruction.result().type;
      const Expr result = function(cast({float32, type.lanes}, instruction.operands[0]));
      values.replace(instruction.result(), cast(type, result).value());
      continue;
    }
    for (ir::Region& nested : instruction.regions) {
      nested = builder().region(nested.arguments, [&] { expand(nested, values); });
    }
    builder().append(std::move(instruction));
  }
}

}  // namespace

void inline_math(ir::Function& function) {
  Substitution values;
  rebuild(function, [&](ir::Region& body) { expand(body, values); });
}

}  // namespace lanefuse::passes
