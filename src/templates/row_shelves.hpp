#pragma once

#include "templates/evaluator.hpp"
#include "templates/row_steps.hpp"

namespace lanefuse::templates {

/// The local memory in which rows are held from pass to pass. An item reads only what it wrote, so
/// there is no barrier; and the room covers every masked position, so there is no test.
class RowShelves {
 public:
  /// `team` is the number of this item's team in its group.
  RowShelves(const Frame& frame, const RowSteps& steps, Expr team);

  /// For the run at `position` of row number `row` of the batch.
  void recall(const Pass& pass, int row, Expr position, PointEvaluator& values) const;
  void save(const Pass& pass, int row, Expr position, const PointEvaluator& values) const;

 private:
  [[nodiscard]] Expr address(int shelf, int row, Expr position) const;
  [[nodiscard]] int alignment(int shelf) const;
  [[nodiscard]] const Sweep& sweep(int shelf) const;

  const Frame& frame_;
  const RowSteps& steps_;
  Expr team_;
  Exprs memory_;
};

}  // namespace lanefuse::templates
