#include "devices/cpu/pipeline.hpp"

#include "devices/cpu/compiler.hpp"
#include "passes/passes.hpp"
#include "passes/vectorize.hpp"

namespace lanefuse::cpu {

namespace {

/// Each copy takes LLVM about a millisecond. Beyond the limit, lowering calls one shared copy.
void inline_math_if_brief(ir::Function& kernel) {
  constexpr int max_copies = 40;
  int uses = 0;
  ir::walk(kernel.body,
           [&](const ir::Instruction& each) { uses += has(each.op, ir::Library) ? 1 : 0; });
  if (uses <= max_copies) passes::inline_math(kernel);
}

}  // namespace

passes::Pipeline pipeline(const Target& target, bool prescheduled) {
  const passes::VectorizeOptions options = {
      .width = target.float_lanes(),
      .max_group_size = max_group_size,
      .may_leave_lanes_unused = !prescheduled && target.simd != Simd::Avx512};
  passes::Pipeline list = passes::scalar_passes();
  list.insert(list.end(),
              {{"vectorize", [=](ir::Function& f) { passes::vectorize(f, options); }, true},
               {"inline-math", inline_math_if_brief},
               {"fold", passes::fold},
               {"hoist", passes::hoist_invariants},
               {"merge", passes::merge_common},
               {"dead-code", passes::remove_dead_code}});
  return list;
}

}  // namespace lanefuse::cpu
