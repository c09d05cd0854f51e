#include "devices/vc4/sim/rules.hpp"

#include <bit>

#include "devices/vc4/isa/properties.hpp"
#include "devices/vc4/sim/alu.hpp"
#include "devices/vc4/sim/fault.hpp"
#include "devices/vc4/sim/packing.hpp"

namespace lanefuse::vc4::sim {

namespace {

constexpr std::uint32_t touches_r4 = 1 << 1;
constexpr std::uint32_t reads_uniform = 1 << 2;
constexpr std::uint32_t writes_tmu = 1 << 3;
constexpr std::uint32_t branches = 1 << 4;
constexpr std::uint32_t outlasts_end = 1 << 5;
constexpr std::uint32_t rotates_by_r5 = 1 << 6;
/// Those of r1 to r3 follow.
constexpr std::uint32_t rotates_r0 = 1 << 7;

constexpr std::uint8_t register_of_the_next_program = 14;

/// The four addresses of an instruction.
class Accesses {
 public:
  explicit Accesses(const Instruction& it)
      : reads_{it.read_a, address_read_in_b(it)},
        writes_{address_written(it, it.add), address_written(it, it.mul)} {}

  template <class Test>
  [[nodiscard]] int reads(Test test) const {
    return int{test(reads_[0])} + int{test(reads_[1])};
  }
  template <class Test>
  [[nodiscard]] int writes(Test test) const {
    return int{test(writes_[0])} + int{test(writes_[1])};
  }

 private:
  std::array<std::uint8_t, 2> reads_;
  std::array<std::uint8_t, 2> writes_;
};

auto is(std::uint8_t wanted) {
  return [=](std::uint8_t at) { return at == wanted; };
}

bool is_peripheral(std::uint8_t at) {
  return !is_file_register(at) && !is_accumulator(at) && at != address::none;
}

bool is_unreadable(std::uint8_t at) {
  return !is_file_register(at) && at != address::uniform && at != address::number &&
         at != address::none && !is_vpm(at) && at != address::mutex;
}

bool is_unwritable(std::uint8_t at) {
  return (at > address::uniforms_address && at < address::vpm) ||
         (at > address::tmu0 && !is_tmu(at));
}

bool must_precede_end(const Accesses& accesses) {
  const auto is_late = [](std::uint8_t at) {
    return at == register_of_the_next_program || is_vpm(at);
  };
  return accesses.reads(is_late) + accesses.writes(is_late) + accesses.reads(is(address::uniform)) >
         0;
}

const char* why_undocumented(const Instruction& it, const Accesses& accesses) {
  if (it.signal < Signal::SmallImmediate && it.signal != Signal::None && it.signal != Signal::End &&
      !pops_tmu(it)) {
    return "this signal is not for user programs";
  }
  if (it.add.op != AddOp::Nop && operation(it.add.op).result == nullptr) {
    return "this operation is reserved";
  }
  if (it.branch_condition > BranchCondition::AnyNotCarry &&
      it.branch_condition != BranchCondition::Always) {
    return "this branch condition is reserved";
  }
  if (it.load_mode > LoadMode::Semaphore || it.load_mode == LoadMode{2})
    return "this kind of load is reserved";
  if (accesses.reads(is_unreadable) + accesses.writes(is_unwritable) > 0) {
    return "this register is not for user programs";
  }
  if (accesses.reads(is(address::uniform)) > 1) return "both files read a uniform";
  if (address_written(it, it.write_swap ? it.add : AluFields<AddOp>{}) ==
          address::uniforms_address ||
      address_written(it, it.write_swap ? AluFields<MulOp>{} : it.mul) ==
          address::uniforms_address) {
    return "the uniforms address must be written through space A";
  }
  if (it.signal >= Signal::LoadImmediate) return nullptr;
  if (is_unary(it.add.op) && it.add.a != it.add.b)
    return "a unary operation needs the same operand twice";
  if ((it.read_a == address::none && selects(it, Mux::A)) ||
      (it.signal != Signal::SmallImmediate && it.read_b == address::none && selects(it, Mux::B))) {
    return "an operand comes from a file that reads nothing";
  }
  if ((it.add.op == AddOp::Nop && address_written(it, it.add) != address::none) ||
      (it.mul.op == MulOp::Nop && (address_written(it, it.mul) != address::none ||
                                   (it.sets_flags && flags_come_from_mul(it))))) {
    return "the result of a nop is used";
  }
  return nullptr;
}

const char* why_badly_written(const Instruction& it) {
  const std::uint8_t add = address_written(it, it.add);
  const std::uint8_t mul = address_written(it, it.mul);
  const auto opposite = [](Condition a, Condition b) {
    return a > Condition::Always && (static_cast<int>(a) ^ static_cast<int>(b)) == 1;
  };
  if (add == mul && (is_peripheral(add) ||
                     (is_accumulator(add) && !opposite(it.add.condition, it.mul.condition)))) {
    return "both ALUs write to one register";
  }
  if ((is_peripheral(add) && it.add.condition > Condition::Always) ||
      (is_peripheral(mul) && it.mul.condition > Condition::Always)) {
    return "a write to a peripheral is conditional, but its queue would advance regardless";
  }
  if (it.pack == 0) return nullptr;
  if (it.packs_mul) {
    if (it.pack < 3 || it.pack > 7) return "this packing of the mul result is reserved";
    return is_peripheral(mul) && packed_bits(it.pack) != all_bits
               ? "a part of a peripheral is packed"
               : nullptr;
  }
  return is_file_register(it.write_swap ? mul : add) ? nullptr : "packing needs a write to file A";
}

/// Null if the instruction can run.
const char* why_invalid(const Instruction& it) {
  const Accesses accesses(it);
  if (const char* why = why_undocumented(it, accesses)) return why;
  if (const char* why = why_badly_written(it)) return why;
  if (accesses.writes(is_tmu) + accesses.writes(is_sfu) + accesses.reads(is(address::mutex)) +
          int{pops_tmu(it)} + int{uses_semaphore(it)} >
      1) {
    return "an instruction may do only one TMU, SFU, mutex or semaphore access";
  }
  const int vpm_accesses = accesses.reads(is_vpm) + accesses.writes(is_vpm);
  const bool moves_within_vpm =
      accesses.reads(is(address::vpm)) == 1 && accesses.writes(is(address::vpm)) == 1;
  if (vpm_accesses > (moves_within_vpm ? 2 : 1) || (vpm_accesses > 0 && pops_tmu(it))) {
    return "a VPM access is unreliable beside another, or beside a TMU result";
  }
  if (it.signal == Signal::End &&
      (accesses.writes(is_file_register) > 0 || must_precede_end(accesses))) {
    return "the end instruction may not write to a file, or touch register 14, uniforms or the VPM";
  }
  return nullptr;
}

std::uint64_t file_bit(std::uint8_t at, bool is_b) {
  return is_file_register(at) ? std::uint64_t{1} << (at + (is_b ? file_registers : 0)) : 0;
}

std::uint32_t what_it_does(const Instruction& it, const Accesses& accesses) {
  std::uint32_t does = why_invalid(it) != nullptr ? Hazards::invalid : 0;
  if (selects(it, Mux::R4) || pops_tmu(it) || accesses.writes(is_sfu) > 0) does |= touches_r4;
  if (accesses.reads(is(address::uniform)) > 0) does |= reads_uniform;
  if (accesses.writes(is_tmu) > 0) does |= writes_tmu;
  if (it.signal == Signal::Branch) does |= branches | outlasts_end;
  if (must_precede_end(accesses) || it.signal == Signal::End) does |= outlasts_end;
  if (!rotates(it)) return does;
  if (it.read_b == rotation_by_r5) does |= rotates_by_r5;
  for (std::uint8_t r = 0; r < 4; ++r) {
    if (selects(it.mul, Mux{r})) does |= rotates_r0 << r;
  }
  return does;
}

std::uint32_t what_it_forbids(const Instruction& it, const Accesses& accesses) {
  std::uint32_t twice = 0;
  if (accesses.writes(is_sfu) > 0) twice |= touches_r4;
  if (accesses.writes(is(address::uniforms_address)) > 0) twice |= reads_uniform;
  if (accesses.writes(is(address::tmu_no_swap)) > 0) twice |= writes_tmu;
  if (it.signal == Signal::Branch) twice |= branches;
  if (it.signal == Signal::End) twice |= outlasts_end;
  std::uint32_t once = accesses.writes(is(address::r5)) > 0 ? rotates_by_r5 : 0;
  for (std::uint8_t r = 0; r < 4; ++r) {
    if (accesses.writes(is(address::r0 + r)) > 0) once |= rotates_r0 << r;
  }
  return once | twice | twice << Hazards::kinds;
}

const char* why_too_soon(std::uint32_t hazard) {
  switch (hazard) {
    case touches_r4: return "r4 or the SFU is used within two instructions of an SFU write";
    case reads_uniform:
      return "a uniform is read within two instructions of a new uniforms address";
    case writes_tmu: return "a TMU is written within two instructions of tmu_noswap";
    case branches: return "a branch comes within two instructions of another";
    case outlasts_end:
      return "a delay slot of the end branches, or touches register 14, uniforms or the VPM";
    case rotates_by_r5: return "a rotation by r5 comes right after a write to r5";
    default: return "a rotation comes right after a write to its accumulator";
  }
}

}  // namespace

Hazards hazards_of(const Instruction& it) {
  const Accesses accesses(it);
  Hazards hazards = {.does = what_it_does(it, accesses), .forbids = what_it_forbids(it, accesses)};
  if (selects(it, Mux::A) || it.adds_register) hazards.reads |= file_bit(it.read_a, false);
  if (selects(it, Mux::B)) hazards.reads |= file_bit(address_read_in_b(it), true);
  hazards.writes = file_bit(address_written(it, it.add), it.write_swap) |
                   file_bit(address_written(it, it.mul), !it.write_swap);
  return hazards;
}

void Rules::refuse(const Hazards& hazards, const Instruction& instruction) const {
  if (const char* why = why_invalid(instruction)) fault("invalid instruction: {}", why);
  if (const std::uint32_t broken = hazards.does & forbidden_; broken != 0) {
    fault("scheduling: {}", why_too_soon(std::bit_floor(broken)));
  }
  const int at = std::countr_zero(hazards.reads & just_written_);
  fault("scheduling: r{}{} is read right after it is written", at < file_registers ? 'a' : 'b',
        at % file_registers);
}

}  // namespace lanefuse::vc4::sim
