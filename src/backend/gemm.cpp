#include "backend/gemm.hpp"

#include <algorithm>
#include <limits>

namespace lanefuse::backend {

namespace {

constexpr std::int64_t largest_extent = std::numeric_limits<int>::max();

std::optional<BlasMatrix> as_matrix(Gemm::Strides strides, std::int64_t rows,
                                    std::int64_t columns) {
  if (std::max(strides.row, strides.column) > largest_extent || strides.batch < 0)
    return std::nullopt;
  if (strides.column == 1 && strides.row >= columns)
    return BlasMatrix{false, static_cast<int>(strides.row)};
  if (strides.row == 1 && strides.column >= rows)
    return BlasMatrix{true, static_cast<int>(strides.column)};
  return std::nullopt;
}

}  // namespace

std::optional<BlasOperands> blas_operands(const Gemm& gemm) {
  const std::optional<BlasMatrix> left = as_matrix(gemm.left, gemm.rows, gemm.depth);
  const std::optional<BlasMatrix> right = as_matrix(gemm.right, gemm.depth, gemm.columns);
  if (!left || !right ||
      std::max({gemm.rows, gemm.columns, gemm.depth, gemm.batches}) > largest_extent) {
    return std::nullopt;
  }
  return BlasOperands{*left, *right};
}

}  // namespace lanefuse::backend
