#pragma once

// The generated matrix product, for what no library computes. A group takes one tile of the result,
// stages its operands in local memory, and keeps a block of totals for each item in registers.

#include <string>
#include <vector>

#include "backend/device.hpp"

namespace lanefuse::templates {

/// Everything that shapes the code. Extents and strides are arguments.
struct MatmulStructure {
  /// Which axis of an operand has stride 1. Rows of the left and columns of the right are outer.
  enum class Unit : std::uint8_t { None, Outer, Depth };

  /// Down the rows of the result, and across its columns.
  struct Extents {
    int down = 1;
    int across = 1;
  };

  DType type = float32;
  DType result_type = float32;
  Unit left = Unit::None;
  Unit right = Unit::None;
  bool wide_indices = false;
  bool simd_cores = false;
  bool uses_fma = false;
  /// The items of a group, the totals of an item, and the tile that the group covers with them.
  Extents items;
  Extents block;
  Extents tile;
  /// How much of the depth is staged at once.
  int step = 1;

  [[nodiscard]] int group_size() const { return items.down * items.across; }
  [[nodiscard]] DType total_type() const { return type == float16 ? float32 : type; }
  [[nodiscard]] DType index_type() const { return wide_indices ? int64 : int32; }
};

class Matmul {
 public:
  Matmul(const backend::Gemm& gemm, const backend::Traits& traits);

  /// Equal for products that run the same code.
  [[nodiscard]] std::string key() const;
  [[nodiscard]] ir::Function generate() const;
  [[nodiscard]] backend::Grid grid() const;
  /// `matrices` are the left operand, the right one and the result.
  [[nodiscard]] std::vector<backend::Argument> arguments(
      std::span<const backend::Argument, 3> matrices) const;

 private:
  backend::Gemm gemm_;
  MatmulStructure structure_;
};

}  // namespace lanefuse::templates
