#pragma once

// The QPU's 64-bit instruction word, field by field. Enumerators have their hardware numbers.

#include <cstdint>
#include <optional>

namespace lanefuse::vc4 {

inline constexpr int lane_count = 16;
inline constexpr int qpu_count = 12;
/// In each of the files A and B.
inline constexpr int file_registers = 32;
inline constexpr int vpm_rows = 64;
/// Lookups that one QPU may have waiting in one TMU.
inline constexpr int tmu_depth = 4;
inline constexpr int branch_delay_slots = 3;

enum class Signal : std::uint8_t {
  Breakpoint = 0,
  None = 1,
  End = 3,
  PopTmu0 = 10,
  PopTmu1 = 11,
  SmallImmediate = 13,
  LoadImmediate = 14,
  Branch = 15,
};

// clang-format off
enum class AddOp : std::uint8_t {
  Nop = 0, FAdd, FSub, FMin, FMax, FMinAbs, FMaxAbs, FloatToInt, IntToFloat,
  Add = 12, Sub, Shr, Asr, Ror, Shl, Min, Max, And, Or, Xor, Not, Clz,
  V8Adds = 30, V8Subs,
};
enum class MulOp : std::uint8_t { Nop, FMul, Mul24, V8Muld, V8Min, V8Max, V8Adds, V8Subs };

enum class Condition : std::uint8_t {
  Never, Always, Zero, NotZero, Negative, NotNegative, Carry, NotCarry,
};
enum class BranchCondition : std::uint8_t {
  AllZero, AllNotZero, AnyZero, AnyNotZero,
  AllNegative, AllNotNegative, AnyNegative, AnyNotNegative,
  AllCarry, AllNotCarry, AnyCarry, AnyNotCarry,
  Always = 15,
};
// clang-format on

/// Where an operand comes from. `B` is also the small immediate.
enum class Mux : std::uint8_t { R0, R1, R2, R3, R4, R5, A, B };
enum class LoadMode : std::uint8_t { Word = 0, SignedLanes = 1, UnsignedLanes = 3, Semaphore = 4 };

/// Register addresses above the files. Where the spaces A and B differ, A's meaning comes first.
namespace address {
inline constexpr std::uint8_t uniform = 32;
/// Written: r0 to r3 follow each other.
inline constexpr std::uint8_t r0 = 32;
inline constexpr std::uint8_t tmu_no_swap = 36;
/// Each quad takes its first lane; all take lane 0.
inline constexpr std::uint8_t r5 = 37;
/// Read: the lane's number; the QPU's.
inline constexpr std::uint8_t number = 38;
inline constexpr std::uint8_t host_interrupt = 38;
inline constexpr std::uint8_t none = 39;
inline constexpr std::uint8_t uniforms_address = 40;
inline constexpr std::uint8_t vpm = 48;
/// Written: set-up words for reading; for writing. Read: whether a load, or a store, is busy.
inline constexpr std::uint8_t vpm_setup = 49;
/// Written: starts a load; a store. Read: waits for it.
inline constexpr std::uint8_t dma = 50;
inline constexpr std::uint8_t mutex = 51;
inline constexpr std::uint8_t sfu_recip = 52;
inline constexpr std::uint8_t sfu_rsqrt = 53;
inline constexpr std::uint8_t sfu_exp2 = 54;
inline constexpr std::uint8_t sfu_log2 = 55;
inline constexpr std::uint8_t tmu0 = 56;
inline constexpr std::uint8_t tmu1 = 60;
}  // namespace address

/// The small immediate that rotates by r5; rotations by 1 to 15 follow it.
inline constexpr std::uint8_t rotation_by_r5 = 48;
/// In a semaphore's payload, above its number.
inline constexpr std::uint32_t semaphore_decrement = 16;

/// One ALU's half of an instruction.
template <class Op>
struct AluFields {
  Op op = Op::Nop;
  Condition condition = Condition::Never;
  std::uint8_t write = address::none;
  Mux a = Mux::R0;
  Mux b = Mux::R0;

  friend bool operator==(const AluFields&, const AluFields&) = default;
};

/// As it starts, a `nop`. Fields that its format lacks keep these values.
struct Instruction {
  Signal signal = Signal::None;
  AluFields<AddOp> add;
  AluFields<MulOp> mul;
  bool sets_flags = false;
  /// The add ALU writes to space B and the mul ALU to space A.
  bool write_swap = false;
  std::uint8_t read_a = address::none;
  /// Or the small immediate.
  std::uint8_t read_b = address::none;
  std::uint8_t pack = 0;
  std::uint8_t unpack = 0;
  /// Packing acts on the mul ALU's result, and unpacking on r4.
  bool packs_mul = false;

  /// What is loaded, or a branch's offset in bytes.
  std::uint32_t immediate = 0;
  LoadMode load_mode = LoadMode::Word;
  BranchCondition branch_condition = BranchCondition::Always;
  /// To the fourth instruction after the branch.
  bool is_relative = false;
  /// The register `read_a` is added to the target.
  bool adds_register = false;

  friend bool operator==(const Instruction&, const Instruction&) = default;
};

std::uint64_t encode(const Instruction& instruction);
Instruction decode(std::uint64_t word);

/// The code of the small immediate that has these bits, if there is one.
std::optional<std::uint8_t> small_immediate(std::uint32_t bits);
std::uint32_t small_immediate_bits(std::uint8_t code);

}  // namespace lanefuse::vc4
