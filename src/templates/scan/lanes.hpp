#pragma once

// Running totals across the items of a subgroup or a group.

#include "templates/totals.hpp"

namespace lanefuse::templates {

Totals shuffled(const Totals& own, Expr lane);

/// The total of the lanes up to this one, among those that are a multiple of `across` away from it.
Totals through_lane(const Frame& frame, Totals own, int across = 1);

struct Prefix {
  Totals before;
  Totals total;
};

/// A group as slabs of whole subgroups, each of which has one total for each of `across` lines.
class Slabs {
 public:
  Slabs(const Frame& frame, int across);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] Expr own() const { return own_; }
  /// Every item gives its slab's total for its line. A barrier must pass before the next call.
  [[nodiscard]] Prefix exchange(const Totals& total) const;

 private:
  [[nodiscard]] Prefix gather(const LocalTotals& totals, int count, Expr own, Expr line) const;

  const Frame& frame_;
  int across_;
  int items_;
  int count_;
  Expr own_;
  std::optional<LocalTotals> totals_;
  /// For blocks of slabs, if there are too many for each item to read.
  std::optional<LocalTotals> blocks_;
};

}  // namespace lanefuse::templates
