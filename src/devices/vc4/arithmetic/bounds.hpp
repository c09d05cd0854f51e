#pragma once

#include <optional>

#include "devices/vc4/arithmetic/integers.hpp"
#include "passes/substitution.hpp"

namespace lanefuse::vc4::arithmetic {

/// Which values are constants, and how large the integers among the others can be. That lets a
/// byte that C has promoted to an `int` be divided as a byte.
class Bounds {
 public:
  /// To be given the instructions in order.
  void note(const ir::Instruction& instruction);

  [[nodiscard]] Operand integer(ir::Value value) const;
  [[nodiscard]] std::optional<float> float_constant(ir::Value value) const;

 private:
  [[nodiscard]] std::uint64_t most(ir::Value value) const;
  [[nodiscard]] std::optional<std::uint64_t> most_of_result(const ir::Instruction& each) const;

  passes::ValueMap<std::optional<ir::Bits>> constants_;
  passes::ValueMap<std::optional<std::uint64_t>> most_;
};

}  // namespace lanefuse::vc4::arithmetic
