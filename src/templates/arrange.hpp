#pragma once

#include "templates/fused_kernel.hpp"

namespace lanefuse::templates {

struct Arrangement {
  /// The kept dimensions come first. There is at least one, and with reductions also a reduced one.
  int kept_rank = 1;
  /// The dimension along which memory is consecutive: the last kept one or the last reduced one.
  int inner = 0;
  /// Loads that are consecutive along dimension `inner - 1` instead, and so want tiling.
  std::vector<int> transposed;

  [[nodiscard]] bool inner_is_reduced() const { return inner >= kept_rank; }
};

enum class Outermost : std::uint8_t { AsInMemory, SegmentsOfHistograms };

/// Orders the kernel's dimensions to follow memory and collapses them to as few as possible, so
/// that templates see the same kernel for every shape of the same kind.
Arrangement arrange(FusedKernel& kernel, Outermost outermost = Outermost::AsInMemory);

}  // namespace lanefuse::templates
