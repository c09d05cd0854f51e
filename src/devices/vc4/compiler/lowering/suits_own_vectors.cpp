#include <algorithm>

#include "devices/vc4/arithmetic/arithmetic.hpp"
#include "devices/vc4/compiler/definitions.hpp"
#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/isa/instruction.hpp"
#include "passes/rewrite.hpp"
#include "passes/vectorize.hpp"

namespace lanefuse::vc4::compiler {

using ir::Instruction;
using ir::Op;

bool suits_own_vectors(const ir::Function& kernel) {
  const Definitions definitions(kernel);
  // With an item in each lane, such a vector would be stored a word at a time.
  const auto moves_wide_vector = [](const Instruction& each) {
    if (each.op != Op::Load && each.op != Op::Store) return false;
    return (each.op == Op::Load ? each.result() : each.operands[1]).type.lanes >= lane_count / 2;
  };
  const auto needs_items = [&](const Instruction& each) {
    const bool indexes = each.op == Op::Extract || each.op == Op::Insert || each.op == Op::Permute;
    if (indexes && !definitions.constant(each.operands[1]) &&
        !std::has_single_bit(each.operands[0].type.lanes)) {
      return true;
    }
    return passes::sees_subgroups(each) ||
           std::ranges::any_of(each.results, [](ir::Value v) { return v.type.lanes > lane_count; });
  };
  return passes::contains(kernel.body, moves_wide_vector) &&
         !passes::contains(kernel.body, needs_items) && can_keep_vectors(kernel);
}

}  // namespace lanefuse::vc4::compiler
