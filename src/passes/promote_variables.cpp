// Each construct carries the outer variables that are set inside it: as results, and in a loop also
// as arguments. Dead code elimination later drops those that nobody reads.

#include <algorithm>

#include "passes/passes.hpp"
#include "passes/substitution.hpp"

namespace lanefuse::passes {

using namespace ir;

namespace {

class Promoter {
 public:
  explicit Promoter(Function& function) : function_(function), carried_(function.label_count) {}

  void run() {
    find_carried(function_.body);
    rewrite(function_.body);
  }

 private:
  void find_carried(const Region& region) {
    for (const Instruction& instruction : region.body) {
      if (instruction.op == Op::Var) depth_[instruction.result()] = open_.size();
      if (instruction.op == Op::Set) note_set(instruction.operands[0]);
      if (instruction.regions.empty()) continue;
      open_.push_back(instruction.attributes.label);
      for (const Region& nested : instruction.regions) find_carried(nested);
      open_.pop_back();
    }
  }

  void note_set(Value variable) {
    for (std::size_t level = open_.size(); level > depth_[variable]; --level) {
      std::vector<Value>& carried = carried_[open_[level - 1]];
      if (std::ranges::find(carried, variable) != carried.end()) return;
      carried.push_back(variable);
    }
  }

  void pass_current(Label label, std::vector<Value>& operands) {
    for (const Value variable : carried_[label]) operands.push_back(current_[variable]);
  }

  void receive(Label label, std::vector<Value>& definitions) {
    for (const Value variable : carried_[label]) {
      current_[variable] = definitions.emplace_back(function_.new_value(variable.type));
    }
  }

  void rewrite(Region& region) {
    for (Instruction& instruction : region.body) {
      values_.apply(instruction);
      std::vector<Value>& operands = instruction.operands;
      switch (instruction.op) {
        case Op::Var: current_[instruction.result()] = operands[0]; break;
        case Op::Set: current_[operands[0]] = operands[1]; break;
        case Op::Get: values_.replace(instruction.result(), current_[operands[0]]); break;
        case Op::Exit:
        case Op::Repeat: pass_current(instruction.attributes.label, operands); break;
        default:
          if (!instruction.regions.empty()) rewrite_construct(instruction);
      }
    }
    std::erase_if(region.body, [](const Instruction& instruction) {
      return instruction.op == Op::Var || instruction.op == Op::Get || instruction.op == Op::Set;
    });
  }

  void rewrite_construct(Instruction& construct) {
    const Label label = construct.attributes.label;
    if (construct.op == Op::Loop) {
      pass_current(label, construct.operands);
      receive(label, construct.regions[0].arguments);
    }
    std::vector<Value> on_entry;
    pass_current(label, on_entry);
    for (Region& region : construct.regions) {
      for (std::size_t i = 0; i < on_entry.size(); ++i) current_[carried_[label][i]] = on_entry[i];
      rewrite(region);
    }
    receive(label, construct.results);
  }

  Function& function_;
  std::vector<std::vector<Value>> carried_;
  std::vector<Label> open_;
  /// How many constructs enclose a variable's definition.
  ValueMap<std::size_t> depth_;
  ValueMap<Value> current_;
  Substitution values_;
};

}  // namespace

void promote_variables(Function& function) { Promoter(function).run(); }

}  // namespace lanefuse::passes
