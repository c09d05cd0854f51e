#include "devices/vc4/sim/qpu.hpp"

#include <utility>

#include "devices/vc4/isa/properties.hpp"
#include "devices/vc4/sim/fault.hpp"

namespace lanefuse::vc4::sim {

namespace {

/// As the target of a jump.
constexpr Word the_end = all_bits;
constexpr int end_delay_slots = 2;

int semaphore_of(const Instruction& it) { return static_cast<int>(it.immediate % semaphore_count); }
bool decrements(const Instruction& it) { return (it.immediate & semaphore_decrement) != 0; }

}  // namespace

Qpu::Qpu(Chip& chip, const Program& program, Word code, int number, Word uniforms)
    : chip_(chip),
      steps_(program.steps()),
      code_(code),
      number_(number),
      registers_(number),
      vpm_(chip, number),
      dma_(chip, number),
      reads_(chip, dma_, number, uniforms) {}

inline void Qpu::fetch() {
  const Word line = (code_ + next_ * instruction_bytes) / line_bytes;
  if (line == code_line_) return;
  code_line_ = line;
  now_ = chip_.caches.fetch_code(number_ / qpus_per_slice, line, now_);
}

Qpu::Stop Qpu::run(Time horizon, std::int64_t& budget) {
  while (true) {
    const Step& step = steps_[next_];
    fetch();
    if (step.is_shared) {
      if (now_ > horizon) return Stop::Yielded;
      if (!synchronise(step.instruction)) return Stop::Waiting;
    }
    if (--budget < 0) {
      fault(
          "step limit: the launch is still running after {} instructions; if it does end, raise "
          "LANEFUSE_CHECK_STEPS",
          chip_.options.instruction_limit);
    }
    rules_.admit(step.hazards, step.instruction);
    if (step.has_immediate) {
      registers_[slot::port_b].bits = splat(step.immediate);
      registers_[slot::port_b].state = Vector::Defined;
    }
    if (!step.is_simple || !registers_.try_execute_defined(step)) execute(step);
    now_ += instruction_clocks;
    if (jumps_ != 0 || next_ + 1 == steps_.size()) {
      if (!leave_delay_slot()) return Stop::Ended;
    } else {
      ++next_;
    }
    if (step.is_shared && std::exchange(has_signalled_, false)) return Stop::Signalled;
  }
}

bool Qpu::synchronise(const Instruction& instruction) {
  if (uses_semaphore(instruction)) {
    has_signalled_ =
        chip_.ordering.try_semaphore(number_, semaphore_of(instruction), decrements(instruction));
    return has_signalled_;
  }
  const bool locks =
      instruction.read_a == address::mutex || address_read_in_b(instruction) == address::mutex;
  return !locks || chip_.ordering.try_lock(number_);
}

void Qpu::execute(const Step& step) {
  const Instruction& it = step.instruction;
  if (it.signal == Signal::Branch) {
    if (!branch(it)) return;
  } else if (it.signal == Signal::LoadImmediate) {
    registers_[slot::port_b] = {each_lane([&](int i) { return loaded_lane(it, i); })};
  } else {
    if (!is_file_register(it.read_a) && it.read_a != address::none) {
      read_peripheral(it.read_a, false, registers_[slot::port_a]);
    }
    if (const std::uint8_t at = address_read_in_b(it);
        !is_file_register(at) && at != address::none) {
      read_peripheral(at, true, registers_[slot::port_b]);
    }
  }
  registers_.execute(step, instruction());
  if (step.add.to == slot::peripheral)
    write_peripheral(it.add.write, it.write_swap, registers_.add_result);
  if (step.mul.to == slot::peripheral)
    write_peripheral(it.mul.write, !it.write_swap, registers_.mul_result);
  if (pops_tmu(it)) {
    now_ = reads_.receive(it.signal == Signal::PopTmu0 ? 0 : 1, registers_[slot::r4], now_);
  } else if (it.signal == Signal::End) {
    jumps_ |= 1U << end_delay_slots;
    targets_[end_delay_slots] = the_end;
  }
}

bool Qpu::branch(const Instruction& instruction) {
  if (!registers_.holds(instruction.branch_condition)) return false;
  const Word link = code_ + (next_ + 1 + branch_delay_slots) * instruction_bytes;
  Word target = instruction.immediate + (instruction.is_relative ? link : 0);
  if (instruction.adds_register) {
    const Vector& base = registers_.operand(instruction.read_a);
    if (base.state != Vector::Defined)
      throw Fault{"an undefined value decides this branch's target", base.source};
    // Sources disagree on which lane counts.
    if (base.bits[0] != base.bits[lane_count - 1])
      fault("lanes 0 and 15 hold different targets for this branch");
    target += base.bits[0];
  }
  if (target % instruction_bytes != 0 || (target - code_) / instruction_bytes >= steps_.size()) {
    fault("a branch to address {:#x}, where the program has no instruction", target);
  }
  jumps_ |= 1U << branch_delay_slots;
  targets_[branch_delay_slots] = (target - code_) / instruction_bytes;
  registers_[slot::port_b].bits = splat(link);
  registers_[slot::port_b].state = Vector::Defined;
  return true;
}

bool Qpu::leave_delay_slot() {
  const Word target = (jumps_ & 1) != 0 ? targets_[0] : next_ + 1;
  jumps_ >>= 1;
  targets_ = {targets_[1], targets_[2], targets_[3]};
  if (target == the_end) {
    check_clean_end();
    return false;
  }
  if (target == steps_.size()) fault("the program runs past its last instruction");
  next_ = target;
  return true;
}

void Qpu::check_clean_end() const {
  if (dma_.in_flight(DmaPort::load) != nullptr)
    fault("the program ends without waiting for its DMA load");
  if (dma_.in_flight(DmaPort::store) != nullptr)
    fault("the program ends without waiting for its DMA store");
  if (reads_.waiting_lookups() != 0)
    fault("the program ends with TMU lookups that it has not received");
  if (vpm_.unread_vectors() != 0) fault("the program ends with VPM vectors set up but not read");
  if (chip_.ordering.mutex_owner() == number_) fault("the program ends holding the mutex");
}

std::string Qpu::what_it_waits_for() const {
  const Instruction& it = steps_[next_].instruction;
  if (!uses_semaphore(it))
    return fmt::format("the mutex, which QPU {} holds", chip_.ordering.mutex_owner());
  return fmt::format("semaphore {} to {}", semaphore_of(it), decrements(it) ? "rise" : "fall");
}

}  // namespace lanefuse::vc4::sim
