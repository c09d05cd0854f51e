#pragma once

#include <bitset>
#include <optional>

#include "devices/vc4/compiler/machine/code.hpp"

namespace lanefuse::vc4::compiler {

/// A bit for each register of file A, of file B, and for each accumulator.
using Registers = std::bitset<2 * file_registers + r5.index + 1>;

/// One instruction, filled with operations on real registers. It starts as a `nop`.
class Bundle {
 public:
  Bundle() = default;
  /// One that takes nothing more.
  Bundle(const Instruction& whole, ir::Location location)
      : instruction_(whole), is_full_(true), is_empty_(false), location_(location) {}

  /// Adds the operation if there is room for it. It must not depend on those already here.
  bool add(const Operation& operation);

  [[nodiscard]] bool is_empty() const { return is_empty_; }
  /// Whether it reads what `previous` writes sooner than the hardware allows.
  [[nodiscard]] bool cannot_follow(const Bundle& previous) const;

  /// A conditional write counts as a read too.
  [[nodiscard]] const Registers& reads() const { return reads_; }
  [[nodiscard]] const Registers& writes() const { return writes_; }
  /// Whether it does more than compute.
  [[nodiscard]] bool has_effect() const { return has_effect_; }

  [[nodiscard]] const Instruction& instruction() const { return instruction_; }
  [[nodiscard]] ir::Location location() const { return location_; }
  [[nodiscard]] bool is_undefined() const { return is_undefined_; }

 private:
  bool try_add(const Operation& operation, bool on_mul);
  bool claim_peripherals(const Operation& operation);
  bool claim_signal(Signal signal, std::uint8_t small_code = 0);
  std::optional<Mux> claim_read(Operand operand);
  std::optional<std::uint8_t> claim_write(Operand result, bool on_mul);
  template <class Op>
  bool claim_alu(AluFields<Op>& alu, Op op, const Operation& operation);

  Instruction instruction_;
  bool is_full_ = false;
  bool is_empty_ = true;
  bool is_swap_fixed_ = false;
  bool uses_vpm_ = false;
  /// A TMU, the SFU, the mutex or a semaphore, of which an instruction may touch one.
  bool uses_shared_unit_ = false;
  bool is_undefined_ = false;
  bool has_effect_ = false;
  Registers reads_;
  Registers writes_;
  /// Those of its operands that the instruction before must not have written.
  Registers slow_reads_;
  ir::Location location_;
};

}  // namespace lanefuse::vc4::compiler
