#include "devices/check/program.hpp"

#include <algorithm>
#include <limits>

#include "support/fail.hpp"

namespace lanefuse::check {

namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

class Decoder {
 public:
  explicit Decoder(Program& program)
      : program_(program),
        steps_(program.steps),
        constructs_(program.kernel.label_count),
        zero_(new_slots(1, {0})),
        always_true_(new_slots(1, {1})) {}

  /// `is_last` says that the code after the region is that after its construct.
  void decode(const ir::Region& region, const Instruction* owner = nullptr, bool is_last = true) {
    const std::size_t outer_lives = lives_.size();
    for (const Instruction& instruction : region.body) {
      if (has(instruction.op, ir::Structured)) {
        decode_construct(instruction);
      } else if (has(instruction.op, ir::Terminator)) {
        decode_terminator(instruction, owner, is_last);
      } else if (info(instruction.op).rule == ir::Rule::Query) {
        add(Code::Query, instruction);
      } else if (info(instruction.op).rule == ir::Rule::Special) {
        decode_special(instruction);
      } else {
        const DType type = instruction.operands.front().type.element;
        add_lane_wise(instruction, ir::lane_function(instruction.op, type));
      }
    }
    lives_.resize(outer_lives);
  }

 private:
  struct Construct {
    const Instruction* instruction = nullptr;
    std::size_t first_step = 0;
    std::uint32_t loop = Loop::none;
    /// How many of `lives_` began before it.
    std::size_t outer_lives = 0;
    /// Jumps that wait to learn where the construct ends.
    std::vector<std::size_t> exits;
  };

  Slot new_slots(int count, Cell initial = {}) {
    std::vector<Cell>& cells = program_.slots.initial;
    cells.insert(cells.end(), count, initial);
    return cells.size() - count;
  }

  [[nodiscard]] Slot slot(Value value) const { return program_.slots.slot_of[value.id]; }

  Step& add(Step step) {
    step.index = steps_.size();
    return steps_.emplace_back(step);
  }

  /// An operand that the instruction lacks reads as true, which is what a missing mask means.
  Step& add(Code code, const Instruction& instruction) {
    const std::vector<Value>& operands = instruction.operands;
    const auto operand = [&](std::size_t i) {
      return i < operands.size() ? slot(operands[i]) : always_true_;
    };
    const auto stride = [&](std::size_t i) -> std::uint8_t {
      return i < operands.size() && operands[i].type.is_vector() ? 1 : 0;
    };
    Step step{code, {instruction.op}, stride(0), stride(1), stride(2)};
    step.a = operand(0);
    step.b = operand(1);
    step.c = operand(2);
    step.source = &instruction;
    if (!operands.empty()) step.operation.from = operands[0].type.element;
    if (!instruction.results.empty()) {
      step.result = slot(instruction.result());
      step.lanes = instruction.result().type.lanes;
      step.operation.to = instruction.result().type.element;
    }
    return add(step);
  }

  void add_lane_wise(const Instruction& instruction, ir::LaneFunction function) {
    ensure(function != nullptr, "an operation on a type that it is not defined for");
    const bool vector = instruction.result().type.is_vector();
    add(vector ? Code::Vector : Code::Scalar, instruction).function = function;
  }

  void move(Slot to, Slot from, std::uint16_t lanes) {
    if (to == from) return;
    add({.code = lanes == 1 ? Code::Copy : Code::Move, .lanes = lanes, .result = to, .a = from});
  }

  void move(Value to, Value from) { move(slot(to), slot(from), to.type.lanes); }

  /// All at once: a loop may pass its arguments on in another order.
  void assign(const std::vector<Value>& targets, const std::vector<Value>& values) {
    std::vector<Slot> sources;
    sources.reserve(values.size());
    for (const Value value : values) {
      const auto done = targets.begin() + std::ssize(sources);
      const bool overwritten = std::find(targets.begin(), done, value) != done;
      sources.push_back(overwritten ? new_slots(value.type.lanes) : slot(value));
      move(sources.back(), slot(value), value.type.lanes);
    }
    for (std::size_t i = 0; i < targets.size(); ++i) {
      move(slot(targets[i]), sources[i], targets[i].type.lanes);
    }
  }

  void decode_construct(const Instruction& instruction) {
    Construct& construct = constructs_[instruction.attributes.label];
    construct = {.instruction = &instruction, .outer_lives = lives_.size()};
    switch (instruction.op) {
      case Op::If: decode_if(instruction); break;
      case Op::Loop: decode_loop(instruction, construct); break;
      default: decode(instruction.regions[0], &instruction); break;
    }
    for (const std::size_t exit : construct.exits) steps_[exit].immediate = steps_.size();
  }

  void decode_if(const Instruction& instruction) {
    const auto is_empty = [&](const ir::Region& region) {
      const Instruction& first = region.body.front();
      return first.op == Op::Exit && first.operands.empty() &&
             first.attributes.label == instruction.attributes.label;
    };
    const bool swapped = is_empty(instruction.regions[0]);
    const ir::Region& near = instruction.regions[swapped ? 1 : 0];
    const ir::Region& far = instruction.regions[swapped ? 0 : 1];
    const std::size_t branch = add(swapped ? Code::JumpIf : Code::JumpUnless, instruction).index;
    decode(near, &instruction, is_empty(far));
    steps_[branch].immediate = steps_.size();
    decode(far, &instruction);
  }

  void decode_loop(const Instruction& instruction, Construct& construct) {
    assign(instruction.regions[0].arguments, instruction.operands);
    construct.loop = program_.loops.size();
    const Loop loop = program_.loops.emplace_back(Loop{&instruction, loop_, new_slots(1)});
    move(loop.rounds, zero_, 1);
    construct.first_step = steps_.size();
    loop_ = construct.loop;
    decode(instruction.regions[0], &instruction);
    loop_ = loop.outer;
  }

  void decode_terminator(const Instruction& instruction, const Instruction* owner, bool is_last) {
    if (instruction.op == Op::Return) {
      add(owner == nullptr ? Code::End : Code::Return, instruction);
      return;
    }
    Construct& target = constructs_[instruction.attributes.label];
    for (const std::size_t allocation : std::span(lives_).subspan(target.outer_lives)) {
      add({.code = Code::EndLife, .immediate = allocation});
    }
    if (instruction.op == Op::Repeat) {
      assign(target.instruction->regions[0].arguments, instruction.operands);
      add({.code = Code::Repeat,
           .a = program_.loops[target.loop].rounds,
           .b = target.loop,
           .immediate = target.first_step});
      return;
    }
    assign(target.instruction->results, instruction.operands);
    const bool falls_through = is_last && target.instruction == owner;
    if (!falls_through) target.exits.push_back(add({.code = Code::Jump}).index);
  }

  void decode_special(const Instruction& instruction) {
    const std::vector<Value>& operands = instruction.operands;
    switch (instruction.op) {
      case Op::Const: return decode_constant(instruction);
      case Op::Var:
      case Op::Get: return move(instruction.result(), operands[0]);
      case Op::Set: return move(operands[0], operands[1]);
      case Op::Cast: return decode_cast(instruction);
      case Op::Bitcast: add(Code::Bitcast, instruction); return;
      case Op::PtrAdd: {
        Step& step = add(Code::PtrAdd, instruction);
        step.function = ir::cast_function(operands[1].type.element, int64);
        step.immediate = instruction.attributes.imm;
        return;
      }
      case Op::Reduce: return set_joining(add(Code::Reduce, instruction));
      case Op::Print: add(Code::Print, instruction); return;
      case Op::Alloc: return decode_allocation(instruction);
      case Op::Load:
      case Op::Store:
      case Op::AtomicLoad:
      case Op::AtomicStore:
      case Op::Atomic:
      case Op::AtomicCas: return decode_access(instruction);
      case Op::Prefetch: return;
      case Op::Fence:
        program_.has_fences = true;
        add(Code::Fence, instruction);
        return;
      default: break;
    }
    if (has(instruction.op, ir::Convergent)) return decode_convergent(instruction);
    decode_rearrangement(instruction);
  }

  /// An ordinary constant is in place from the start. An unset one is a step, for reports to name.
  void decode_constant(const Instruction& instruction) {
    if ((instruction.attributes.flags & ir::Undefined) == 0) return;
    Step& step = add(Code::Move, instruction);
    const Shadow unset = Shadow::of_unset(first_bytes(itemsize(step.operation.to)), step.index);
    step.a = new_slots(step.lanes, {instruction.attributes.imm, unset});
  }

  void decode_cast(const Instruction& instruction) {
    const Value from = instruction.operands[0];
    const Value to = instruction.result();
    if (!to.type.is_pointer()) {
      add_lane_wise(instruction, ir::cast_function(from.type.element, to.type.element));
    } else if (from.type.is_pointer()) {
      move(to, from);
    } else {
      add(Code::ToPointer, instruction);
    }
  }

  void decode_allocation(const Instruction& instruction) {
    if (instruction.result().type.space != ir::Space::Private) {
      program_.shared_allocations.push_back(&instruction);
      return;
    }
    if ((instruction.attributes.flags & ir::Scoped) != 0) {
      lives_.push_back(program_.private_allocations.size());
      add(Code::BeginLife, instruction).immediate = lives_.back();
    }
    program_.private_allocations.push_back(&instruction);
  }

  void decode_access(const Instruction& instruction) {
    const Op op = instruction.op;
    const bool is_atomic = op != Op::Load && op != Op::Store;
    const Code plain = op == Op::Load ? Code::Load : Code::Store;
    Step& step = add(is_atomic ? Code::Atomic : plain, instruction);
    const bool stores = instruction.results.empty();
    const ir::Type type = (stores ? instruction.operands[1] : instruction.result()).type;
    step.operation.to = type.element;
    step.lanes = type.lanes;
    step.moves_pointers = type.is_pointer();
    step.lane_bytes = type.scalar().bytes(program_.kernel.address_bits);
    step.is_whole = step.stride_a == 0 && instruction.operands.size() == (stores ? 2 : 1);
    step.immediate = is_atomic ? step.lanes * step.lane_bytes : instruction.attributes.align;
    if (op == Op::Atomic) set_joining(step);
    // An item may spin on a volatile flag, and only the item that sets it can show the race.
    program_.items_interleave |= is_atomic || (instruction.attributes.flags & ir::Volatile) != 0;
  }

  /// An exchange has no function.
  static void set_joining(Step& step) {
    const ir::Combine combine = step.source->attributes.combine;
    if (combine == ir::Combine::Exchange) return;
    step.operation = {ir::combining_op(combine), step.operation.to, step.operation.to};
    step.function = ir::lane_function(step.operation.op, step.operation.to);
  }

  void decode_convergent(const Instruction& instruction) {
    program_.items_interleave = true;
    Step& step = add(instruction.op == Op::Barrier ? Code::Barrier : Code::Subgroup, instruction);
    step.immediate = loop_;
    if (instruction.op == Op::SubgroupReduce) set_joining(step);
  }

  /// Operations that only move lanes.
  void decode_rearrangement(const Instruction& instruction) {
    const std::vector<Value>& operands = instruction.operands;
    Slot to = slot(instruction.result());
    const int width = operands[0].type.lanes;
    switch (instruction.op) {
      case Op::Select: add(Code::Select, instruction); return;
      case Op::Insert: add(Code::Insert, instruction); return;
      case Op::Splat:
      case Op::Extract:
      case Op::Permute: add(Code::Extract, instruction).immediate = width; return;
      case Op::Pack:
        for (const Value operand : operands) move(to++, slot(operand), 1);
        return;
      case Op::Swizzle:
        for (const int lane : instruction.attributes.lanes) {
          move(to++, slot(operands[lane / width]) + lane % width, 1);
        }
        return;
      default: bug("an operation that the check device does not know");
    }
  }

  Program& program_;
  std::vector<Step>& steps_;
  std::vector<Construct> constructs_;
  Slot zero_;
  Slot always_true_;
  /// The innermost loop around the instruction being decoded.
  std::uint32_t loop_ = Loop::none;
  /// The scoped allocations that are alive there.
  std::vector<std::size_t> lives_;
};

/// Roughly in proportion to its time, so that no kind of endless loop takes long to report.
std::uint16_t weight_of(const Step& step) {
  constexpr std::uint64_t bytes_cleared_per_step = 64;
  constexpr int slow = 4;
  if (step.code == Code::BeginLife) {
    return std::clamp<std::uint64_t>(step.source->attributes.imm / bytes_cleared_per_step, 1,
                                     std::numeric_limits<std::uint16_t>::max());
  }
  const bool is_slow = step.lane_bytes != 0 || has(step.operation.op, ir::Library);
  return step.lanes * (is_slow ? slow : 1);
}

}  // namespace

Program::Program(ir::Function function) : kernel(std::move(function)), slots(plan_slots(kernel)) {
  Decoder(*this).decode(kernel.body);
  for (Step& step : steps) step.weight = weight_of(step);
}

}  // namespace lanefuse::check
