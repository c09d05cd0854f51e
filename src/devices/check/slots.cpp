#include "devices/check/slots.hpp"

#include <algorithm>
#include <map>

namespace lanefuse::check {

namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

/// Positions count instructions in the order of the text.
struct Life {
  Value value;
  const Instruction* definition = nullptr;
  int first = 0;
  int last = 0;
  /// Where a variable is set, in order.
  std::vector<int> sets;
};

class Lives {
 public:
  explicit Lives(const ir::Function& kernel) : by_id(kernel.value_count) {
    for (const ir::Parameter& parameter : kernel.parameters) define(parameter.value, nullptr);
    visit(kernel.body);
  }

  std::vector<Life> by_id;
  std::vector<std::uint32_t> in_order;

 private:
  struct OpenLoop {
    int first = 0;
    /// Values from before the loop, which its next round needs again.
    std::vector<Value> used;
  };

  void define(Value value, const Instruction* definition) {
    by_id[value.id] = {value, definition, position_, position_};
    in_order.push_back(value.id);
  }

  void use(Value value) {
    Life& life = by_id[value.id];
    life.last = position_;
    const auto outermost = std::ranges::upper_bound(loops_, life.first, {}, &OpenLoop::first);
    if (outermost != loops_.end()) outermost->used.push_back(value);
  }

  void visit(const ir::Region& region) {
    for (const Instruction& instruction : region.body) {
      ++position_;
      for (const Value operand : instruction.operands) use(operand);
      for (const Value result : instruction.results) define(result, &instruction);
      if (instruction.op == Op::Set) by_id[instruction.operands[0].id].sets.push_back(position_);
      if (instruction.op == Op::Loop) {
        visit_loop(instruction);
      } else {
        for (const ir::Region& nested : instruction.regions) visit(nested);
      }
      for (const Value result : instruction.results) by_id[result.id].last = position_;
    }
  }

  void visit_loop(const Instruction& loop) {
    const ir::Region& body = loop.regions[0];
    for (const Value argument : body.arguments) define(argument, &loop);
    loops_.push_back({position_, body.arguments});
    visit(body);
    for (const Value value : loops_.back().used) by_id[value.id].last = position_;
    loops_.pop_back();
  }

  int position_ = 0;
  std::vector<OpenLoop> loops_;
};

/// The variable that `life` can be read from for as long as it lasts, if it is a `get`.
Life* unchanged_variable(const Life& life, std::vector<Life>& lives) {
  if (life.definition == nullptr || life.definition->op != Op::Get) return nullptr;
  Life& variable = lives[life.definition->operands[0].id];
  const auto next_set = std::ranges::upper_bound(variable.sets, life.first);
  return next_set == variable.sets.end() || *next_set > life.last ? &variable : nullptr;
}

class Planner {
 public:
  explicit Planner(const ir::Function& kernel) : lives_(kernel) {
    plan.slot_of.resize(kernel.value_count);
    for (const Life& life : lives_.by_id) {
      if (Life* variable = unchanged_variable(life, lives_.by_id)) {
        variable->last = std::max(variable->last, life.last);
      }
    }
    for (const std::uint32_t id : lives_.in_order) plan.slot_of[id] = place(lives_.by_id[id]);
  }

  SlotPlan plan;

 private:
  Slot append(int lanes, ir::Bits bits = 0) {
    plan.initial.insert(plan.initial.end(), lanes, {bits});
    return plan.initial.size() - lanes;
  }

  Slot place(const Life& life) {
    const int lanes = life.value.type.lanes;
    const Instruction* definition = life.definition;
    if (definition == nullptr || definition->op == Op::Alloc) return append(lanes);
    if (definition->op == Op::Const && (definition->attributes.flags & ir::Undefined) == 0) {
      const ir::Bits bits = definition->attributes.imm;
      const auto [known, is_new] = constants_.try_emplace({bits, lanes});
      if (is_new) known->second = append(lanes, bits);
      return known->second;
    }
    if (const Life* variable = unchanged_variable(life, lives_.by_id)) {
      return plan.slot_of[variable->value.id];
    }
    std::multimap<int, Slot>& taken = taken_until_[lanes];
    const bool reuses = !taken.empty() && taken.begin()->first < life.first;
    const Slot slot = reuses ? taken.extract(taken.begin()).mapped() : append(lanes);
    taken.emplace(life.last, slot);
    return slot;
  }

  Lives lives_;
  std::map<std::pair<ir::Bits, int>, Slot> constants_;
  /// By number of lanes.
  std::map<int, std::multimap<int, Slot>> taken_until_;
};

}  // namespace

SlotPlan plan_slots(const ir::Function& kernel) { return Planner(kernel).plan; }

}  // namespace lanefuse::check
