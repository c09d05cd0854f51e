#pragma once

#include <cstdint>
#include <optional>

#include <lanefuse/dtype.hpp>

namespace lanefuse::backend {

/// A batch of matrix products: (rows x depth) times (depth x columns). No extent is 0.
struct Gemm {
  /// In elements; each may be 0 or negative.
  struct Strides {
    std::int64_t row = 0;
    std::int64_t column = 0;
    std::int64_t batch = 0;
  };

  DType type = float32;
  /// The operands' type, or float32 for float16 operands.
  DType result_type = float32;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t depth = 1;
  std::int64_t batches = 1;
  Strides left;
  Strides right;
  /// Each result is dense and row-major, and this many elements after the one before.
  std::int64_t result_batch_stride = 0;
};

/// An operand as a row-major BLAS takes it.
struct BlasMatrix {
  bool transposed = false;
  int pitch = 0;
};

struct BlasOperands {
  BlasMatrix left;
  BlasMatrix right;
};

/// Empty for strides that BLAS cannot express, and for extents beyond its 32 bits.
std::optional<BlasOperands> blas_operands(const Gemm& gemm);

}  // namespace lanefuse::backend
