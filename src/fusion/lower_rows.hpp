#pragma once

// Lowers several groups to one kernel of the Row template. A reduction within a row is computed
// wherever it is needed, like any other node, and thin axes are unrolled. So the result is right by
// construction, and whether it is worth having is for the cost model to say.

#include <span>
#include <string>
#include <variant>

#include "fusion/lower.hpp"

namespace lanefuse::fusion {

/// The largest extent that is unrolled, as the few columns of a side matrix are.
constexpr std::int64_t max_thin_extent = 16;

/// By the extent of an axis: the ends of the segments that a pass along it takes one by one. Within
/// a segment, a concatenation is just one of its parts.
using Cuts = std::map<std::int64_t, std::set<std::int64_t>>;

void add_cuts(Cuts& cuts, const graph::Node& concat);
Cuts cuts_of_long_concats(const graph::Topology& graph);

struct Member {
  int group = 0;
  /// The axes of its domain that count rows. The group reduces all of them or none.
  graph::AxisSet rows;
};

struct RowRequest {
  /// In order. None needs another's reduction over rows.
  std::span<const Member> members;
  /// Whether the members' own kernels would read this node from memory.
  FunctionRef<bool(int)> is_read;
  /// Whether something besides the members needs this stored node.
  FunctionRef<bool(int)> is_needed;
  int max_steps = 0;
  const Cuts* cuts = nullptr;
};

struct Refusal {
  /// Its place among the members.
  int member = 0;
  std::string reason;
  /// No later member would fit either.
  bool is_full = false;
};

std::variant<templates::FusedKernel, Refusal> lower_rows(const graph::Topology& graph,
                                                         const Partition& partition,
                                                         const RowRequest& request, Locate locate);

}  // namespace lanefuse::fusion
