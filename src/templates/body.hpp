#pragma once

// Turns the stages of a fused kernel into code at the positions that a template picks.

#include "templates/frame.hpp"

namespace lanefuse::templates {

/// The first of the consecutive positions that an item takes at once.
struct Point {
  Place kept;
  Place reduced;
  /// Where it exists and is false, the point is out of range and touches no memory.
  Expr valid;
  /// For each staged load, its values.
  std::vector<Exprs> staged;
};

/// Points whose loads are all issued before any is needed.
struct Batch {
  std::vector<Point> points;
  int width = 1;
};

/// The parts of all the reductions' tuples, in order.
using Totals = Exprs;

/// Runs the main stage and gives what it feeds the reductions, by point and then by element.
std::vector<std::vector<Totals>> run_main(const Frame& frame, const Batch& batch);

void run_epilogue(const Frame& frame, const Point& point, const Totals& totals, Expr split);

/// `width` consecutive elements from a direct load of the main stage, as one aligned run.
Exprs load_run(const Frame& frame, int step, const Point& point, int width);

}  // namespace lanefuse::templates
