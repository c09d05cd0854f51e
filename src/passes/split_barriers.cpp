// The code is cut into stages: at each barrier, and around each construct that holds one. A
// subgroup goes from stage to stage until it meets a barrier, notes where to resume, and lets the
// next one run. What one stage leaves for another is kept in the subgroup's frame. Constructs
// without a barrier, and so the inner loops, stay as they are.

#include <algorithm>
#include <bit>
#include <deque>
#include <optional>

#include "ir/verify.hpp"
#include "passes/rebuild.hpp"
#include "passes/substitution.hpp"
#include "passes/vectorize_steps.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Instruction;
using ir::Op;
using ir::Region;
using ir::Value;
using Point = SubgroupLayout::Point;

namespace {

constexpr int cache_line = 64;

bool holds_barrier(const Instruction& instruction) {
  return instruction.op == Op::Barrier ||
         std::ranges::any_of(instruction.regions, [](const Region& region) {
           return std::ranges::any_of(region.body, holds_barrier);
         });
}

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
      : layout_(layout), cuts_(builder().function().label_count) {}

  void run(Region& body) {
    for (const ir::Parameter& each : builder().function().parameters)
      homes_[each.value].shared = true;
    stages_.resize(first_stage + 1);
    reserve(sizeof(std::int32_t), sizeof(std::int32_t));
    cut(body, first_stage);
    for (int stage = first_stage; stage < std::ssize(stages_); ++stage) find_imports(stage);
    run_rounds(allocate_frames());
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
    /// Its place in the frame, if it has one.
    std::optional<std::int64_t> offset;
  };

  int new_stage() {
    stages_.emplace_back();
    return static_cast<int>(stages_.size()) - 1;
  }

  std::int64_t reserve(std::int64_t bytes, std::int64_t alignment) {
    frame_alignment_ = std::max(frame_alignment_, alignment);
    frame_bytes_ = round_up(frame_bytes_, alignment) + bytes;
    return frame_bytes_ - bytes;
  }

  void give_slot(Value value) {
    if (homes_[value].offset) return;
    const unsigned bytes = value.type.bytes(builder().function().address_bits);
    homes_[value].offset = reserve(bytes, std::min<int>(std::bit_ceil(bytes), cache_line));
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
    for (const Value result : construct.results) give_slot(result);
    for (const Value argument : construct.regions[0].arguments) give_slot(argument);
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
        give_slot(operand);
      }
      for (const Value result : instruction.results) homes_[result].stage = stage;
      for (const Region& region : instruction.regions) {
        for (const Value argument : region.arguments) homes_[argument].stage = stage;
      }
      if (instruction.op == Op::Alloc && instruction.result().type.space == ir::Space::Private) {
        private_offsets_[instruction.result()] =
            reserve(instruction.attributes.imm, instruction.attributes.align);
      }
    });
    stages_[stage].code = std::move(code.body);
  }

  Expr allocate_frames() {
    frame_bytes_ = round_up(frame_bytes_, frame_alignment_);
    const std::uint64_t bytes = frame_bytes_ * layout_.max_subgroups();
    if (bytes > ir::max_alloc_bytes) {
      fail<CompileError>(
          "kernel '{}' may keep {} bytes for a group that waits at a barrier, and {} is the limit; "
          "use smaller private arrays, or require a group size",
          builder().function().name, bytes, ir::max_alloc_bytes);
    }
    const auto align = static_cast<std::uint32_t>(frame_alignment_);
    return builder().emit(Op::Alloc, ir::Type::pointer(ir::Space::Private), {},
                          {.imm = bytes, .align = align, .text = "frames"});
  }

  void run_rounds(Expr frames) {
    const auto enter = [&](const Point& origin) {
      origin_ = origin;
      frame_ = builder().ptr_add(frames.value(), layout_.number(origin).value(), frame_bytes_);
    };
    layout_.for_each([&](const Point& origin) {
      enter(origin);
      store(frame_, constant(int32, first_stage));
    });
    waiting_.emplace(constant(bool_, 1));
    while_([&] { return waiting_->get(); },
           [&] {
             waiting_->set(0);
             layout_.for_each([&](const Point& origin) {
               enter(origin);
               resume();
             });
           });
  }

  void resume() {
    builder().loop({load(int32, frame_).value()}, {},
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

  Expr slot(Value value) { return advance_bytes(frame_, *homes_[value].offset); }

  void emit_stage(int index) {
    Stage& stage = stages_[index];
    for (const Value value : stage.imports)
      imported_[value] = {index, load(value.type, slot(value))};
    for (Instruction& instruction : stage.code) emit(instruction, index);
  }

  void go_to(Expr stage) { builder().repeat(dispatcher_, {stage.value()}); }

  void suspend(int resume_at) {
    store(frame_, constant(int32, resume_at));
    if (resume_at != finished) waiting_->set(1);
    builder().exit(dispatcher_);
  }

  void jump(const Instruction& jump, const Cut& target) {
    const bool repeats = jump.op == Op::Repeat;
    const Instruction& construct = *target.construct;
    const std::vector<Value>& receivers =
        repeats ? construct.regions[0].arguments : construct.results;
    for (std::size_t i = 0; i < receivers.size(); ++i) store(slot(receivers[i]), jump.operands[i]);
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
    if (instruction.op == Op::SubgroupId)
      redefine(instruction, origin_[instruction.attributes.imm]);
    if (instruction.op == Op::Alloc && results[0].type.space == ir::Space::Private) {
      const Expr offset = constant(index_type(), private_offsets_[results[0]]);
      instruction = {Op::PtrAdd, results, {frame_.value(), offset.value()}, {.imm = 1}};
    }
    for (Region& region : instruction.regions) {
      region = builder().region(region.arguments, [&] {
        for (Instruction& nested : region.body) emit(nested, stage);
      });
    }
    builder().append(std::move(instruction));
    for (const Value result : results) {
      if (homes_[result].offset) store(slot(result), result);
    }
  }

  const SubgroupLayout& layout_;
  std::deque<Stage> stages_;
  /// By label.
  std::vector<Cut> cuts_;
  ValueMap<Home> homes_;
  ValueMap<std::int64_t> private_offsets_;
  /// The last stage that loaded a value from the frame, and what it got.
  ValueMap<std::pair<int, Expr>> imported_;
  /// A frame starts with the stage at which to resume.
  std::int64_t frame_bytes_ = 0;
  std::int64_t frame_alignment_ = 1;

  Point origin_;
  Expr frame_;
  ir::Label dispatcher_ = 0;
  std::optional<Var> waiting_;
};

}  // namespace

void split_barriers(ir::Function& kernel, const SubgroupLayout& layout) {
  rebuild(kernel, [&](Region& body) {
    if (layout.max_subgroups() == 1 || std::ranges::none_of(body.body, holds_barrier)) {
      run_in_turn(body, layout);
    } else {
      BarrierSplitter(layout).run(body);
    }
  });
  kernel.per_group = true;
}

}  // namespace lanefuse::passes
