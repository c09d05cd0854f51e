#include "templates/matmul.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "support/integers.hpp"
#include "templates/matmul_tile.hpp"

namespace lanefuse::templates {

namespace {

using Unit = MatmulStructure::Unit;

Unit unit_axis(std::int64_t outer_stride, std::int64_t depth_stride) {
  if (depth_stride == 1) return Unit::Depth;
  return outer_stride == 1 ? Unit::Outer : Unit::None;
}

bool needs_wide_indices(const backend::Gemm& gemm) {
  // Half the range is left for positions past the edges, which are computed and then masked.
  constexpr std::int64_t limit = std::int64_t{1} << 30;
  const auto reach = [&](backend::Gemm::Strides strides, std::int64_t rows, std::int64_t columns) {
    return std::max<std::int64_t>(1, std::abs(strides.row)) * rows +
           std::max<std::int64_t>(1, std::abs(strides.column)) * columns +
           std::abs(strides.batch) * gemm.batches;
  };
  return std::max(
             {reach(gemm.left, gemm.rows, gemm.depth), reach(gemm.right, gemm.depth, gemm.columns),
              reach({gemm.columns, 1, gemm.result_batch_stride}, gemm.rows, gemm.columns)}) > limit;
}

/// Twelve vectors of totals, two of the right operand and one of the left fit sixteen registers.
void size_for_simd_cores(MatmulStructure& s, const backend::Traits& traits) {
  const int bytes = itemsize(s.total_type());
  s.items = {1, traits.subgroup_size};
  s.block = {6, bytes == 8 ? 1 : 2};
  const int panel = s.items.across * s.block.across;
  s.tile = {16 * s.block.down, 16 * panel};
  s.step = longest_run;
  const auto needed = [&] {
    return std::int64_t{bytes} * (round_up(s.tile.down, s.items.across) * s.step +
                                  s.tile.down * s.tile.across + s.step * panel);
  };
  while (needed() > traits.local_memory_bytes && s.tile.down > s.block.down) {
    s.tile = {s.tile.down / 2, s.tile.across / 2};
    s.step /= 2;
  }
}

void size_for_gpus(MatmulStructure& s, const backend::Traits& traits) {
  constexpr int most_items = 256;
  const int items =
      static_cast<int>(std::bit_floor<unsigned>(std::min(most_items, traits.preferred_group_size)));
  s.items.down = 1 << (std::countr_zero<unsigned>(items) / 2);
  s.items.across = items / s.items.down;
  s.block = {4, 4};
  s.tile = {s.items.down * s.block.down, s.items.across * s.block.across};
  s.step = 16;
  const int step_bytes =
      (s.tile.down + s.tile.across + 2 * bank_padding) * itemsize(s.total_type());
  while (std::int64_t{s.step} * step_bytes > traits.local_memory_bytes && s.step > 1) s.step /= 2;
}

}  // namespace

Matmul::Matmul(const backend::Gemm& gemm, const backend::Traits& traits)
    : gemm_(gemm),
      structure_{.type = gemm.type,
                 .result_type = gemm.result_type,
                 .left = unit_axis(gemm.left.row, gemm.left.column),
                 .right = unit_axis(gemm.right.column, gemm.right.row),
                 .wide_indices = needs_wide_indices(gemm),
                 .simd_cores = traits.simd_cores,
                 .uses_fma = traits.has_fma && is_floating(gemm.type)} {
  (traits.simd_cores ? size_for_simd_cores : size_for_gpus)(structure_, traits);
}

std::string Matmul::key() const {
  // The rest of the structure follows from these and the device.
  const MatmulStructure& s = structure_;
  return fmt::format("matmul {} {} {} {} {}", to_string(s.type), to_string(s.result_type),
                     static_cast<int>(s.left), static_cast<int>(s.right), s.wide_indices);
}

ir::Function Matmul::generate() const {
  ir::Function function = lang::record("matmul", [&] {
    const MatmulTile tile(structure_);
    (structure_.simd_cores ? multiply_in_panels : multiply_in_steps)(tile);
    return std::vector<ir::Value>{};
  });
  if (structure_.simd_cores) function.subgroup_size = structure_.group_size();
  function.group_size = {structure_.group_size(), 1, 1};
  function.whole_groups = true;
  return function;
}

backend::Grid Matmul::grid() const {
  const std::int64_t tiles = gemm_.batches * ceil_div(gemm_.rows, structure_.tile.down) *
                             ceil_div(gemm_.columns, structure_.tile.across);
  const int group_size = structure_.group_size();
  return {.global = {tiles * group_size, 1, 1}, .local = {group_size, 1, 1}};
}

std::vector<backend::Argument> Matmul::arguments(
    std::span<const backend::Argument, 3> matrices) const {
  std::vector<backend::Argument> arguments(matrices.begin(), matrices.end());
  // In the order in which MatmulTile declares them.
  for (const std::int64_t number :
       {gemm_.depth, gemm_.rows, gemm_.left.row, gemm_.left.column, gemm_.left.batch, gemm_.columns,
        gemm_.right.column, gemm_.right.row, gemm_.right.batch, gemm_.result_batch_stride}) {
    arguments.push_back({.bits = ir::integer_bits(structure_.index_type(), number)});
  }
  return arguments;
}

}  // namespace lanefuse::templates
