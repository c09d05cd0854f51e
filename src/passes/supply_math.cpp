#include "passes/supply_math.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "mathlib/stand_ins.hpp"
#include "passes/passes.hpp"
#include "passes/rebuild.hpp"
#include "passes/substitution.hpp"

namespace lanefuse::passes {

using namespace lang;

namespace {

Expr call_for_each_lane(const ir::Function& callee, const ir::Instruction& instruction) {
  Exprs results(instruction.result().type.lanes);
  Exprs arguments(instruction.operands.size());
  for (int lane = 0; lane < std::ssize(results); ++lane) {
    std::ranges::transform(instruction.operands, arguments.begin(),
                           [&](Expr operand) { return extract(operand, lane); });
    results[lane] = call(callee, arguments).front();
  }
  return pack(results);
}

class Supplier {
 public:
  explicit Supplier(FunctionRef<bool(ir::Op, DType)> is_missing) : is_missing_(is_missing) {}

  void supply(ir::Function& function) {
    bool lacks_any = false;
    ir::walk(function.body,
             [&](const ir::Instruction& each) { lacks_any |= replacement(each) != nullptr; });
    if (!lacks_any) return;
    Substitution values;
    rebuild(function, [&](ir::Region& body) { expand(body, values); });
  }

 private:
  /// A function that lacks nothing itself, or null if the instruction may stay.
  const ir::Function* replacement(const ir::Instruction& instruction) {
    if (instruction.results.empty()) return nullptr;
    const DType type = instruction.result().type.element;
    if (!mathlib::has_stand_in(instruction.op, type)) return nullptr;
    const auto [entry, is_new] = replacements_.try_emplace({instruction.op, type});
    if (is_new && is_missing_(instruction.op, type)) {
      ir::Function stand_in = mathlib::stand_in(instruction.op, type);
      promote_variables(stand_in);
      merge_common(stand_in);
      remove_dead_code(stand_in);
      supply(stand_in);
      entry->second = std::move(stand_in);
    }
    return entry->second ? &*entry->second : nullptr;
  }

  void expand(ir::Region& region, Substitution& values) {
    for (ir::Instruction& instruction : region.body) {
      values.apply(instruction);
      builder().set_location(instruction.location);
      if (const ir::Function* stand_in = replacement(instruction)) {
        values.replace(instruction.result(), call_for_each_lane(*stand_in, instruction).value());
        continue;
      }
      for (ir::Region& nested : instruction.regions) {
        nested = builder().region(nested.arguments, [&] { expand(nested, values); });
      }
      builder().append(std::move(instruction));
    }
  }

  FunctionRef<bool(ir::Op, DType)> is_missing_;
  std::map<std::pair<ir::Op, DType>, std::optional<ir::Function>> replacements_;
};

}  // namespace

void supply_math(ir::Function& function, FunctionRef<bool(ir::Op, DType)> is_missing) {
  Supplier(is_missing).supply(function);
}

}  // namespace lanefuse::passes
