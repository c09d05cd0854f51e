#include "devices/vc4/sim/program.hpp"

#include <fmt/format.h>

#include "devices/vc4/isa/disassemble.hpp"
#include "devices/vc4/isa/properties.hpp"

namespace lanefuse::vc4::sim {

namespace {

std::uint8_t slot_read(std::uint8_t at, bool is_b) {
  if (is_file_register(at)) return is_b ? file_registers + at : at;
  if (at == address::number) return is_b ? slot::qpu_number : slot::lane_number;
  return is_b ? slot::port_b : slot::port_a;
}

std::uint8_t slot_of(const Instruction& it, Mux mux) {
  if (mux == Mux::A) return slot_read(it.read_a, false);
  if (mux == Mux::B) return slot_read(address_read_in_b(it), true);
  return slot::r0 + static_cast<int>(mux);
}

std::uint8_t slot_written(std::uint8_t at, bool is_b) {
  if (is_file_register(at)) return slot_read(at, is_b);
  if (is_accumulator(at)) return slot::r0 + (at - address::r0);
  return at == address::none ? slot::nowhere : slot::peripheral;
}

Packed packed_kind(AddOp op) {
  if (op == AddOp::Add) return Packed::Sum;
  if (op == AddOp::Sub) return Packed::Difference;
  return gives_float(op) ? Packed::Float : Packed::Integer;
}

Packed packed_kind(MulOp op) { return gives_float(op) ? Packed::Float : Packed::Integer; }

template <class Op>
AluStep alu_step(const Instruction& it, const AluFields<Op>& alu) {
  constexpr bool is_mul = std::is_same_v<Op, MulOp>;
  const bool is_b = it.write_swap != is_mul;
  AluStep step = {.to = slot_written(address_written(it, alu), is_b)};
  const bool sets_flags = it.sets_flags && flags_come_from_mul(it) == is_mul;
  if (step.to == slot::nowhere && !sets_flags) return step;
  if (it.signal != Signal::Branch) step.condition = alu.condition;
  if (it.signal >= Signal::LoadImmediate) {
    step.operation = operation(AddOp::Or);
    step.a = step.b = slot::port_b;
  } else {
    const auto operand = [&](Mux mux) {
      return it.unpack != 0 && mux == unpacked_mux(it) ? slot::unpacked : slot_of(it, mux);
    };
    step.operation = operation(alu.op);
    step.a = operand(alu.a);
    step.b = operand(alu.b);
    step.spread = spread_of(alu.op, alu.a == alu.b);
  }
  if (it.packs_mul ? is_mul : !is_b) {
    step.pack = it.pack;
    step.packed = it.packs_mul ? Packed::Colour : packed_kind(alu.op);
  }
  step.is_plain = step.to == slot::nowhere ||
                  (step.to < slot::count && step.condition == Condition::Always && step.pack == 0);
  return step;
}

bool is_shared(const Instruction& it) {
  const auto is_seen = [](std::uint8_t at) {
    return is_tmu(at) || at == address::dma || at == address::mutex ||
           at == address::host_interrupt;
  };
  return is_seen(address_written(it, it.add)) || is_seen(address_written(it, it.mul)) ||
         it.read_a == address::mutex || address_read_in_b(it) == address::mutex ||
         uses_semaphore(it);
}

bool is_simple(const Step& step) {
  const Instruction& it = step.instruction;
  const auto is_quiet = [](std::uint8_t at) {
    return is_file_register(at) || at == address::number || at == address::none;
  };
  const auto stays_here = [](const AluStep& alu) {
    return alu.to != slot::peripheral && alu.pack == 0;
  };
  const bool has_no_signal = it.signal == Signal::None || step.has_immediate;
  return has_no_signal && is_quiet(it.read_a) && is_quiet(address_read_in_b(it)) && !rotates(it) &&
         stays_here(step.add) && stays_here(step.mul) && step.unpacks == slot::nowhere &&
         !step.is_shared && !step.is_undefined;
}

Step step_of(const Instruction& it, bool is_undefined) {
  Step step = {.hazards = hazards_of(it),
               .add = alu_step(it, it.add),
               .mul = alu_step(it, it.mul),
               .is_shared = is_shared(it),
               .is_undefined = is_undefined,
               .instruction = it};
  if (it.signal == Signal::SmallImmediate) {
    step.has_immediate = true;
    step.immediate = small_immediate_bits(it.read_b);
  } else if (it.signal == Signal::LoadImmediate &&
             (it.load_mode == LoadMode::Word || uses_semaphore(it))) {
    step.has_immediate = true;
    step.immediate = it.immediate;
  }
  if (const Mux mux = unpacked_mux(it); it.unpack != 0 && selects(it, mux)) {
    step.unpacks = slot_of(it, mux);
    step.unpacks_floats = it.packs_mul || (takes_floats(it.add.op) && selects(it.add, mux)) ||
                          (takes_floats(it.mul.op) && selects(it.mul, mux));
  }
  step.is_simple = is_simple(step);
  return step;
}

}  // namespace

Program::Program(Binary binary) : binary_(std::move(binary)) {
  steps_.reserve(binary_.code.size());
  for (std::size_t i = 0; i < binary_.code.size(); ++i) {
    const bool is_undefined = i < binary_.origins.size() && binary_.origins[i].is_undefined;
    steps_.push_back(step_of(decode(binary_.code[i]), is_undefined));
  }
}

std::string Program::place(Source instruction) const {
  const std::string text = source_place(binary_, instruction);
  return text.empty() ? "<unknown>" : text;
}

std::string Program::quote(Source instruction) const {
  return fmt::format("instruction {}: {}", instruction,
                     disassemble(steps_[instruction].instruction, instruction));
}

}  // namespace lanefuse::vc4::sim
