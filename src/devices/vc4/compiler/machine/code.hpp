#pragma once

// The form between IR and machine words: blocks of single operations on registers. Until
// `allocate_registers` most of those are virtual, and may be written more than once.

#include <cstdint>
#include <utility>
#include <vector>

#include "devices/vc4/isa/instruction.hpp"
#include "ir/function.hpp"

namespace lanefuse::vc4::compiler {

struct Operand {
  /// `Either` is a peripheral that has one address in both spaces.
  enum class Bank : std::uint8_t { None, Virtual, Immediate, Accumulator, A, B, Either };

  Bank bank = Bank::None;
  /// An immediate's bits.
  std::uint32_t index = 0;

  [[nodiscard]] bool exists() const { return bank != Bank::None; }
  [[nodiscard]] bool is_virtual() const { return bank == Bank::Virtual; }
  [[nodiscard]] bool is_immediate() const { return bank == Bank::Immediate; }
  [[nodiscard]] bool is_peripheral() const { return bank >= Bank::A && index >= file_registers; }
  [[nodiscard]] bool is_file() const { return bank >= Bank::A && index < file_registers; }
  friend bool operator==(Operand, Operand) = default;
};

constexpr Operand immediate(std::uint32_t bits) { return {Operand::Bank::Immediate, bits}; }
constexpr Operand accumulator(std::uint32_t number) { return {Operand::Bank::Accumulator, number}; }
constexpr Operand in_a(std::uint32_t address) { return {Operand::Bank::A, address}; }
constexpr Operand in_b(std::uint32_t address) { return {Operand::Bank::B, address}; }
constexpr Operand peripheral(std::uint32_t address) { return {Operand::Bank::Either, address}; }

/// Never allocated: it carries an operand that cannot be read where it is.
inline constexpr Operand spare = accumulator(3);
/// Neither of these two holds anything from one block to the next. All of r5 takes lane 0.
inline constexpr Operand r4 = accumulator(4);
inline constexpr Operand r5 = accumulator(5);
inline constexpr Operand lane_number = in_a(address::number);

struct Operation {
  enum class Kind : std::uint8_t {
    Add,            // `add_op` of a and b
    Mul,            // `mul_op` of a and b
    Move,           // of a, on either ALU; with no result and no flags it only reads
    Rotate,         // a, up by `bits` lanes, or by b, which is then r5
    LoadImmediate,  // `bits`, as `load_mode` says
    Pop,            // the oldest result of TMU number `bits`, to r4
  };

  Kind kind = Kind::Move;
  Operand result;
  Operand a;
  Operand b;
  AddOp add_op = AddOp::Nop;
  MulOp mul_op = MulOp::Nop;
  LoadMode load_mode = LoadMode::Word;
  std::uint32_t bits = 0;
  Condition condition = Condition::Always;
  bool sets_flags = false;
  /// See `Origin::is_undefined`.
  bool is_undefined = false;
  ir::Location location;

  [[nodiscard]] bool is_conditional() const { return condition != Condition::Always; }
  [[nodiscard]] bool is_copy() const {
    return kind == Kind::Move && !is_conditional() && !sets_flags;
  }
  [[nodiscard]] bool starts_sfu() const {
    return result.is_peripheral() && result.index >= address::sfu_recip &&
           result.index <= address::sfu_log2;
  }
  [[nodiscard]] bool writes_r4() const { return kind == Kind::Pop || starts_sfu(); }
  [[nodiscard]] bool starts_lookup() const {
    return result.is_peripheral() && result.index >= address::tmu0;
  }
  [[nodiscard]] bool is_semaphore() const { return load_mode == LoadMode::Semaphore; }
  /// The VPM, its set-up registers or a DMA engine.
  [[nodiscard]] bool uses_vpm() const {
    const auto is_vpm = [](Operand at) {
      return at.is_peripheral() && at.index >= address::vpm && at.index <= address::dma;
    };
    return is_vpm(result) || is_vpm(a);
  }
  /// Whether it counts even if its result is not used.
  [[nodiscard]] bool has_effect() const {
    return kind == Kind::Pop || is_semaphore() || (result.is_peripheral() && !starts_sfu()) ||
           (a.is_peripheral() && a != lane_number);
  }
  /// The mutex, a semaphore or the host's interrupt.
  [[nodiscard]] bool signals() const {
    return is_semaphore() || a == peripheral(address::mutex) ||
           result == peripheral(address::mutex) || result == peripheral(address::host_interrupt);
  }
};

inline Operation move(Operand result, Operand from) { return {.result = result, .a = from}; }
inline Operation alu(AddOp op, Operand result, Operand a, Operand b) {
  return {.kind = Operation::Kind::Add, .result = result, .a = a, .b = b, .add_op = op};
}
inline Operation alu(MulOp op, Operand result, Operand a, Operand b) {
  return {.kind = Operation::Kind::Mul, .result = result, .a = a, .b = b, .mul_op = op};
}
inline Operation load_immediate(Operand result, std::uint32_t bits, LoadMode mode = {}) {
  return {
      .kind = Operation::Kind::LoadImmediate, .result = result, .load_mode = mode, .bits = bits};
}

/// Calls `visit` on each operand that it reads. A conditional write keeps some of the old value.
template <class OperationType, class Visit>
void for_each_read(OperationType& operation, const Visit& visit) {
  if (operation.a.exists()) visit(operation.a);
  if (operation.b.exists()) visit(operation.b);
  if (operation.is_conditional() && operation.result.exists()) visit(operation.result);
}

inline Condition opposite(Condition condition) {
  return static_cast<Condition>(static_cast<int>(condition) ^ 1);
}
/// All set and any clear are opposites, as are all clear and any set.
inline BranchCondition opposite(BranchCondition condition) {
  return static_cast<BranchCondition>(static_cast<int>(condition) ^ 3);
}

struct Block {
  static constexpr int none = -1;

  std::vector<Operation> operations;
  /// Where it goes if `condition` holds, and where otherwise. The last block has neither.
  int taken = none;
  int other = none;
  BranchCondition condition = BranchCondition::Always;
  ir::Location branch_location;
  int loop_depth = 0;

  [[nodiscard]] bool is_conditional() const { return condition != BranchCondition::Always; }

  template <class Visit>
  void for_each_successor(const Visit& visit) const {
    if (taken != none) visit(taken);
    if (is_conditional()) visit(other);
  }
};

/// Blocks are in the order of the machine code, and the first is the entry.
struct Code {
  std::vector<Block> blocks;
  std::uint32_t virtual_count = 0;

  Operand new_virtual() { return {Operand::Bank::Virtual, virtual_count++}; }

  template <class Visit>
  void for_each_operation(const Visit& visit) {
    for (Block& block : blocks) {
      for (Operation& operation : block.operations) visit(operation);
    }
  }
};

std::vector<std::vector<int>> predecessors(const Code& code);

}  // namespace lanefuse::vc4::compiler
