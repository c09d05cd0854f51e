#pragma once

#include "templates/evaluator.hpp"
#include "templates/row_steps.hpp"

namespace lanefuse::templates {

/// The local memory in which a batch's rows of the staged outputs are put together. The rows of a
/// batch are consecutive, so the group then copies each output out as one run.
class RowStaging {
 public:
  RowStaging(const Frame& frame, const RowSteps& steps);

  /// Takes the place of step `at`, if that stores to a staged output. The batch starts at row
  /// `first`.
  [[nodiscard]] bool take(int at, Expr first, const PointEvaluator& values) const;
  /// `end` is that of the group's rows.
  void copy_out(Expr first, Expr end) const;

 private:
  void copy_output(int output, Expr first, Expr rows) const;
  /// The store that says where all of the output's go.
  [[nodiscard]] const BoundStep& leftmost(int output) const;
  [[nodiscard]] Expr elements_in(int output, Expr rows) const;
  [[nodiscard]] Expr address(int output, Expr element) const;

  const Frame& frame_;
  const RowSteps& steps_;
  const std::vector<StagedOutput>& outputs_;
  Exprs memory_;
};

}  // namespace lanefuse::templates
