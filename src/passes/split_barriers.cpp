// Subgroups may take different ways to their barriers; `split_in_step` does better where none can.
//
// The code is cut into stages: at each barrier, and around each construct that holds one. A
// subgroup goes from stage to stage until it meets a barrier, notes where to resume, and lets the
// next one run. What one stage leaves for another is kept in the subgroup's frame. Constructs
// without a barrier, and so the inner loops, stay as they are.

#include <algorithm>
#include <deque>
#include <optional>

#include "passes/rebuild.hpp"
#include "passes/subgroup_frames.hpp"
#include "passes/vectorize_steps.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Instruction;
using ir::Op;
using ir::Region;
using ir::Value;
using Point = SubgroupLayout::Point;

namespace {

void remove_barriers(Region& region) {
  std::erase_if(region.body, [](const Instruction& each) { return each.op == Op::Barrier; });
  for (Instruction& instruction : region.body) {
    for (Region& nested : instruction.regions) remove_barriers(nested);
  }
}

void run_in_turn(Region& body, const SubgroupLayout& layout) {
  remove_barriers(body);
  layout.for_each([&](const Point& origin) {
    ir::walk(body, [&](Instruction& each) {
      if (each.op == Op::SubgroupId) redefine(each, origin[each.attributes.imm]);
    });
    for (Instruction& instruction : body.body) {
      if (instruction.op != Op::Return) builder().append(std::move(instruction));
    }
  });
}

class BarrierSplitter {
 public:
  explicit BarrierSplitter(const SubgroupLayout& layout)
      : frames_(layout), cuts_(builder().function().label_count) {}

  void run(Region& body) {
    for (const ir::Parameter& each : builder().function().parameters)
      homes_[each.value].shared = true;
    stages_.resize(first_stage + 1);
    // A frame starts with the stage at which to resume.
    frames_.reserve(sizeof(std::int32_t), sizeof(std::int32_t));
    cut(body, first_stage);
    for (int stage = first_stage; stage < std::ssize(stages_); ++stage) find_imports(stage);
    frames_.allocate();
    run_rounds();
  }

 private:
  /// Stage 0 is where a subgroup rests after it has returned.
  static constexpr int finished = 0;
  static constexpr int first_stage = 1;
  static constexpr int no_stage = -1;

  struct Stage {
    std::vector<Instruction> code;
    /// Values that it reads from the frame.
    std::vector<Value> imports;
    /// It ends with a jump, a barrier that resumes at `next`, or an `if` between `next` and the
    /// stage after that.
    int next = finished;
  };
  /// The stages that a construct with a barrier has become.
  struct Cut {
    const Instruction* construct = nullptr;
    int start = 0;
    int after = 0;
  };
  struct Home {
    /// The same for all subgroups, and worked out before any runs.
    bool shared = false;
    int stage = no_stage;
    int last_importer = no_stage;
  };

  int new_stage() {
    stages_.emplace_back();
    return static_cast<int>(stages_.size()) - 1;
  }

  bool can_be_shared(const Instruction& instruction) {
    if (instruction.op == Op::Alloc) return instruction.result().type.space != ir::Space::Private;
    return has(instruction.op, ir::Pure) && instruction.op != Op::SubgroupId &&
           std::ranges::all_of(instruction.operands, [&](Value v) { return homes_[v].shared; });
  }

  void cut(Region& region, int stage) {
    for (Instruction& instruction : region.body) {
      if (can_be_shared(instruction)) {
        homes_[instruction.result()].shared = true;
        builder().append(std::move(instruction));
      } else if (instruction.op == Op::Barrier) {
        stages_[stage].code.push_back(instruction);
        stage = stages_[stage].next = new_stage();
      } else if (holds_barrier(instruction)) {
        stage = cut_construct(instruction, stage);
      } else {
        stages_[stage].code.push_back(std::move(instruction));
      }
    }
  }

  /// Gives the stage that follows the construct.
  int cut_construct(Instruction& construct, int stage) {
    const int after = new_stage();
    const int start = new_stage();
    if (construct.op == Op::If) new_stage();
    cuts_[construct.attributes.label] = {&construct, start, after};
    for (const Value result : construct.results) frames_.give_slot(result);
    for (const Value argument : construct.regions[0].arguments) frames_.give_slot(argument);
    // Entering a loop or a block is the same as repeating it.
    const Op entry = construct.op == Op::If ? Op::If : Op::Repeat;
    stages_[stage].code.push_back({entry, {}, construct.operands, construct.attributes});
    stages_[stage].next = start;
    for (int i = 0; i < std::ssize(construct.regions); ++i) cut(construct.regions[i], start + i);
    return after;
  }

  void find_imports(int stage) {
    Region code = {.body = std::move(stages_[stage].code)};
    ir::walk(code, [&](const Instruction& instruction) {
      for (const Value operand : instruction.operands) {
        Home& home = homes_[operand];
        if (home.shared || home.stage == stage || home.last_importer == stage) continue;
        home.last_importer = stage;
        stages_[stage].imports.push_back(operand);
        frames_.give_slot(operand);
      }
      for (const Value result : instruction.results) homes_[result].stage = stage;
      for (const Region& region : instruction.regions) {
        for (const Value argument : region.arguments) homes_[argument].stage = stage;
      }
      frames_.house_array(instruction);
    });
    stages_[stage].code = std::move(code.body);
  }

  void run_rounds() {
    frames_.for_each([&] { store(frames_.current(), constant(int32, first_stage)); });
    waiting_.emplace(constant(bool_, 1));
    while_([&] { return waiting_->get(); },
           [&] {
             waiting_->set(0);
             frames_.for_each([&] { resume(); });
           });
  }

  void resume() {
    builder().loop({load(int32, frames_.current()).value()}, {},
                   [&](ir::Label label, std::span<const Value> stage) {
                     dispatcher_ = label;
                     dispatch(stage[0], 0, static_cast<int>(stages_.size()));
                     return std::vector{stage[0]};
                   });
  }

  void dispatch(Expr stage, int first, int end) {
    const int middle = (first + end) / 2;
    if (middle == first) return first == finished ? builder().exit(dispatcher_) : emit_stage(first);
    if_(
        stage < middle, [&] { dispatch(stage, first, middle); },
        [&] { dispatch(stage, middle, end); });
  }

  void emit_stage(int index) {
    Stage& stage = stages_[index];
    for (const Value value : stage.imports)
      imported_[value] = {index, load(value.type, frames_.slot(value))};
    for (Instruction& instruction : stage.code) emit(instruction, index);
  }

  void go_to(Expr stage) { builder().repeat(dispatcher_, {stage.value()}); }

  void suspend(int resume_at) {
    store(frames_.current(), constant(int32, resume_at));
    if (resume_at != finished) waiting_->set(1);
    builder().exit(dispatcher_);
  }

  void jump(const Instruction& jump, const Cut& target) {
    const bool repeats = jump.op == Op::Repeat;
    const Instruction& construct = *target.construct;
    const std::vector<Value>& receivers =
        repeats ? construct.regions[0].arguments : construct.results;
    for (std::size_t i = 0; i < receivers.size(); ++i)
      store(frames_.slot(receivers[i]), jump.operands[i]);
    go_to(constant(int32, repeats ? target.start : target.after));
  }

  void emit(Instruction& instruction, int stage) {
    for (Value& operand : instruction.operands) {
      if (imported_[operand].first == stage) operand = imported_[operand].second.value();
    }
    const Op op = instruction.op;
    const int next = stages_[stage].next;
    if (op == Op::Barrier || op == Op::Return) return suspend(op == Op::Barrier ? next : finished);
    if (op == Op::If && instruction.regions.empty()) {
      return go_to(select(instruction.operands[0], constant(int32, next), next + 1));
    }
    if (op == Op::Exit || op == Op::Repeat) {
      const Cut& target = cuts_[instruction.attributes.label];
      if (target.construct != nullptr) return jump(instruction, target);
    }
    emit_in_place(instruction, stage);
  }

  void emit_in_place(Instruction& instruction, int stage) {
    const std::vector<Value> results = instruction.results;
    frames_.localise(instruction);
    for (Region& region : instruction.regions) {
      region = builder().region(region.arguments, [&] {
        for (Instruction& nested : region.body) emit(nested, stage);
      });
    }
    builder().append(std::move(instruction));
    for (const Value result : results) {
      if (frames_.has_slot(result)) store(frames_.slot(result), result);
    }
  }

  SubgroupFrames frames_;
  std::deque<Stage> stages_;
  /// By label.
  std::vector<Cut> cuts_;
  ValueMap<Home> homes_;
  /// The last stage that loaded a value from the frame, and what it got.
  ValueMap<std::pair<int, Expr>> imported_;

  ir::Label dispatcher_ = 0;
  std::optional<Var> waiting_;
};

}  // namespace

void split_barriers(ir::Function& kernel, const SubgroupLayout& layout) {
  if (layout.max_subgroups() == 1 || std::ranges::none_of(kernel.body.body, holds_barrier)) {
    rebuild(kernel, [&](Region& body) { run_in_turn(body, layout); });
  } else if (may_spin(kernel) || !split_in_step(kernel, layout)) {
    rebuild(kernel, [&](Region& body) { BarrierSplitter(layout).run(body); });
  }
  kernel.per_group = true;
}

}  // namespace lanefuse::passes
