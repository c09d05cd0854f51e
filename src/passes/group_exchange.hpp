#pragma once

#include <optional>

#include "lang/flow.hpp"

namespace lanefuse::passes {

/// Records votes and subgroup operations that go through local memory. Every item of the group must
/// run all of this code, and `is_running` says which of them take part.
class GroupExchange {
 public:
  /// Sets up what `body` will need.
  GroupExchange(const ir::Region& body, int max_group_size, bool votes);

  /// Whether any item of the group is running.
  [[nodiscard]] lang::Expr any(lang::Expr is_running) const;
  [[nodiscard]] lang::Expr subgroup_operation(const ir::Instruction& instruction,
                                              lang::Expr is_running) const;

 private:
  /// Where an item leaves its value. One beyond the group stands for the last.
  [[nodiscard]] lang::Expr place(lang::Expr item) const;

  int width_;
  int value_bytes_ = 0;
  lang::Expr item_;
  lang::Expr items_;
  lang::Expr values_;
  /// A count that only grows, so that it never needs clearing.
  lang::Expr votes_;
  std::optional<lang::Var> votes_seen_;
};

}  // namespace lanefuse::passes
