#include "devices/vc4/compiler/machine/bundle.hpp"

#include <type_traits>

#include "support/fail.hpp"

namespace lanefuse::vc4::compiler {

namespace {

using Bank = Operand::Bank;
using Kind = Operation::Kind;

Registers bit(Operand operand) {
  if (operand.bank == Bank::Accumulator) return Registers().set(2 * file_registers + operand.index);
  if (!operand.is_file()) return {};
  return Registers().set(operand.index + (operand.bank == Bank::B ? file_registers : 0));
}

bool claim(std::uint8_t& port, std::uint32_t wanted) {
  if (port != address::none && port != wanted) return false;
  port = static_cast<std::uint8_t>(wanted);
  return true;
}

}  // namespace

bool Bundle::add(const Operation& operation) {
  if (is_full_) return false;
  // Most operations need the add ALU, so a move leaves it free if it can.
  const bool prefers_mul = operation.kind != Kind::Add && !operation.sets_flags;
  for (const bool on_mul : {prefers_mul, !prefers_mul}) {
    Bundle trial = *this;
    if (!trial.try_add(operation, on_mul)) continue;
    *this = trial;
    is_empty_ = false;
    is_undefined_ |= operation.is_undefined;
    has_effect_ |= operation.has_effect() || operation.starts_sfu();
    for_each_read(operation, [&](Operand read) { reads_ |= bit(read); });
    for (const Operand read : {operation.a, operation.b}) {
      if (read.is_file() || operation.kind == Kind::Rotate) slow_reads_ |= bit(read);
    }
    writes_ |= bit(operation.result);
    // Faults are mostly found at peripherals, so their lines are the ones worth keeping.
    const bool can_fault = operation.result.is_peripheral() && operation.location.file != nullptr;
    if (location_.file == nullptr || can_fault) location_ = operation.location;
    return true;
  }
  return false;
}

bool Bundle::cannot_follow(const Bundle& previous) const {
  return (slow_reads_ & previous.writes_).any();
}

bool Bundle::try_add(const Operation& operation, bool on_mul) {
  if (!claim_peripherals(operation)) return false;
  if (operation.sets_flags) {
    // The flags come from the add ALU whenever that is busy.
    if (on_mul || instruction_.sets_flags) return false;
    instruction_.sets_flags = true;
  }
  switch (operation.kind) {
    case Kind::Pop: return claim_signal(operation.bits == 0 ? Signal::PopTmu0 : Signal::PopTmu1);
    case Kind::Add: return !on_mul && claim_alu(instruction_.add, operation.add_op, operation);
    case Kind::Mul: return on_mul && claim_alu(instruction_.mul, operation.mul_op, operation);
    case Kind::Rotate:
      return on_mul && claim_signal(Signal::SmallImmediate, rotation_by_r5 + operation.bits) &&
             claim_alu(instruction_.mul, MulOp::V8Min, operation);
    case Kind::Move:
      if (!operation.result.exists() && !operation.sets_flags) {
        return claim_read(operation.a).has_value();
      }
      return on_mul ? claim_alu(instruction_.mul, MulOp::V8Min, operation)
                    : claim_alu(instruction_.add, AddOp::Or, operation);
    case Kind::LoadImmediate: break;
  }
  if (!is_empty_ || on_mul) return false;
  is_full_ = true;
  instruction_.signal = Signal::LoadImmediate;
  instruction_.load_mode = operation.load_mode;
  instruction_.immediate = operation.bits;
  instruction_.add.condition = operation.condition;
  instruction_.add.write = claim_write(operation.result, false).value_or(address::none);
  return true;
}

bool Bundle::claim_peripherals(const Operation& operation) {
  const bool pops =
      instruction_.signal == Signal::PopTmu0 || instruction_.signal == Signal::PopTmu1;
  if (operation.uses_vpm() && (std::exchange(uses_vpm_, true) || pops)) return false;
  if (operation.kind == Kind::Pop && uses_vpm_) return false;
  const bool is_shared = operation.writes_r4() || operation.starts_lookup() || operation.signals();
  return !is_shared || !std::exchange(uses_shared_unit_, true);
}

bool Bundle::claim_signal(Signal signal, std::uint8_t small_code) {
  const bool is_small = signal == Signal::SmallImmediate;
  if (instruction_.signal != Signal::None) {
    return is_small && instruction_.signal == signal && instruction_.read_b == small_code;
  }
  if (is_small && instruction_.read_b != address::none) return false;
  instruction_.signal = signal;
  if (is_small) instruction_.read_b = small_code;
  return true;
}

std::optional<Mux> Bundle::claim_read(Operand operand) {
  if (operand.bank == Bank::Accumulator) return static_cast<Mux>(operand.index);
  if (operand.is_immediate()) {
    const std::optional<std::uint8_t> code = small_immediate(operand.index);
    if (!code) bug("a large immediate as an operand");
    return claim_signal(Signal::SmallImmediate, *code) ? std::optional(Mux::B) : std::nullopt;
  }
  if (operand.bank != Bank::B && claim(instruction_.read_a, operand.index)) return Mux::A;
  const bool has_b = operand.bank != Bank::A && instruction_.signal != Signal::SmallImmediate;
  return has_b && claim(instruction_.read_b, operand.index) ? std::optional(Mux::B) : std::nullopt;
}

std::optional<std::uint8_t> Bundle::claim_write(Operand result, bool on_mul) {
  if (!result.exists()) return address::none;
  if (result == r5) result = in_b(address::r5);
  if (result.bank == Bank::Accumulator) return address::r0 + result.index;
  if (result.bank != Bank::Either) {
    const bool swaps = (result.bank == Bank::A) == on_mul;
    if (std::exchange(is_swap_fixed_, true) && instruction_.write_swap != swaps) return {};
    instruction_.write_swap = swaps;
  }
  return result.index;
}

template <class Op>
bool Bundle::claim_alu(AluFields<Op>& alu, Op op, const Operation& operation) {
  if (alu.op != Op::Nop) return false;
  const bool has_two = operation.b.exists() && operation.kind != Kind::Rotate;
  const std::optional<Mux> a = claim_read(operation.a);
  const std::optional<Mux> b = has_two ? claim_read(operation.b) : a;
  const std::optional<std::uint8_t> write =
      claim_write(operation.result, std::is_same_v<Op, MulOp>);
  if (!a || !b || !write) return false;
  alu = {op, operation.condition, *write, *a, *b};
  return true;
}

}  // namespace lanefuse::vc4::compiler
