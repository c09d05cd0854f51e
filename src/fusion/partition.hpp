#pragma once

// The planner's search decides only this: which nodes are stored, and by which kernel. Every other
// node is recomputed inside each kernel that needs it.

#include <optional>
#include <string>
#include <vector>

#include "array/topology.hpp"

namespace lanefuse::fusion {

/// Why a group is not part of an earlier one.
struct Reason {
  /// If `group` is given, a {} stands for the number of its kernel.
  std::string text;
  int group = -1;
};

/// The work of one kernel. Nodes are entry numbers of the topology.
struct Group {
  /// The positions that it visits, without axes of extent 1, and those of them that it reduces.
  Shape domain;
  graph::AxisSet reduced;
  /// Stored at every position.
  std::vector<int> stores;
  std::vector<int> reductions;
  /// Computed from the reductions' results and stored.
  std::vector<int> epilogue_stores;
  /// Filled from every position; never beside reductions.
  std::vector<int> histograms;

  /// Instead of all that: writes one input of an Update or Concat node into its place. For an
  /// Expand node, 0 writes the zeros and 1 the entries.
  struct Piece {
    int node = 0;
    int input = 0;
  };
  std::optional<Piece> piece;
  /// Or instead: the Product node that it computes, from operands that are in memory.
  int product = -1;
  /// Or instead: the Sort node whose keys it computes, and then sorts.
  int sort = -1;
  /// Set if its one store is a Scan node, which only a kernel by rows can do: the other axes.
  std::optional<graph::AxisSet> scanned_rows;

  Reason reason;

  /// No other work may join it.
  [[nodiscard]] bool is_closed() const { return piece || product >= 0 || sort >= 0; }
};

struct Partition {
  /// Each needs only earlier ones.
  std::vector<Group> groups;
  /// By node: the last group that computes it as a store, reduction or piece; else -1.
  std::vector<int> group_of;
  /// By node. A reduction is also stored if it turns out that another group reads it.
  std::vector<bool> stored;
};

struct SearchOptions {
  bool fusion = true;
  /// About how many operations and loads one kernel may hold.
  int size_limit = 0;
  /// Histograms share a kernel only while their bins fit in this together.
  std::int64_t shared_bin_bytes = 0;
  /// Otherwise they are written piece by piece.
  bool fuses_long_concats = false;
};

/// Greedy: in topological order, each node that must be stored joins the kernel that it shares most
/// with among those that can take it.
Partition search(const graph::Topology& graph, const std::vector<bool>& must_store,
                 const SearchOptions& options);

/// Whether a node is written piece by piece, and so always stored.
bool is_assembled(const graph::Node& node);
/// Whether a pending node joins so many parts that only a Row kernel, which cuts its passes where
/// they meet, can fuse it well.
bool is_long_concat(const graph::Node& node);
/// Whether a pending node is a sparse matrix for which it takes fewer steps that each entry search
/// for its row than that each element search for its entry.
bool is_better_scattered(const graph::Node& node);
bool is_pending_view(const graph::Node& node);
/// Whether any kernel can compute a pending node at any position.
bool is_inlinable(const graph::Node& node);

}  // namespace lanefuse::fusion
