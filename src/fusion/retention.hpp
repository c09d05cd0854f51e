#pragma once

// What an evaluation owes to arrays other than its roots.

#include <vector>

#include "array/topology.hpp"

namespace lanefuse::fusion {

struct Retention {
  /// The roots, and those pending ancestors held by the user that are worth keeping.
  std::vector<bool> wanted;
  /// Held ancestors that are too large to keep.
  std::vector<int> passed_over;
};

Retention roots_only(const graph::Topology& graph);
Retention roots_and_held(const graph::Topology& graph);

/// Which nodes can still be reached once those in `settled` have their storage.
std::vector<bool> survivors(const graph::Topology& graph, const std::vector<bool>& settled);

}  // namespace lanefuse::fusion
