// Control flow and ports. The `Selector` does the rest.

#include <algorithm>

#include "devices/vc4/compiler/machine/selector.hpp"
#include "devices/vc4/compiler/machine/steps.hpp"
#include "devices/vc4/compiler/ports.hpp"
#include "support/fail.hpp"

namespace lanefuse::vc4::compiler {

using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

Operand register_of(Port port) {
  switch (port) {
    case Port::Tmu0: return peripheral(address::tmu0);
    case Port::Tmu1: return peripheral(address::tmu1);
    case Port::Vpm: return peripheral(address::vpm);
    case Port::ReadSetup: return in_a(address::vpm_setup);
    case Port::WriteSetup: return in_b(address::vpm_setup);
    case Port::Load: return in_a(address::dma);
    case Port::Store: return in_b(address::dma);
    case Port::Mutex: return peripheral(address::mutex);
    default: return peripheral(address::host_interrupt);
  }
}

/// The jump, if the region holds nothing else.
const Instruction* bare_jump(const ir::Region& region) {
  return region.body.size() == 1 && region.body[0].op == Op::Exit ? region.body.data() : nullptr;
}

class FlowSelector {
 public:
  explicit FlowSelector(const ir::Function& kernel)
      : kernel_(kernel),
        definitions_(kernel),
        values_(definitions_, emit_),
        targets_(kernel.label_count) {}

  Code run(std::vector<Uniform>& uniforms) {
    std::vector<Uniform> read;
    for (std::size_t i = 0; i < uniforms.size(); ++i) {
      const Value parameter = kernel_.parameters[i].value;
      if (definitions_.uses(parameter) == 0) continue;
      read.push_back(uniforms[i]);
      values_.define_from_low_bits(parameter, emit_.copy(peripheral(address::uniform)));
    }
    uniforms = std::move(read);
    end_ = emit_.new_block();
    select(kernel_.body);
    emit_.start(end_);
    return emit_.finish();
  }

 private:
  struct Target {
    const Instruction* construct = nullptr;
    int start = Block::none;
    int end = Block::none;
  };

  void select(const ir::Region& region) {
    for (std::span rest = region.body; !rest.empty(); rest = rest.subspan(1)) {
      const Instruction& each = rest.front();
      emit_.set_location(each.location);
      if (rest.size() == 2 && select_loop_end(each, rest.back())) return;
      if (const std::optional<Port> port = port_of(each)) {
        each.op == Op::Load ? select_read(*port, each.result())
                            : select_write(*port, each.operands[1]);
      } else if (has(each.op, ir::Structured)) {
        select_construct(each);
      } else if (has(each.op, ir::Terminator)) {
        select_jump(each);
      } else {
        ensure(has(each.op, ir::Pure) && info(each.op).rule != ir::Rule::Query,
               "an instruction that was not lowered");
        values_.select(each);
      }
    }
  }

  void select_read(Port port, Value result) {
    if (port == Port::Tmu0 || port == Port::Tmu1) {
      emit_.append({.kind = Operation::Kind::Pop, .bits = port == Port::Tmu0 ? 0U : 1U});
      values_.define(result, emit_.copy(r4));
    } else if (port == Port::Semaphore) {
      emit_.append(load_immediate({}, semaphore_decrement, LoadMode::Semaphore));
    } else {
      values_.define(result, emit_.copy(register_of(port)));
    }
  }

  void select_write(Port port, Value value) {
    emit_.append(port == Port::Semaphore ? load_immediate({}, 0, LoadMode::Semaphore)
                                         : move(register_of(port), values_.low_bits(value)));
  }

  void give_registers(const std::vector<Value>& receivers) {
    for (const Value each : receivers) values_.define(each, emit_.new_register());
  }

  /// All at once, since a loop's arguments may change places.
  void pass(const std::vector<Value>& given, const std::vector<Value>& receivers) {
    std::vector<Operand> sources;
    sources.reserve(given.size());
    for (const Value each : given) sources.push_back(saved_from(receivers, each));
    for (std::size_t i = 0; i < given.size(); ++i)
      emit_.append(move(values_.get(receivers[i]), sources[i]));
  }

  /// The value, in a register that writing to `receivers` leaves alone.
  Operand saved_from(const std::vector<Value>& receivers, Value value) {
    const Operand source = values_.get(value);
    const auto holds_it = [&](Value receiver) { return values_.get(receiver) == source; };
    return std::ranges::any_of(receivers, holds_it) ? emit_.copy(source) : source;
  }

  void select_construct(const Instruction& construct) {
    Target& target = targets_[construct.attributes.label];
    target = {.construct = &construct, .end = emit_.new_block()};
    give_registers(construct.results);
    const ir::Region& first = construct.regions[0];
    if (construct.op == Op::If) {
      select_if(construct);
    } else if (construct.op == Op::Loop) {
      give_registers(first.arguments);
      pass(construct.operands, first.arguments);
      emit_.jump(target.start = emit_.new_block());
      emit_.change_loop_depth(1);
      emit_.start(target.start);
      select(first);
      emit_.change_loop_depth(-1);
    } else {
      select(first);
    }
    emit_.start(target.end);
  }

  void select_if(const Instruction& branch) {
    const BranchCondition holds = values_.test_for_branch(branch.operands[0]);
    // A side that only leaves with constants sets those beforehand, and then needs no block.
    const auto is_constant = [&](Value value) { return values_.get(value).is_immediate(); };
    const auto short_side = std::ranges::find_if(branch.regions, [&](const ir::Region& side) {
      return bare_jump(side) != nullptr && std::ranges::all_of(side.body[0].operands, is_constant);
    });
    std::array ways = {Block::none, Block::none};
    for (const int side : {0, 1}) {
      if (short_side - branch.regions.begin() != side) {
        ways[side] = emit_.new_block();
        continue;
      }
      const Target& target = targets_[short_side->body[0].attributes.label];
      pass(short_side->body[0].operands, target.construct->results);
      ways[side] = target.end;
    }
    emit_.branch(holds, ways[0], ways[1]);
    for (const int side : {0, 1}) {
      if (short_side - branch.regions.begin() == side) continue;
      emit_.start(ways[side]);
      select(branch.regions[side]);
    }
  }

  void select_jump(const Instruction& jump) {
    if (jump.op == Op::Return) return emit_.jump(end_);
    const Target& target = targets_[jump.attributes.label];
    const bool repeats = jump.op == Op::Repeat;
    pass(jump.operands,
         repeats ? target.construct->regions[0].arguments : target.construct->results);
    emit_.jump(repeats ? target.start : target.end);
  }

  /// A loop that ends "if done, exit; repeat" takes one branch a trip, with its new arguments put
  /// in place beforehand.
  bool select_loop_end(const Instruction& test, const Instruction& repeat) {
    if (test.op != Op::If || repeat.op != Op::Repeat || !test.results.empty()) return false;
    const Instruction* leaves = bare_jump(test.regions[0]);
    const Instruction* stays = bare_jump(test.regions[1]);
    if (leaves == nullptr || stays == nullptr) return false;
    const ir::Label own = test.attributes.label;
    if (stays->attributes.label != own || leaves->attributes.label == own) return false;

    const BranchCondition done = values_.test_for_branch(test.operands[0]);
    const Target& loop = targets_[repeat.attributes.label];
    const std::vector<Value>& arguments = loop.construct->regions[0].arguments;
    std::vector<Operand> results;
    for (const Value result : leaves->operands) {
      const auto again = std::ranges::find(repeat.operands, result);
      results.push_back(again == repeat.operands.end()
                            ? saved_from(arguments, result)
                            : values_.get(arguments[again - repeat.operands.begin()]));
    }
    pass(repeat.operands, arguments);
    const int way_out = emit_.new_block();
    emit_.branch(done, way_out, loop.start);
    emit_.start(way_out);
    const Target& after = targets_[leaves->attributes.label];
    for (std::size_t i = 0; i < results.size(); ++i) {
      emit_.append(move(values_.get(after.construct->results[i]), results[i]));
    }
    emit_.jump(after.end);
    return true;
  }

  const ir::Function& kernel_;
  const Definitions definitions_;
  Emitter emit_;
  Selector values_;
  std::vector<Target> targets_;
  int end_ = Block::none;
};

}  // namespace

Code select_instructions(const ir::Function& kernel, std::vector<Uniform>& uniforms) {
  return FlowSelector(kernel).run(uniforms);
}

}  // namespace lanefuse::vc4::compiler
