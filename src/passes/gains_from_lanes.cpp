#include "passes/uniformity.hpp"
#include "passes/vectorize_steps.hpp"

namespace lanefuse::passes {

using ir::Instruction;
using ir::Op;

namespace {

/// A loop is taken to run this many times.
constexpr double trips = 16;
/// A lane of a gather has its address and its value moved between kinds of register, and its bit of
/// the mask tested, which costs about this many scalar instructions.
constexpr double scattered_lane_cost = 6;
/// Where lanes leave a loop apart, about half of them are idle.
constexpr double divergence_cost = 2;

/// In instructions, for a subgroup's items.
struct Costs {
  double one_by_one = 0;
  double in_lanes = 0;
};

bool goes_lane_by_lane(const Instruction& instruction, const UniformityAnalysis& analysis) {
  if (instruction.op != Op::Load && instruction.op != Op::Store) return false;
  const Shape& address = analysis.shape(instruction.operands[0]);
  return !address.is_uniform() && !address.is_strided();
}

Costs costs_of(const ir::Region& region, const UniformityAnalysis& analysis, int width) {
  Costs total;
  for (const Instruction& instruction : region.body) {
    const Op op = instruction.op;
    if (op == Op::Const || op == Op::PtrAdd || has(op, ir::Terminator)) continue;
    const double own = has(op, ir::Library) ? 20 : 1;
    total.one_by_one += own * width;
    total.in_lanes += goes_lane_by_lane(instruction, analysis) ? scattered_lane_cost * width : own;
    for (const ir::Region& nested : instruction.regions) {
      const Costs inner = costs_of(nested, analysis, width);
      const bool parts = op == Op::Loop && analysis.flow(instruction.attributes.label).diverges();
      const double times = op == Op::Loop ? trips : 1;
      total.one_by_one += times * inner.one_by_one;
      total.in_lanes += times * inner.in_lanes * (parts ? divergence_cost : 1);
    }
  }
  return total;
}

}  // namespace

bool gains_from_lanes(const ir::Function& kernel, int width) {
  const Costs costs = costs_of(kernel.body, UniformityAnalysis(kernel), width);
  return costs.in_lanes < costs.one_by_one;
}

}  // namespace lanefuse::passes
