#include "passes/vectorize.hpp"

#include <algorithm>
#include <map>

#include "passes/passes.hpp"
#include "passes/pipeline.hpp"
#include "passes/rebuild.hpp"
#include "passes/rewrite.hpp"
#include "passes/vectorize_steps.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Function;
using ir::Instruction;
using ir::Op;

namespace {

bool polls(const Instruction& instruction) {
  return instruction.op == Op::AtomicLoad || instruction.op == Op::AtomicCas ||
         (instruction.op == Op::Atomic && instruction.attributes.combine == ir::Combine::Exchange);
}

/// Whether what an atomic or a volatile load gives can decide when the loop ends.
bool ends_on_shared_value(const Instruction& loop) {
  ValueMap<char> is_shared;
  std::map<ir::Label, bool> carries;
  bool ends = false;
  const auto visit = [&](const Instruction& each) {
    const ir::Label label = each.attributes.label;
    const bool uses = std::ranges::any_of(each.operands, [&](ir::Value v) { return is_shared[v]; });
    if (each.op == Op::Exit || each.op == Op::Repeat) carries[label] |= uses;
    const bool gives = uses || each.op == Op::Atomic || (!each.regions.empty() && carries[label]) ||
                       (each.op == Op::Load && (each.attributes.flags & ir::Volatile) != 0);
    for (const ir::Value result : each.results) is_shared[result] = gives;
    for (const ir::Region& region : each.regions) {
      for (const ir::Value argument : region.arguments) is_shared[argument] = gives;
      const Instruction& last = region.body.back();
      ends |=
          uses && each.op == Op::If && (last.op == Op::Return || last.attributes.label != label);
    }
  };
  // A construct's results are known only after its jumps, and the loop's arguments after its end.
  for (int round = 0; round < 3; ++round) {
    visit(loop);
    ir::walk(loop.regions[0], visit);
  }
  return ends;
}

/// A lane that has taken a lock in such a loop would wait at its end for lanes that never can.
bool spins(const Instruction& loop) {
  if (loop.op != Op::Loop) return false;
  const auto reads_shared = [](const Instruction& each) {
    return each.op == Op::Atomic || (each.attributes.flags & ir::Volatile) != 0;
  };
  return contains(loop.regions[0], polls) ||
         (contains(loop.regions[0], reads_shared) && ends_on_shared_value(loop));
}

void vectorize_as(Function& kernel, const SubgroupLayout& layout, const VectorizeOptions& options) {
  const int width = layout.width;
  std::optional<ir::Label> always_taken;
  const auto place = [&](Function& f) {
    const ir::Label existence_test = place_items(f, layout);
    // Only the subgroups of rows that exist are run, so the first lane of each does.
    if (layout.by_rows) always_taken = existence_test;
  };
  Pipeline steps = {{"place-items", place}};
  if (width > 1 || !options.keeps_vectors) steps.push_back({"split-vectors", split_vectors});
  steps.push_back({"fold", fold});
  steps.push_back({"dead-code", remove_dead_code});
  if (width > 1) {
    steps.push_back({"spread-private", [&](Function& f) { spread_private_memory(f, width); }});
    steps.push_back(
        {"widen", [&](Function& f) { widen(f, width, always_taken, options.prefers_gathers); }});
    steps.push_back({"ssa", promote_variables});
    steps.push_back({"fold", fold});
    steps.push_back({"dead-code", remove_dead_code});
  }
  steps.push_back({"split-barriers", [&](Function& f) { split_barriers(f, layout); }});
  steps.push_back({"ssa", promote_variables});
  run(steps, kernel);
}

bool would_gain(Function kernel, const SubgroupLayout& layout) {
  place_items(kernel, layout);
  return gains_from_lanes(kernel, layout.width);
}

/// Only the launch says whether cutting by rows gives the subgroups that the IR promises.
void vectorize_both_ways(Function& kernel, SubgroupLayout layout, const VectorizeOptions& options) {
  Function by_rows = kernel;
  Function as_one_row = kernel;
  vectorize_as(by_rows, layout, options);
  layout.by_rows = false;
  vectorize_as(as_one_row, layout, options);
  rebuild(kernel, [&](ir::Region&) {
    Exprs arguments;
    for (const ir::Parameter& each : kernel.parameters) arguments.emplace_back(each.value);
    const auto size = [](int dimension) { return query(Op::LocalSize, int32, dimension); };
    if_((size(0) % layout.width == 0) | (size(1) * size(2) == 1), [&] { call(by_rows, arguments); },
        [&] { call(as_one_row, arguments); });
  });
  kernel.per_group = true;
}

}  // namespace

bool sees_subgroups(const Instruction& instruction) {
  const Op op = instruction.op;
  return op == Op::LaneId || op == Op::SubgroupId || (has(op, ir::Convergent) && op != Op::Barrier);
}

bool may_spin(const Function& kernel) { return contains(kernel.body, spins); }

void vectorize(Function& kernel, const VectorizeOptions& options) {
  if (kernel.subgroup_size == 0) kernel.subgroup_size = options.width;
  SubgroupLayout layout = {.width = kernel.subgroup_size,
                           .group_size = kernel.group_size,
                           .max_group_size = options.max_group_size};
  const auto [x, y, z] = kernel.group_size;
  if (!contains(kernel.body, sees_subgroups)) {
    if (x * y * z == 1 || may_spin(kernel)) layout.width = 1;
    if (layout.width > 1 && options.may_leave_lanes_unused && !would_gain(kernel, layout))
      layout.width = 1;
  } else if (x != 0) {
    layout.by_rows = x % layout.width == 0 || y * z == 1;
  } else if (layout.width > 1) {
    return vectorize_both_ways(kernel, layout, options);
  }
  vectorize_as(kernel, layout, options);
}

}  // namespace lanefuse::passes
