#pragma once

// The totals of the Row template: along a row, up to each position of it, and over all rows.

#include <map>

#include "templates/totals.hpp"
#include "templates/walk.hpp"

namespace lanefuse::templates {

/// Running totals for one Fold, Scan or Accumulate step, which start neutral.
class RunningTotals : public Registers {
 public:
  explicit RunningTotals(const Step& step) : Registers(neutral(*step.reducer)), step_(step) {}

  /// Takes in the step's operands, unless `valid` exists and is false.
  void absorb(const Exprs& operands, Expr valid) const;

 private:
  const Step& step_;
};

/// Gives each item the total of its team.
Totals across_team(const Frame& frame, const Totals& own);

/// From each item's share of several rows, gives item k the team's total of row k modulo their
/// number. Each exchange halves the rows that an item is left with, so they cost about one shuffle
/// a row.
Totals deal_across_team(const Frame& frame, const Team& team, std::vector<Totals> rows);

/// The inclusive scan of one run for each item of the team, after `carry`, which takes it in.
std::vector<Totals> scan_runs(const Frame& frame, const Team& team, const RunningTotals& carry,
                              std::vector<Totals> elements);

/// The place of an item's run number `run` along a resident sweep.
Point resident_run(const Frame& frame, const Team& team, int dimension, int run);

/// What a group has of the totals over rows. Those of resident sweeps stay in registers until
/// `finish`; the others are updated in the group's row of partial totals.
class ColumnTotals {
 public:
  ColumnTotals(const Frame& frame, const Team& team);

  /// For an Accumulate step at run `run`, which lies at `place`, of several rows.
  void absorb(int at, int run, const Point& place, std::span<const PointEvaluator> rows,
              std::span<const Expr> rows_valid) const;
  void finish() const;

 private:
  [[nodiscard]] Exprs homes(const Step& step, Expr position) const;
  void write(const Step& step, Expr position, const Totals& totals) const;
  void finish(const Step& step, const std::vector<RunningTotals>& own) const;

  const Frame& frame_;
  const Team& team_;
  /// By step, and then by run and element.
  std::map<int, std::vector<RunningTotals>> registers_;
};

}  // namespace lanefuse::templates
