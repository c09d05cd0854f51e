#include <algorithm>

#include "passes/passes.hpp"

namespace lanefuse::passes {

using namespace ir;

namespace {

class Hoister {
 public:
  explicit Hoister(const Function& function) : depth_(function.value_count) {}

  void visit(Region& region) {
    std::vector<Instruction> kept;
    kept.reserve(region.body.size());
    for (const Value argument : region.arguments) depth_[argument.id] = before_loop_.size();
    for (Instruction& instruction : region.body) {
      if (instruction.op == Op::Loop) before_loop_.push_back(&kept);
      for (Region& nested : instruction.regions) visit(nested);
      if (instruction.op == Op::Loop) before_loop_.pop_back();

      const std::size_t depth = least_depth(instruction);
      for (const Value result : instruction.results) depth_[result.id] = depth;
      (depth < before_loop_.size() ? *before_loop_[depth] : kept).push_back(std::move(instruction));
    }
    region.body = std::move(kept);
  }

 private:
  /// Pure instructions cannot trap, so they may leave a branch or a loop that never runs.
  [[nodiscard]] std::size_t least_depth(const Instruction& instruction) const {
    if (!has(instruction.op, Pure)) return before_loop_.size();
    std::size_t depth = 0;
    for (const Value operand : instruction.operands) depth = std::max(depth, depth_[operand.id]);
    return depth;
  }

  /// How many loops enclose each value's definition.
  std::vector<std::size_t> depth_;
  /// For each open loop, outermost first, the instructions that precede it.
  std::vector<std::vector<Instruction>*> before_loop_;
};

}  // namespace

void hoist_invariants(Function& function) { Hoister(function).visit(function.body); }

}  // namespace lanefuse::passes
