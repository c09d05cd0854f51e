#pragma once

// One way to compute a graph, lowered and costed, for the planner to compare with others.

#include <optional>

#include "backend/traits.hpp"
#include "fusion/lower_rows.hpp"
#include "fusion/product.hpp"
#include "templates/cost.hpp"

namespace lanefuse::fusion {

/// What all candidates share.
struct Problem {
  const graph::Topology& graph;
  const backend::Traits& traits;
  SearchOptions options;
  const ProductOperands& products;
  Locate locate;
  const Cuts& cuts;
};

/// What will be one task.
struct Unit {
  /// Of the partition; several if they share a kernel of the Row template.
  std::vector<int> groups;
  templates::FusedKernel kernel;
  std::optional<ProductTask> product;
  /// The nodes that it takes from memory, sorted.
  std::vector<int> reads;
  /// Why it could not join a kernel of the Row template that came before it, if it was tried.
  std::string refusal;
  templates::Cost cost;
};

struct Candidate {
  Partition partition;
  /// Each needs only earlier ones.
  std::vector<Unit> units;

  [[nodiscard]] double seconds() const;
};

/// Stores the nodes in `must_store`, and as few others as it can.
Candidate make_candidate(const Problem& problem, const std::vector<bool>& must_store);

/// Also tries storing values that would be computed more than once, and gives the cheapest.
Candidate best_candidate(const Problem& problem, const std::vector<bool>& must_store);

/// Puts units that work on the same rows into one kernel, wherever that is modelled to be faster.
void merge_rows(const Problem& problem, const std::vector<bool>& must_store, Candidate& candidate);

}  // namespace lanefuse::fusion
