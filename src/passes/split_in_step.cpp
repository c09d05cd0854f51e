// Where a whole group takes the same way to each barrier, the constructs around barriers run once
// for the group, and each stretch of code between them becomes a plain loop over the subgroups.
// What a later stretch needs is worked out again if that is cheap, and otherwise kept in a frame.

#include <algorithm>

#include "passes/rebuild.hpp"
#include "passes/subgroup_frames.hpp"
#include "passes/uniformity.hpp"
#include "passes/vectorize_steps.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Instruction;
using ir::Op;
using ir::Region;
using ir::Value;

namespace {

/// Ids, and the masks and addresses made of them, take fewer instructions than this.
constexpr int max_recomputed = 16;

/// For an instruction of a region that runs once for the group.
bool is_for_the_group(const Instruction& instruction, const UniformityAnalysis& analysis) {
  return has(instruction.op, ir::Structured) &&
         (analysis.flow(instruction.attributes.label).escaped || holds_barrier(instruction));
}

bool stays_in_step(const Region& region, const UniformityAnalysis& analysis) {
  return std::ranges::all_of(region.body, [&](const Instruction& each) {
    if (!is_for_the_group(each, analysis)) return true;
    return analysis.flow(each.attributes.label).uniformity <= Uniformity::Group &&
           std::ranges::all_of(each.regions,
                               [&](const Region& inner) { return stays_in_step(inner, analysis); });
  });
}

class StepSplitter {
 public:
  StepSplitter(const UniformityAnalysis& analysis, const SubgroupLayout& layout)
      : analysis_(analysis), frames_(layout), constructs_(builder().function().label_count) {}

  void run(const Region& body) {
    for (const ir::Parameter& each : builder().function().parameters) {
      homes_[each.value].shared = true;
    }
    survey(body);
    frames_.allocate();
    emit(body);
  }

 private:
  struct Home {
    /// The group has one, outside the loops over subgroups.
    bool shared = false;
    int stretch = -1;
    /// Set if it follows from the subgroup's id and shared values, in `cost` instructions.
    const Instruction* recipe = nullptr;
    int cost = 0;
  };

  [[nodiscard]] bool ends_stretch(const Instruction& instruction) const {
    return instruction.op == Op::Barrier || has(instruction.op, ir::Terminator) ||
           is_for_the_group(instruction, analysis_);
  }

  [[nodiscard]] bool is_shared(const Instruction& instruction) const {
    if (instruction.op == Op::Alloc) return instruction.result().type.space != ir::Space::Private;
    return has(instruction.op, ir::Pure) && instruction.op != Op::SubgroupId &&
           std::ranges::all_of(instruction.operands, [&](Value v) { return homes_[v].shared; });
  }

  /// Where the operands of a jump or a loop go; none for an `if`, a barrier or a return.
  [[nodiscard]] std::span<const Value> receivers(const Instruction& end) const {
    if (end.op == Op::Loop) return end.regions[0].arguments;
    if (end.op == Op::Exit) return constructs_[end.attributes.label]->results;
    if (end.op == Op::Repeat) return constructs_[end.attributes.label]->regions[0].arguments;
    return {};
  }

  void survey(const Region& region) {
    for (const Instruction& instruction : region.body) {
      if (ends_stretch(instruction)) {
        survey_end(instruction);
      } else if (is_shared(instruction)) {
        homes_[instruction.result()].shared = true;
      } else {
        survey_in_stretch(instruction);
        note_recipe(instruction);
      }
    }
  }

  void survey_end(const Instruction& end) {
    if (has(end.op, ir::Structured)) {
      constructs_[end.attributes.label] = &end;
      for (const Value result : end.results) place_receiver(result);
      for (const Value argument : end.regions[0].arguments) place_receiver(argument);
    }
    const std::span to = receivers(end);
    for (std::size_t i = 0; i < end.operands.size(); ++i) {
      const Value operand = end.operands[i];
      if (i < to.size() && !homes_[to[i]].shared) {
        note_use(operand);
      } else if (!homes_[operand].shared) {
        frames_.give_slot(operand);
      }
    }
    ++stretch_;
    for (const Region& inner : end.regions) survey(inner);
  }

  void place_receiver(Value receiver) {
    homes_[receiver].shared = analysis_.shape(receiver).uniformity <= Uniformity::Group;
    if (!homes_[receiver].shared) frames_.give_slot(receiver);
  }

  void survey_in_stretch(const Instruction& instruction) {
    for (const Value operand : instruction.operands) note_use(operand);
    for (const Value result : instruction.results) homes_[result].stretch = stretch_;
    frames_.house_array(instruction);
    for (const Region& region : instruction.regions) {
      for (const Value argument : region.arguments) homes_[argument].stretch = stretch_;
      for (const Instruction& nested : region.body) survey_in_stretch(nested);
    }
  }

  void note_use(Value value) {
    const Home home = homes_[value];
    if (!home.shared && home.stretch != stretch_ && home.recipe == nullptr)
      frames_.give_slot(value);
  }

  void note_recipe(const Instruction& instruction) {
    const Op op = instruction.op;
    const bool is_slow = has(op, ir::Library) || op == Op::Div || op == Op::Rem || op == Op::Sqrt;
    if (is_slow || !(has(op, ir::Pure) || op == Op::Alloc)) return;
    int cost = 1;
    for (const Value operand : instruction.operands) {
      const Home home = homes_[operand];
      if (!home.shared && home.recipe == nullptr) return;
      cost += home.cost;
    }
    if (cost <= max_recomputed)
      homes_[instruction.result()] = {false, stretch_, &instruction, cost};
  }

  void emit(const Region& region) {
    std::vector<const Instruction*> stretch;
    for (const Instruction& instruction : region.body) {
      if (ends_stretch(instruction)) {
        emit_stretch(stretch, instruction);
        stretch.clear();
        emit_end(instruction);
      } else if (is_shared(instruction)) {
        builder().append(instruction);
      } else {
        stretch.push_back(&instruction);
      }
    }
  }

  /// Also hands each subgroup's own operands of `end` to their receivers.
  void emit_stretch(std::span<const Instruction* const> code, const Instruction& end) {
    const std::span to = receivers(end);
    const auto is_own = [&](Value value) { return !homes_[value].shared; };
    if (code.empty() && std::ranges::none_of(to, is_own)) return;
    frames_.for_each([&] {
      local_ = {};
      for (const Instruction* instruction : code) emit_in_stretch(*instruction);
      // Every operand is read before any slot is overwritten.
      std::vector<std::pair<Value, Value>> moves;
      for (std::size_t i = 0; i < to.size(); ++i) {
        if (is_own(to[i]) && to[i] != end.operands[i])
          moves.emplace_back(to[i], in_stretch(end.operands[i]));
      }
      for (const auto& [receiver, value] : moves) store(frames_.slot(receiver), value);
    });
  }

  void emit_in_stretch(const Instruction& instruction) {
    Region copy = {.body = {instruction}};
    ir::walk(copy, [&](Instruction& each) {
      for (Value& operand : each.operands) operand = in_stretch(operand);
      for (const Value result : each.results) local_[result] = result;
      for (const Region& region : each.regions) {
        for (const Value argument : region.arguments) local_[argument] = argument;
      }
      frames_.localise(each);
    });
    builder().append(std::move(copy.body.front()));
    for (const Value result : instruction.results) {
      if (frames_.has_slot(result)) store(frames_.slot(result), result);
    }
  }

  /// Records what it takes to have the value in the current loop over subgroups.
  Value in_stretch(Value value) {
    const Home home = homes_[value];
    if (home.shared) return value;
    if (local_[value].exists()) return local_[value];
    if (home.recipe == nullptr)
      return local_[value] = load(value.type, frames_.slot(value)).value();
    Instruction again = *home.recipe;
    for (Value& operand : again.operands) operand = in_stretch(operand);
    frames_.localise(again);
    const Value result = builder().emit(again.op, value.type, again.operands, again.attributes);
    return local_[value] = result;
  }

  /// For a value on which all subgroups agree.
  Value for_the_group(Value value) {
    return homes_[value].shared ? value : load(value.type, frames_.first_slot(value)).value();
  }

  [[nodiscard]] std::vector<Value> shared_among(std::vector<Value> values) const {
    std::erase_if(values, [&](Value value) { return !homes_[value].shared; });
    return values;
  }

  void emit_end(const Instruction& end) {
    if (end.op == Op::Barrier || end.op == Op::Return) return;
    Instruction once = {end.op, shared_among(end.results), {}, end.attributes};
    const std::span to = receivers(end);
    for (std::size_t i = 0; i < end.operands.size(); ++i) {
      if (i >= to.size() || homes_[to[i]].shared)
        once.operands.push_back(for_the_group(end.operands[i]));
    }
    for (const Region& region : end.regions) {
      once.regions.push_back(
          builder().region(shared_among(region.arguments), [&] { emit(region); }));
    }
    builder().append(std::move(once));
  }

  const UniformityAnalysis& analysis_;
  SubgroupFrames frames_;
  /// By label.
  std::vector<const Instruction*> constructs_;
  ValueMap<Home> homes_;
  int stretch_ = 0;
  /// What stands for each value in the loop that is being recorded.
  ValueMap<Value> local_;
};

}  // namespace

bool split_in_step(ir::Function& kernel, const SubgroupLayout& layout) {
  const UniformityAnalysis analysis(kernel);
  if (!stays_in_step(kernel.body, analysis)) return false;
  rebuild(kernel, [&](Region& body) { StepSplitter(analysis, layout).run(body); });
  return true;
}

}  // namespace lanefuse::passes
