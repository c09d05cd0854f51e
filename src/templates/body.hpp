#pragma once

// Turns the stages of a fused kernel into code at the positions that a template picks.

#include "templates/evaluator.hpp"

namespace lanefuse::templates {

/// Points whose loads are all issued before any is needed.
struct Batch {
  std::vector<Point> points;
  int width = 1;
};

/// The parts of all the reductions' tuples, in order.
using Totals = Exprs;

/// Runs the main stage, without its stores where `may_store` exists and is false.
std::vector<PointEvaluator> evaluate_main(const Frame& frame, const Batch& batch,
                                          Expr may_store = {});
/// Runs the main stage and gives what it feeds the reductions, by point and then by element.
std::vector<std::vector<Totals>> run_main(const Frame& frame, const Batch& batch);

void run_epilogue(const Frame& frame, const Point& point, const Totals& totals, Expr split);

}  // namespace lanefuse::templates
