#pragma once

#include <array>

#include "lang/expr.hpp"

namespace lanefuse::passes {

/// How a group's items are cut into subgroups. Members that deal in Exprs record code.
struct SubgroupLayout {
  /// Three i32, dimension 0 first.
  using Point = std::array<lang::Expr, 3>;

  int width = 1;
  /// Each row of items starts a new subgroup, so that ids along dimension 0 are consecutive.
  /// Otherwise the group is cut as the IR says, as if it were one long row.
  bool by_rows = true;
  /// As the kernel requires, or zeros.
  std::array<int, 3> group_size = {};
  int max_group_size = 0;

  [[nodiscard]] int max_subgroups() const;
  /// How many subgroups lie along a dimension, or 0 if the launch decides.
  [[nodiscard]] int fixed_count(int dimension) const;

  /// How many of this group's items exist along a dimension.
  [[nodiscard]] static lang::Expr existing(int dimension);
  /// Numbers the subgroups of a group from 0.
  [[nodiscard]] lang::Expr number(const Point& origin) const;
  /// Loops over the subgroups, giving the place of each one's first lane.
  void for_each(FunctionRef<void(const Point& origin)> body) const;
};

}  // namespace lanefuse::passes
