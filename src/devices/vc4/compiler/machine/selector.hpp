#pragma once

// Turns pure IR instructions into operations. A scalar fills all 16 lanes, and a short vector the
// first few. A bool is 0 or 1, and a narrow integer is extended as its type asks.

#include <span>

#include "devices/vc4/compiler/definitions.hpp"
#include "devices/vc4/compiler/machine/emitter.hpp"

namespace lanefuse::vc4::compiler {

class Selector {
 public:
  Selector(const Definitions& definitions, Emitter& emitter)
      : definitions_(definitions), emit_(emitter) {}

  void select(const ir::Instruction& instruction);

  [[nodiscard]] Operand get(ir::Value value) const { return forms_[value].whole; }
  /// Right in the bits of its type, which may save extending it.
  [[nodiscard]] Operand low_bits(ir::Value value) const { return forms_[value].low_bits; }
  void define(ir::Value value, Operand whole, int width = 32);
  void define_from_low_bits(ir::Value value, Operand low_bits);

  /// Sets the flags, and gives the condition that holds in the lanes where the bool is true.
  Condition test(ir::Value condition);
  BranchCondition test_for_branch(ir::Value condition);

 private:
  struct Forms {
    Operand whole;
    Operand low_bits;
    /// As an unsigned number, it is below 2 to this power.
    int width = 32;
  };
  struct Factor {
    Operand operand;
    int width = 32;
  };
  /// A lane of a vector, or a scalar.
  struct Source {
    ir::Value value;
    int lane = 0;
  };

  [[nodiscard]] int width(ir::Value value) const { return forms_[value].width; }

  // select_arithmetic.cpp
  void select_constant(const ir::Instruction& constant);
  void select_integer(const ir::Instruction& instruction);
  void select_shift(const ir::Instruction& shift);
  void select_float(const ir::Instruction& instruction);
  void select_cast(const ir::Instruction& cast);
  void select_pointer(const ir::Instruction& sum);
  Operand combine(ir::Op op, ir::Type type, Operand a, Operand b);
  [[nodiscard]] Factor factor(ir::Value value) const;
  Operand multiply(Factor a, Factor b);
  Operand extend(ir::Type type, Operand low_bits);

  // select_conditions.cpp
  void select_logic(const ir::Instruction& instruction);
  void select_choice(const ir::Instruction& choice);
  [[nodiscard]] const ir::Instruction* cheap_test(ir::Value condition) const;
  Condition compare(const ir::Instruction& comparison);
  Condition compare_floats(ir::Op op, Operand a, Operand b);
  Operand to_bool(Condition condition);

  // select_lanes.cpp
  void select_lanes(const ir::Instruction& instruction);
  Operand rotate(Operand vector, int by);
  Operand broadcast(Operand vector, Operand lane);
  Operand constant_lanes(std::span<const std::uint32_t> lanes);
  Operand assemble(std::span<const Source> sources);
  [[nodiscard]] Source trace(Source source) const;
  Operand lane_index(ir::Value index, int lanes);
  Operand permute(ir::Value vector, ir::Value pattern);
  Operand reduce(ir::Value vector, ir::Combine how);

  const Definitions& definitions_;
  Emitter& emit_;
  passes::ValueMap<Forms> forms_;
};

}  // namespace lanefuse::vc4::compiler
