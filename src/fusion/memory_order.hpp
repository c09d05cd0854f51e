#pragma once

// An intermediate result may be stored with its axes in any order. If all that it is computed from
// lies in another than row-major order, keeping that order saves transposing it there and back.

#include <unordered_map>

#include "array/topology.hpp"
#include "support/function_ref.hpp"

namespace lanefuse::fusion {

/// The strides of a node that is in memory already; null for any other.
using KnownStrides = FunctionRef<const graph::Strides*(int node)>;

/// Dense strides for those maps that are best not stored row-major, by node. `row_major` marks the
/// nodes that must be.
std::unordered_map<int, graph::Strides> inherited_strides(const graph::Topology& graph,
                                                          KnownStrides known,
                                                          const std::vector<bool>& row_major);

}  // namespace lanefuse::fusion
