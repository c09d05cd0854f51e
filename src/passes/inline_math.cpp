#include "mathlib/elementary.hpp"
#include "passes/passes.hpp"
#include "passes/rewrite.hpp"

namespace lanefuse::passes {

using namespace lang;

namespace {

mathlib::Unary inline_form(const ir::Instruction& instruction) {
  if (!has(instruction.op, ir::Library)) return nullptr;
  const bool is_wide = instruction.result().type.element == float64;
  return (is_wide ? mathlib::float64_function : mathlib::float32_function)(instruction.op);
}

}  // namespace

void inline_math(ir::Function& function) {
  rewrite(function, [](const ir::Instruction& instruction) -> Replacement {
    const mathlib::Unary expand = inline_form(instruction);
    if (expand == nullptr) return std::nullopt;
    const ir::Type type = instruction.result().type;
    if (type.element == float64) return expand(instruction.operands[0]);
    return cast(type, expand(cast({float32, type.lanes}, instruction.operands[0])));
  });
}

}  // namespace lanefuse::passes
