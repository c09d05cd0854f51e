#pragma once

#include <optional>

#include "api/handles.hpp"
#include "sparse/matrix.hpp"

namespace lanefuse::ops {

/// Notes which factors of a matrix product are sparse, before they are unwrapped as dense arrays.
class SparseFactors {
 public:
  SparseFactors(const Array& left, const Array& right)
      : left_(api::as_sparse(left)), right_(api::as_sparse(right)) {}

  [[nodiscard]] bool any() const { return left_ || right_; }
  /// The dense product of the unwrapped factors, whose shapes have been checked.
  [[nodiscard]] api::Value multiply(const api::Call& call, api::Value left, api::Value right) const;

 private:
  std::optional<sparse::Matrix> left_;
  std::optional<sparse::Matrix> right_;
};

}  // namespace lanefuse::ops
