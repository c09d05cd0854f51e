#pragma once

#include <span>

#include "templates/fused_kernel.hpp"

namespace lanefuse::templates {

/// An output of a kernel by rows, whose rows are put together in local memory and stored whole.
/// Stored directly, each piece would write part of a memory sector, and no cache joins those up.
struct StagedOutput {
  static constexpr int line_bytes = 128;
  static constexpr int gap_bytes = 16;

  /// From left to right.
  std::vector<int> stores;
  DType type = bool_;
  /// The size class of its rows.
  int capacity = 0;
  /// How many elements its start is aligned to, up to the widest access.
  int alignment = 1;
  /// Lanes that write one column would all meet in a few banks, so a gap follows each line of them.
  bool has_gaps = false;

  /// The elements of local memory for that many rows.
  [[nodiscard]] std::int64_t room(std::int64_t rows) const;
};

/// The outputs that gain from it, if each row loads `row_bytes`. `sweeps` has each step's
/// dimension.
std::vector<StagedOutput> outputs_to_stage(const FusedKernel& kernel,
                                           const std::vector<int>& sweeps, std::int64_t row_bytes,
                                           int access_bytes);

/// The number of the output that a step stores to, or -1.
int staged_output_of(std::span<const StagedOutput> outputs, int step);

/// The local memory for that many rows of them all.
std::int64_t staged_bytes(std::span<const StagedOutput> outputs, std::int64_t rows);

}  // namespace lanefuse::templates
