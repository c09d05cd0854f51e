#pragma once

#include "fusion/node_lowerer.hpp"
#include "fusion/partition.hpp"

namespace lanefuse::fusion {

/// Turns one group into straight-line code.
templates::FusedKernel lower(const graph::Topology& graph, const Partition& partition, int group,
                             Locate locate);

/// The start of a kernel that finishes a group's reductions from partial totals. It has the group's
/// kept dimensions and a last one for the partial totals, but no main stage.
templates::FusedKernel lower_merge(const graph::Topology& graph, const Partition& partition,
                                   int group, Locate locate);

}  // namespace lanefuse::fusion
