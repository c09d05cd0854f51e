#pragma once

#include "fusion/partition.hpp"
#include "templates/fused_kernel.hpp"

namespace lanefuse::fusion {

/// Where a node's result is to be found when a kernel runs.
struct Residence {
  int slot = -1;
  graph::Layout layout;
  /// What the address of the slot's element 0 is a multiple of.
  int alignment = 1;
  /// An argument of a replay that is passed as a number instead.
  bool is_scalar = false;
};

/// Gives the residence of (node, result), making one if there is none yet.
using Locate = FunctionRef<Residence(int, int)>;

/// Turns one group into straight-line code, pushing each view down to the loads beneath it.
templates::FusedKernel lower(const graph::Topology& graph, const Partition& partition, int group,
                             Locate locate);

}  // namespace lanefuse::fusion
