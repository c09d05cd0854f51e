#pragma once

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

/// The values of one stage at one point.
class PointEvaluator {
 public:
  /// `outers` hold the values that this point shares with others.
  PointEvaluator(const Frame& frame, const Stage& steps, const std::vector<BoundStep>& bound,
                 const Point& point, int width, std::vector<const PointEvaluator*> outers = {});

  /// Emits a step, unless it has its values already. Its inputs must have theirs.
  void run(int at);
  /// Asks for the memory that a step will access further on, if it has a lead.
  void prefetch(int at) const;
  /// Gives a step its values, one for each element, or one for all.
  void supply(int step, const Exprs& elements);
  void supply_tuples(int step, std::vector<Exprs> elements);

  [[nodiscard]] bool has(int step) const { return !values_[step].empty(); }
  [[nodiscard]] Expr value(Ref ref, int element) const;
  /// All the results of a step of its own that does not vary.
  [[nodiscard]] const Exprs& tuple(int step) const { return values_[step].front(); }
  [[nodiscard]] Exprs operands(int at, int element) const;
  /// The address of an access.
  [[nodiscard]] Expr pointer(int at, int element) const;
  [[nodiscard]] const Point& point() const { return elements_.front(); }

 private:
  [[nodiscard]] Expr form(int at, int element) const;
  [[nodiscard]] Expr guard(int at, int element) const;
  [[nodiscard]] Exprs load(int at, int element, int width) const;
  void store(int at, int first, int width) const;
  [[nodiscard]] Exprs call(int at, int element) const;
  [[nodiscard]] Expr digit(int at, int element) const;
  [[nodiscard]] Expr coordinate(int at, int element) const;
  [[nodiscard]] Exprs bin(int at, int element) const;
  [[nodiscard]] Expr find(int at, int element) const;
  [[nodiscard]] Exprs compute(int at, int element) const;

  const Frame& frame_;
  const Stage& steps_;
  const std::vector<BoundStep>& bound_;
  std::vector<const PointEvaluator*> outers_;
  std::vector<Point> elements_;
  /// By step, element and result. A step that does not vary has one element.
  std::vector<std::vector<Exprs>> values_;
};

/// As `PointEvaluator::prefetch`, for a step of the main stage.
void prefetch_step(const Frame& frame, int step, const Point& point);
/// `width` consecutive elements from a direct load of the main stage, as one aligned run.
Exprs load_run(const Frame& frame, int step, const Point& point, int width);

}  // namespace lanefuse::templates
