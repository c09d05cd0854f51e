#pragma once

// For passes that replace single instructions by code in the kernel language.

#include <optional>

#include "lang/flow.hpp"
#include "passes/substitution.hpp"

namespace lanefuse::passes {

/// What stands for an instruction's result: no Expr if it has none, and nullopt to keep it.
using Replacement = std::optional<lang::Expr>;
using Rewriter = FunctionRef<Replacement(ir::Instruction&)>;

/// Offers `rewriter` each instruction in order, a construct before its contents.
void rewrite(ir::Function& function, Rewriter rewriter);
/// `prologue` first records code at the start, and may name values that are to stand for others.
void rewrite(ir::Function& function, FunctionRef<void(Substitution&)> prologue, Rewriter rewriter);

/// Whether any instruction, however deep, is `wanted`.
template <class Predicate>
bool contains(const ir::Region& region, const Predicate& wanted) {
  bool found = false;
  ir::walk(region, [&](const ir::Instruction& each) { found = found || wanted(each); });
  return found;
}

}  // namespace lanefuse::passes
