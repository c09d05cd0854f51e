#include "devices/vc4/compiler/lowering/accesses.hpp"
#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/lowering/transform.hpp"
#include "devices/vc4/compiler/ports.hpp"
#include "lang/vectors.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;
using ir::Op;

namespace {

/// About what two branches and their delay slots take. A lookup is worth more, since outside a
/// branch its wait can overlap others.
constexpr int max_operations = 8;
constexpr int more_for_a_lookup = 8;

bool is_free(Op op) { return op == Op::Const || op == Op::Splat || op == Op::Bitcast; }

bool can_flatten(const Instruction& branch) {
  int budget = max_operations - static_cast<int>(branch.results.size());
  for (const ir::Region& side : branch.regions) {
    const Instruction& last = side.body.back();
    if (last.op != Op::Exit || last.attributes.label != branch.attributes.label) return false;
    for (const Instruction& each : std::span(side.body).first(side.body.size() - 1)) {
      if (!has(each.op, ir::Pure) && !tmu_of(each)) return false;
      budget += tmu_of(each) ? more_for_a_lookup : is_free(each.op) ? 0 : -1;
    }
  }
  return budget >= 0;
}

void run_under(Expr condition, const ir::Region& side) {
  for (Instruction each : std::span(side.body).first(side.body.size() - 1)) {
    if (each.op == Op::Load) {
      const Access load(each);
      const Expr mask = splat(condition, load.type.lanes);
      each.operands = {load.pointer.value(),
                       (load.mask.exists() ? load.mask & mask : mask).value()};
    }
    builder().append(std::move(each));
  }
}

}  // namespace

void flatten_branches(ir::Function& kernel) {
  transform(kernel, [](const Instruction& each) {
    if (each.op != Op::If || !can_flatten(each)) return false;
    const Expr condition = each.operands[0];
    run_under(condition, each.regions[0]);
    run_under(!condition, each.regions[1]);
    for (std::size_t i = 0; i < each.results.size(); ++i) {
      const auto given = [&](int side) { return Expr(each.regions[side].body.back().operands[i]); };
      define(each.results[i], select(condition, given(0), given(1)));
    }
    return true;
  });
}

}  // namespace lanefuse::vc4::compiler
