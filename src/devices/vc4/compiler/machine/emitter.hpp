#pragma once

#include <map>
#include <optional>

#include "devices/vc4/compiler/machine/code.hpp"

namespace lanefuse::vc4::compiler {

/// Appends operations to blocks. Operands may be immediates of any size: those that an instruction
/// cannot hold are loaded once, at the start.
class Emitter {
 public:
  Emitter() { start(new_block()); }

  /// Puts the blocks in the order in which they were started.
  Code finish();

  int new_block();
  void start(int block);
  void jump(int target);
  void branch(BranchCondition condition, int taken, int other);
  void change_loop_depth(int by) { loop_depth_ += by; }
  void set_location(ir::Location location) { location_ = location; }

  Operand new_register() { return code_.new_virtual(); }
  void append(Operation operation);
  /// Gives the operation a new register for its result.
  Operand value(Operation operation);
  Operand apply(AddOp op, Operand a, Operand b = {}) { return value(alu(op, {}, a, b)); }
  Operand apply(MulOp op, Operand a, Operand b) { return value(alu(op, {}, a, b)); }
  Operand copy(Operand from) { return value(move({}, from)); }
  void move_if(Condition condition, Operand to, Operand from);
  /// A register that holds each lane's number.
  Operand lane_numbers();

  /// Sets the flags from an operation whose result is not wanted.
  void test(Operation operation);
  /// Sets Z where `value` is zero.
  void test_zero(Operand value);
  /// The condition that holds in the lanes whose bits are set.
  Condition test_lanes(unsigned lanes);

  /// What the flags mean, by a key of the caller's, until they are set again or the block ends.
  void remember_flags(std::uint32_t key, Condition meaning) { flags_ = {key, meaning}; }
  [[nodiscard]] std::optional<Condition> recall_flags(std::uint32_t key) const;

 private:
  Operand readable(Operand operand);
  std::vector<Operation>& operations() { return code_.blocks[order_.back()].operations; }

  Code code_;
  std::vector<int> order_;
  int loop_depth_ = 0;
  ir::Location location_;
  std::vector<Operation> prologue_;
  std::map<std::uint32_t, Operand> constants_;
  Operand lane_numbers_;
  std::optional<std::pair<std::uint32_t, Condition>> flags_;
};

}  // namespace lanefuse::vc4::compiler
