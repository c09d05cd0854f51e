#pragma once

// Arithmetic on the totals of all of a kernel's reductions at once.

#include "lang/flow.hpp"
#include "templates/body.hpp"

namespace lanefuse::templates {

Totals neutral(const graph::Reducer& reducer);
Totals neutral(const Frame& frame);
/// `later` covers only positions after those of `earlier`.
Totals append(const Frame& frame, const Totals& earlier, const Totals& later);
/// `append` over a list, as a balanced tree: short dependency chains and little rounding.
Totals append_all(const Frame& frame, std::vector<Totals> in_order);
/// For totals whose positions interleave.
Totals combine(const Frame& frame, const Totals& a, const Totals& b);
Totals select(Expr condition, const Totals& if_true, const Totals& if_false);
/// Neutral where the point is out of range.
Totals masked(const Frame& frame, const Point& point, const Totals& totals);

/// Gives each item the total of its team, in order of rank. Teams are aligned runs of `team_size`
/// lanes, a power of two; the whole subgroup if it does not exist.
Totals across_lanes(const Frame& frame, const Totals& own, Expr team_size = {});
/// Combines the lanes whose numbers differ only in the bits from `first` up to `end`.
Totals across_distances(const Frame& frame, Totals own, int first, int end);
/// Gives each item the group's total. Only for reductions that are commutative.
Totals across_group(const Frame& frame, const Totals& own);

/// Totals in registers.
class Registers {
 public:
  explicit Registers(const Totals& initial) : parts_(initial.begin(), initial.end()) {}

  [[nodiscard]] Totals get() const;
  void set(const Totals& totals) const;

 private:
  std::vector<lang::Var> parts_;
};

/// Registers for the frame's reducers, which start neutral.
class Accumulator : public Registers {
 public:
  explicit Accumulator(const Frame& frame) : Registers(neutral(frame)), frame_(frame) {}

  void append(const Totals& later) const { set(templates::append(frame_, get(), later)); }

 private:
  const Frame& frame_;
};

/// An array of totals in local memory.
class LocalTotals {
 public:
  LocalTotals(const Frame& frame, int count);

  [[nodiscard]] Totals get(Expr index) const;
  void set(Expr index, const Totals& totals) const;

 private:
  [[nodiscard]] DType stored_type(std::size_t part) const;

  int count_;
  std::vector<DType> types_;
  Exprs parts_;
};

/// The most subtotals that every item of a group may read for itself. Narrow subgroups leave more,
/// which a few items first join in blocks.
inline constexpr int max_gathered = 32;

/// How many of `count` subtotals make a block, so that both steps are short.
int gathering_block(int count);

/// `shared` has `lines` totals side by side for each of `subgroups`. Gives an array like it in
/// which few enough are left, and updates their number. A barrier must have passed since it was
/// filled.
LocalTotals thinned(const Frame& frame, const LocalTotals& shared, int& subgroups, int lines);

}  // namespace lanefuse::templates
