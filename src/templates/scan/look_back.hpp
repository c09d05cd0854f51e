#pragma once

// How the groups of one launch learn the total of the tiles before theirs. The tiles of a line are
// the leaves of a tree in which each node has a child for each lane of a subgroup. Every tile posts
// its total, the last tile under a node posts that node's, and a tile combines the earlier siblings
// of its ancestors. So the order of combination depends on the shape alone, and no tile waits on a
// chain longer than the tree is high.

#include "templates/routine.hpp"
#include "templates/totals.hpp"

namespace lanefuse::templates {

class LookBack {
 public:
  static bool is_possible(const backend::Traits& traits);

  LookBack(std::int64_t lines, std::int64_t tiles, std::vector<DType> types, int subgroup_size,
           Temporary temporary);

  /// The kernel that must run first.
  [[nodiscard]] FusedKernel clearing() const;
  [[nodiscard]] int slot() const { return slot_; }
  [[nodiscard]] std::int64_t bytes() const { return 8 * size_; }

  void bind(Bindings& bindings);

  /// Numbers the groups in the order that they start, so that none waits for one that has not.
  [[nodiscard]] Expr take_ticket(const Frame& frame) const;
  /// Every item gives the tile's total, and gets that of the earlier tiles of its line.
  [[nodiscard]] Totals exchange(const Frame& frame, Expr line, Expr tile,
                                const Totals& total) const;

 private:
  [[nodiscard]] Expr address(const Frame& frame, Expr line, int level, Expr node) const;
  [[nodiscard]] Totals climb(const Frame& frame, Expr line, Expr tile, Totals total) const;

  std::vector<DType> types_;
  /// For one node.
  int words_ = 0;
  int level_bits_;
  /// Among the nodes of a line.
  std::vector<std::int64_t> level_starts_;
  std::int64_t nodes_ = 0;
  std::int64_t size_ = 0;
  int slot_ = -1;

  int table_ = -1;
  std::vector<Number> bound_starts_;
  Number bound_nodes_;
};

}  // namespace lanefuse::templates
