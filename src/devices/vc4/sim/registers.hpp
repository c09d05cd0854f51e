#pragma once

// A QPU's registers and flags, and the part of each instruction that involves only them.

#include "devices/vc4/sim/program.hpp"

namespace lanefuse::vc4::sim {

class Registers {
 public:
  explicit Registers(int qpu);

  Vector& operator[](std::uint8_t place) { return vectors_[place]; }
  /// Throws Fault if it was never written.
  [[nodiscard]] const Vector& operand(std::uint8_t place) const;

  /// Runs the ALUs of instruction number `self`. What goes to peripherals is left in `add_result`
  /// and `mul_result`.
  void execute(const Step& step, Source self);
  /// The same for a simple step, but faster; false, with nothing done, if a value is undefined.
  bool try_execute_defined(const Step& step);

  /// Throws Fault if that is undefined.
  [[nodiscard]] bool holds(BranchCondition condition) const;

  Vector add_result;
  Vector mul_result;

 private:
  enum Flag : std::uint8_t { Zero, Negative, Carry };
  using Flags = std::array<Vector, 3>;

  void compute(const AluStep& alu, Vector& result, Source undefined_by) const;
  void rotate(const Instruction& instruction);
  [[nodiscard]] Flags flags_of(const AluStep& alu, const Vector& result) const;
  /// Those of `bits` that are set in lanes where the condition holds.
  [[nodiscard]] Vector mask_of(Condition condition, Word bits) const;
  void write(const AluStep& alu, const Vector& result);

  [[nodiscard]] bool keeps_undefined(const AluStep& alu) const;
  void write_defined(Vector& to, const Lanes& bits, Condition condition) const;

  std::array<Vector, slot::count> vectors_;
  /// All bits of a lane, or none.
  Flags flags_;
};

inline bool Registers::keeps_undefined(const AluStep& alu) const {
  if (alu.condition <= Condition::Always) return false;
  return flags_[static_cast<int>(alu.condition) / 2 - 1].state != Vector::Defined ||
         (alu.to < slot::count && vectors_[alu.to].state != Vector::Defined);
}

inline void Registers::write_defined(Vector& to, const Lanes& bits, Condition condition) const {
  to.state = Vector::Defined;
  if (condition == Condition::Always) {
    to.bits = bits;
    return;
  }
  const Lanes& flag = flags_[static_cast<int>(condition) / 2 - 1].bits;
  const Word inverts = mask_if(static_cast<int>(condition) % 2 != 0);
  to.bits = each_lane([&](int i) { return blend(flag[i] ^ inverts, bits[i], to.bits[i]); });
}

inline bool Registers::try_execute_defined(const Step& step) {
  const AluStep& add = step.add;
  const AluStep& mul = step.mul;
  if ((vectors_[add.a].state | vectors_[add.b].state | vectors_[mul.a].state |
       vectors_[mul.b].state) != Vector::Defined) {
    return false;
  }
  if (!(add.is_plain && mul.is_plain) && (keeps_undefined(add) || keeps_undefined(mul)))
    return false;
  const bool sets_flags = step.instruction.sets_flags;
  const bool flags_from_add = add.operation.result != nullptr;
  const AluStep& flagged = flags_from_add ? add : mul;
  if (sets_flags && flagged.condition != Condition::Always) return false;

  if (add.operation.result != nullptr)
    add.operation.result(add_result.bits, vectors_[add.a].bits, vectors_[add.b].bits);
  if (mul.operation.result != nullptr)
    mul.operation.result(mul_result.bits, vectors_[mul.a].bits, vectors_[mul.b].bits);
  Lanes carry;
  if (sets_flags) {
    if (flagged.operation.carry == nullptr) {
      carry = {};
    } else {
      flagged.operation.carry(carry, vectors_[flagged.a].bits, vectors_[flagged.b].bits);
    }
  }
  if (add.to < slot::count) write_defined(vectors_[add.to], add_result.bits, add.condition);
  if (mul.to < slot::count) write_defined(vectors_[mul.to], mul_result.bits, mul.condition);
  if (!sets_flags) return true;
  const Lanes& result = flags_from_add ? add_result.bits : mul_result.bits;
  flags_[Zero].bits = each_lane([&](int i) { return mask_if(result[i] == 0); });
  flags_[Negative].bits = each_lane([&](int i) { return mask_if(as_signed(result[i]) < 0); });
  flags_[Carry].bits = carry;
  for (Vector& flag : flags_) flag.state = Vector::Defined;
  return true;
}

}  // namespace lanefuse::vc4::sim
