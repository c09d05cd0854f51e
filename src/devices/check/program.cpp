#include "devices/check/program.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace lanefuse::check {

namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

constexpr Slot no_slot = ~Slot{0};

class Decoder {
 public:
  explicit Decoder(Program& program) : program_(program), constructs_(program.kernel.label_count) {
    program.slot_of.assign(program.kernel.value_count, no_slot);
    always_true_ = new_slots(1, 1);
    for (const ir::Parameter& parameter : program.kernel.parameters) slot(parameter.value);
  }

  void decode(const ir::Region& region) {
    for (const Instruction& instruction : region.body) {
      if (has(instruction.op, ir::Structured)) {
        decode_construct(instruction);
      } else if (has(instruction.op, ir::Terminator)) {
        decode_terminator(instruction);
      } else if (info(instruction.op).rule == ir::Rule::Query) {
        add(Code::Query, instruction);
      } else if (info(instruction.op).rule == ir::Rule::Special) {
        decode_special(instruction);
      } else {
        const DType type = instruction.operands.front().type.element;
        add_lane_wise(instruction, ir::lane_function(instruction.op, type));
      }
    }
  }

 private:
  struct Construct {
    const Instruction* instruction = nullptr;
    std::size_t first_step = 0;
    /// Jumps that wait to learn where the construct ends.
    std::vector<std::size_t> exits;
  };

  Slot new_slots(int count, ir::Bits initial = 0) {
    std::vector<ir::Bits>& slots = program_.initial_slots;
    slots.insert(slots.end(), count, initial);
    return slots.size() - count;
  }

  Slot slot(Value value) {
    Slot& known = program_.slot_of[value.id];
    if (known == no_slot) known = new_slots(slot_count(value.type));
    return known;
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
    Step step{code, stride(0), stride(1), stride(2)};
    step.a = operand(0);
    step.b = operand(1);
    step.c = operand(2);
    step.source = &instruction;
    if (!instruction.results.empty()) {
      step.result = slot(instruction.result());
      step.lanes = instruction.result().type.lanes;
    }
    return program_.steps.emplace_back(step);
  }

  void add_lane_wise(const Instruction& instruction, ir::LaneFunction function) {
    ensure(function != nullptr, "an operation on a type that it is not defined for");
    const bool vector = instruction.result().type.is_vector();
    add(vector ? Code::Vector : Code::Scalar, instruction).function = function;
  }

  void move(Slot to, Slot from, int count) {
    program_.steps.push_back(
        {.code = Code::Move, .lanes = static_cast<std::uint32_t>(count), .result = to, .a = from});
  }

  void move(Value to, Value from) { move(slot(to), slot(from), slot_count(to.type)); }

  /// All at once: a loop may pass its arguments on in another order.
  void assign(const std::vector<Value>& targets, const std::vector<Value>& values) {
    std::vector<Slot> sources;
    sources.reserve(values.size());
    for (const Value value : values) {
      const bool overwritten = std::ranges::find(targets, value) != targets.end();
      sources.push_back(overwritten ? new_slots(slot_count(value.type)) : slot(value));
      if (overwritten) move(sources.back(), slot(value), slot_count(value.type));
    }
    for (std::size_t i = 0; i < targets.size(); ++i) {
      move(slot(targets[i]), sources[i], slot_count(targets[i].type));
    }
  }

  void decode_construct(const Instruction& instruction) {
    std::vector<Step>& steps = program_.steps;
    Construct& construct = constructs_[instruction.attributes.label];
    construct.instruction = &instruction;
    if (instruction.op == Op::Loop) assign(instruction.regions[0].arguments, instruction.operands);
    construct.first_step = steps.size();
    if (instruction.op == Op::If) add(Code::JumpUnless, instruction);
    decode(instruction.regions[0]);
    if (instruction.op == Op::If) {
      steps[construct.first_step].immediate = steps.size();
      decode(instruction.regions[1]);
    }
    for (const std::size_t exit : construct.exits) steps[exit].immediate = steps.size();
  }

  void decode_terminator(const Instruction& instruction) {
    std::vector<Step>& steps = program_.steps;
    if (instruction.op == Op::Return) {
      steps.push_back({.code = Code::Return});
      return;
    }
    Construct& target = constructs_[instruction.attributes.label];
    if (instruction.op == Op::Repeat) {
      assign(target.instruction->regions[0].arguments, instruction.operands);
      steps.push_back({.code = Code::Repeat, .immediate = target.first_step});
    } else {
      assign(target.instruction->results, instruction.operands);
      target.exits.push_back(steps.size());
      steps.push_back({.code = Code::Jump});
    }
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
      case Op::PtrAdd:
        add(Code::PtrAdd, instruction).function =
            ir::cast_function(operands[1].type.element, int64);
        return;
      case Op::Reduce: add(Code::Reduce, instruction).function = joining(instruction); return;
      case Op::Print: add(Code::Print, instruction); return;
      case Op::Load: add(Code::Load, instruction); return;
      case Op::Store: add(Code::Store, instruction).lanes = operands[1].type.lanes; return;
      case Op::Fence: return;
      case Op::Alloc:
        slot(instruction.result());
        program_.allocations.push_back(&instruction);
        return;
      default: break;
    }
    if (!has(instruction.op, ir::Pure)) return decode_synchronising(instruction);
    decode_rearrangement(instruction, 0);
    if (instruction.result().type.is_pointer()) decode_rearrangement(instruction, 1);
  }

  void decode_constant(const Instruction& instruction) {
    const Value result = instruction.result();
    const Slot first = slot(result);
    std::fill_n(&program_.initial_slots[first], result.type.lanes, instruction.attributes.imm);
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

  /// Null for an exchange.
  static ir::LaneFunction joining(const Instruction& instruction) {
    const ir::Combine combine = instruction.attributes.combine;
    if (combine == ir::Combine::Exchange) return nullptr;
    return ir::lane_function(ir::combining_op(combine), instruction.result().type.element);
  }

  void decode_synchronising(const Instruction& instruction) {
    program_.items_interleave = true;
    const Op op = instruction.op;
    const Code convergent = op == Op::Barrier ? Code::Barrier : Code::Subgroup;
    Step& step = add(has(op, ir::Convergent) ? convergent : Code::Atomic, instruction);
    if (op == Op::Atomic || op == Op::SubgroupReduce) step.function = joining(instruction);
  }

  /// Operations that only move lanes. Plane 0 is numbers or addresses, and plane 1 allocations.
  void decode_rearrangement(const Instruction& instruction, int plane) {
    const std::vector<Value>& operands = instruction.operands;
    const auto in_plane = [&](Value value) { return slot(value) + plane * value.type.lanes; };
    const Slot result = in_plane(instruction.result());
    const auto add_in_plane = [&](Code code) -> Step& {
      Step& step = add(code, instruction);
      step.result = result;
      step.immediate = operands[0].type.lanes;
      return step;
    };
    switch (instruction.op) {
      case Op::Select: {
        Step& step = add_in_plane(Code::Select);
        step.b = in_plane(operands[1]);
        step.c = in_plane(operands[2]);
        return;
      }
      case Op::Insert: {
        Step& step = add_in_plane(Code::Insert);
        step.a = in_plane(operands[0]);
        step.c = in_plane(operands[2]);
        return;
      }
      case Op::Splat:
      case Op::Extract:
      case Op::Permute: add_in_plane(Code::Extract).a = in_plane(operands[0]); return;
      case Op::Pack:
        for (std::size_t k = 0; k < operands.size(); ++k)
          move(result + k, in_plane(operands[k]), 1);
        return;
      case Op::Swizzle: {
        const int width = operands[0].type.lanes;
        Slot to = result;
        for (const int lane : instruction.attributes.lanes) {
          move(to++, in_plane(operands[lane / width]) + lane % width, 1);
        }
        return;
      }
      default: bug("an operation that the check device does not know");
    }
  }

  Program& program_;
  std::vector<Construct> constructs_;
  Slot always_true_ = 0;
};

}  // namespace

Program::Program(ir::Function function) : kernel(std::move(function)) {
  Decoder(*this).decode(kernel.body);
}

}  // namespace lanefuse::check
