#pragma once

// Whether the result of an element-wise operation is sparse.

#include <optional>
#include <span>
#include <vector>

#include "api/handles.hpp"
#include "sparse/matrix.hpp"

namespace lanefuse::ops {

/// Where an operation gives zero by definition, even against NaN.
enum class Zeros : std::uint8_t {
  Computed,  // only where its formula does
  OfAny,     // where any operand is unstored
  OfFirst,   // where the first is
};

/// Notes the operands of an element-wise operation, before they are unwrapped as dense arrays.
class Sparsity {
 public:
  Sparsity(std::span<const Operand* const> operands, Zeros zeros);
  Sparsity(std::initializer_list<const Operand*> operands, Zeros zeros = Zeros::Computed)
      : Sparsity(std::span(operands), zeros) {}

  /// `dense` is a result of a new Map, whose inputs came from the operands in their order. It stays
  /// as it is unless the result is sparse.
  [[nodiscard]] api::Value apply(api::Value dense) const;
  [[nodiscard]] api::Values apply(api::Values dense) const;

 private:
  struct Kind {
    sparse::PatternRef pattern;
    bool is_number = false;
  };

  [[nodiscard]] bool keeps_zeros(const graph::Node& map) const;
  [[nodiscard]] sparse::PatternRef common_pattern(const Shape& shape) const;

  /// Empty if no operand is sparse.
  std::vector<Kind> operands_;
  Zeros zeros_;
};

}  // namespace lanefuse::ops
