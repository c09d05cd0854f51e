#include "devices/vc4/isa/instruction.hpp"

namespace lanefuse::vc4 {

namespace {

/// Calls `field(member, lowest bit, width)` for each field of the format that the signal chooses.
template <class AnyInstruction, class Field>
void each_field(AnyInstruction& it, const Field& field) {
  field(it.signal, 60, 4);
  field(it.write_swap, 44, 1);
  field(it.add.write, 38, 6);
  field(it.mul.write, 32, 6);
  if (it.signal == Signal::Branch) {
    field(it.branch_condition, 52, 4);
    field(it.is_relative, 51, 1);
    field(it.adds_register, 50, 1);
    if (it.adds_register) field(it.read_a, 45, 5);
    return field(it.immediate, 0, 32);
  }
  field(it.packs_mul, 56, 1);
  field(it.pack, 52, 4);
  field(it.add.condition, 49, 3);
  field(it.mul.condition, 46, 3);
  field(it.sets_flags, 45, 1);
  if (it.signal == Signal::LoadImmediate) {
    field(it.load_mode, 57, 3);
    return field(it.immediate, 0, 32);
  }
  field(it.unpack, 57, 3);
  field(it.mul.op, 29, 3);
  field(it.add.op, 24, 5);
  field(it.read_a, 18, 6);
  field(it.read_b, 12, 6);
  field(it.add.a, 9, 3);
  field(it.add.b, 6, 3);
  field(it.mul.a, 3, 3);
  field(it.mul.b, 0, 3);
}

constexpr std::uint64_t low_bits(int width) { return (std::uint64_t{1} << width) - 1; }

}  // namespace

std::uint64_t encode(const Instruction& instruction) {
  std::uint64_t word = 0;
  each_field(instruction, [&](auto member, int lowest, int width) {
    word |= (static_cast<std::uint64_t>(member) & low_bits(width)) << lowest;
  });
  return word;
}

Instruction decode(std::uint64_t word) {
  Instruction instruction;
  each_field(instruction, [&]<class Member>(Member& member, int lowest, int width) {
    member = static_cast<Member>(word >> lowest & low_bits(width));
  });
  return instruction;
}

std::optional<std::uint8_t> small_immediate(std::uint32_t bits) {
  for (std::uint8_t code = 0; code < rotation_by_r5; ++code) {
    if (small_immediate_bits(code) == bits) return code;
  }
  return std::nullopt;
}

std::uint32_t small_immediate_bits(std::uint8_t code) {
  const auto power_of_two = [](int exponent) {
    return static_cast<std::uint32_t>(127 + exponent) << 23;
  };
  if (code < 16) return code;
  if (code < 32) return code - 32U;
  if (code < 40) return power_of_two(code - 32);
  if (code < rotation_by_r5) return power_of_two(code - 48);
  return code - 64U;
}

}  // namespace lanefuse::vc4
