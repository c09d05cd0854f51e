#include "passes/grouping.hpp"

#include "passes/pipeline.hpp"
#include "passes/rewrite.hpp"
#include "passes/uniformity.hpp"
#include "passes/vectorize_steps.hpp"

namespace lanefuse::passes {

using ir::Instruction;
using ir::Op;

namespace {

/// Tiles keep what a loop reads again, or a transposition scatters, in the cache.
bool gains_from_tiles(ir::Function kernel) {
  constexpr std::int64_t cache_line = 64;
  run(scalar_passes(), kernel);
  place_items(kernel, {.width = 2});
  const UniformityAnalysis analysis(kernel);
  return contains(kernel.body, [&](const Instruction& each) {
    if (each.op != Op::Load && each.op != Op::Store) return each.op == Op::Loop;
    const Shape& address = analysis.shape(each.operands[0]);
    return each.operands[0].type.space == ir::Space::Global && !address.is_uniform() &&
           (!address.is_strided() || std::abs(address.stride) > cache_line);
  });
}

}  // namespace

bool sees_groups(const ir::Function& kernel) {
  return contains(kernel.body, [](const Instruction& each) {
    const Op op = each.op;
    const bool is_about_launch = op == Op::GlobalId || op == Op::GlobalSize ||
                                 op == Op::GlobalOffset || op == Op::Dimensions;
    const bool shares_memory =
        !each.operands.empty() && each.operands[0].type.space == ir::Space::Local;
    return shares_memory || has(op, ir::Convergent) ||
           (info(op).rule == ir::Rule::Query && !is_about_launch);
  });
}

bool prefers_rows(const ir::Function& kernel) {
  if (kernel.whole_groups || kernel.group_size[0] != 0 || sees_groups(kernel)) return false;
  const auto asks_for_a_row = [](const Instruction& each) {
    return each.op == Op::GlobalId && each.attributes.imm > 0;
  };
  return contains(kernel.body, asks_for_a_row) && !gains_from_tiles(kernel);
}

}  // namespace lanefuse::passes
