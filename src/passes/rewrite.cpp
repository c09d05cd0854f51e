#include "passes/rewrite.hpp"

#include "passes/rebuild.hpp"

namespace lanefuse::passes {

using lang::builder;

namespace {

void rewrite_region(ir::Region& region, Substitution& values, Rewriter rewriter) {
  for (ir::Instruction& instruction : region.body) {
    values.apply(instruction);
    builder().set_location(instruction.location);
    if (const Replacement replacement = rewriter(instruction)) {
      if (replacement->exists()) values.replace(instruction.result(), replacement->value());
      continue;
    }
    for (ir::Region& nested : instruction.regions) {
      nested =
          builder().region(nested.arguments, [&] { rewrite_region(nested, values, rewriter); });
    }
    builder().append(std::move(instruction));
  }
}

}  // namespace

void rewrite(ir::Function& function, Rewriter rewriter) {
  rewrite(function, [](Substitution&) {}, rewriter);
}

void rewrite(ir::Function& function, FunctionRef<void(Substitution&)> prologue, Rewriter rewriter) {
  rebuild(function, [&](ir::Region& body) {
    Substitution values;
    prologue(values);
    rewrite_region(body, values, rewriter);
  });
}

}  // namespace lanefuse::passes
