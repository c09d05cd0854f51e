#include "devices/vc4/sim/registers.hpp"

#include "devices/vc4/isa/properties.hpp"
#include "devices/vc4/sim/fault.hpp"

namespace lanefuse::vc4::sim {

namespace {

constexpr Vector never_written = {splat(0xdeadbeef), splat(all_bits), Vector::NeverWritten};

std::string name_of(std::uint8_t place) {
  if (place >= slot::r0) return fmt::format("r{}", place - slot::r0);
  return fmt::format("r{}{}", place < file_registers ? 'a' : 'b', place % file_registers);
}

}  // namespace

Registers::Registers(int qpu) {
  for (int place = 0; place <= slot::r5; ++place) vectors_[place] = never_written;
  vectors_[slot::lane_number].bits = each_lane([](int i) { return i; });
  vectors_[slot::qpu_number].bits = splat(qpu);
  for (Vector& flag : flags_) flag.set_undefined(splat(all_bits), no_source);
}

const Vector& Registers::operand(std::uint8_t place) const {
  if (vectors_[place].state == Vector::NeverWritten) {
    fault("unset register: {} is read before anything is written to it", name_of(place));
  }
  return vectors_[place];
}

void Registers::compute(const AluStep& alu, Vector& result, Source undefined_by) const {
  if (alu.operation.result == nullptr) return;
  const Vector& a = operand(alu.a);
  const Vector& b = operand(alu.b);
  alu.operation.result(result.bits, a.bits, b.bits);
  if (undefined_by != no_source) {
    result.set_undefined(splat(all_bits), undefined_by);
  } else if ((a.state | b.state) == Vector::Defined) {
    result.state = Vector::Defined;
  } else {
    result.set_undefined(undefined_result(alu.spread, alu.operation.result, a, b),
                         a.source_or(b.source_or(no_source)));
  }
}

void Registers::rotate(const Instruction& instruction) {
  const bool within_quads = std::max(instruction.mul.a, instruction.mul.b) > Mux::R3;
  int by = instruction.read_b - rotation_by_r5;
  if (by == 0) {
    const Vector& r5 = operand(slot::r5);
    by = static_cast<int>(r5.bits[0] % lane_count);
    if (r5.undefined_bits()[0] % lane_count != 0)
      mul_result.set_undefined(splat(all_bits), r5.source);
  }
  mul_result.bits = rotated(mul_result.bits, by, within_quads);
  if (mul_result.state != Vector::Defined)
    mul_result.undefined = rotated(mul_result.undefined, by, within_quads);
}

Registers::Flags Registers::flags_of(const AluStep& alu, const Vector& result) const {
  const Lanes& bits = result.bits;
  const Vector& a = vectors_[alu.a];
  const Vector& b = vectors_[alu.b];
  Flags flags;
  flags[Zero].bits = each_lane([&](int i) { return mask_if(bits[i] == 0); });
  flags[Negative].bits = each_lane([&](int i) { return mask_if(as_signed(bits[i]) < 0); });
  if (alu.operation.carry != nullptr) {
    alu.operation.carry(flags[Carry].bits, a.bits, b.bits);
    if ((a.state | b.state) != Vector::Defined) {
      flags[Carry].set_undefined(undefined_result(Spread::Lane, nullptr, a, b),
                                 a.source_or(b.source));
    }
  }
  if (result.state == Vector::Defined) return flags;
  const Lanes& unsure = result.undefined;
  // One defined bit that is set shows that it is not zero.
  flags[Zero].set_undefined(each_lane([&](int i) {
                              return mask_if(unsure[i] != 0) & mask_if((bits[i] & ~unsure[i]) == 0);
                            }),
                            result.source);
  flags[Negative].set_undefined(each_lane([&](int i) { return mask_if(as_signed(unsure[i]) < 0); }),
                                result.source);
  return flags;
}

Vector Registers::mask_of(Condition condition, Word bits) const {
  if (condition <= Condition::Always)
    return {.bits = splat(condition == Condition::Always ? bits : 0)};
  Vector mask = flags_[static_cast<int>(condition) / 2 - 1];
  const Word inverts = mask_if(static_cast<int>(condition) % 2 != 0);
  for (Word& lane : mask.bits) lane = (lane ^ inverts) & bits;
  for (Word& lane : mask.undefined) lane &= bits;
  return mask;
}

void Registers::write(const AluStep& alu, const Vector& result) {
  if (alu.to >= slot::count) return;
  Vector& to = vectors_[alu.to];
  if (result.state == Vector::Defined && alu.pack == 0 && !keeps_undefined(alu)) {
    write_defined(to, result.bits, alu.condition);
  } else if (alu.is_plain) {
    to = result;
  } else {
    merge(to, result, mask_of(alu.condition, packed_bits(alu.pack)));
  }
}

void Registers::execute(const Step& step, Source self) {
  const Instruction& it = step.instruction;
  if (step.unpacks != slot::nowhere) {
    unpack(vectors_[slot::unpacked], operand(step.unpacks), it.unpack, step.unpacks_floats);
  }
  compute(step.add, add_result, step.is_undefined ? self : no_source);
  compute(step.mul, mul_result, step.is_undefined ? self : no_source);
  if (rotates(it) && step.mul.operation.result != nullptr) rotate(it);

  const auto pack_and_write = [&] {
    const AluStep& packs = step.add.pack != 0 ? step.add : step.mul;
    if (packs.pack != 0) {
      pack(step.add.pack != 0 ? add_result : mul_result, packs.pack, packs.packed,
           vectors_[packs.a].bits, vectors_[packs.b].bits);
    }
    write(step.add, add_result);
    write(step.mul, mul_result);
  };
  if (!it.sets_flags) return pack_and_write();

  // The writes may change the operands, and need the old flags.
  const bool from_mul = flags_come_from_mul(it);
  const AluStep& flagged = from_mul ? step.mul : step.add;
  const Flags fresh = flags_of(flagged, from_mul ? mul_result : add_result);
  pack_and_write();
  if (flagged.condition == Condition::Always) {
    flags_ = fresh;
    return;
  }
  const Vector mask = mask_of(flagged.condition, all_bits);
  for (const Flag flag : {Zero, Negative, Carry}) merge(flags_[flag], fresh[flag], mask);
}

bool Registers::holds(BranchCondition condition) const {
  if (condition == BranchCondition::Always) return true;
  const int code = static_cast<int>(condition);
  const Vector& flag = flags_[code / 4];
  const bool is_any = (code & 2) != 0;
  // One lane can make an "any" true, and an "all" false.
  const Word inverts = mask_if(((code & 1) != 0) == is_any);
  const Lanes& unsure = flag.undefined_bits();
  if (any_bits(each_lane([&](int i) { return (flag.bits[i] ^ inverts) & ~unsure[i]; })) != 0)
    return is_any;
  if (flag.state != Vector::Defined)
    throw Fault{"an undefined value decides this branch", flag.source};
  return !is_any;
}

}  // namespace lanefuse::vc4::sim
