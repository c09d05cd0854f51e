#pragma once

// The rules by which the search decides what may share a kernel. partition.hpp declares those that
// others need too.

#include <string_view>
#include <vector>

#include "fusion/partition.hpp"

namespace lanefuse::fusion {

bool is_view(const graph::Node& node);
bool is_written_by_pieces(const graph::Node& node, const SearchOptions& options);

/// The maps at which the work for several pieces of a concatenation meets, as in the stacked states
/// of a recurrence. Unless they are stored, each piece repeats all that came before it.
std::vector<bool> forks_between_pieces(const graph::Topology& graph, const SearchOptions& options);

/// Why a group cannot take a reduction, or else histogram number `histogram`; empty if it can.
std::string_view conflict(const graph::Topology& graph, const Group& group, bool reduces,
                          int histogram, const SearchOptions& options);

}  // namespace lanefuse::fusion
