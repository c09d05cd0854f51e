#include "templates/body.hpp"

namespace lanefuse::templates {

namespace {

using Kind = Step::Kind;

/// Loads issued ahead of all arithmetic; more would run out of registers.
constexpr int max_early_loads = 16;

}  // namespace

std::vector<PointEvaluator> evaluate_main(const Frame& frame, const Batch& batch, Expr may_store) {
  const Instance& instance = frame.instance();
  const Stage& steps = instance.kernel.main;
  const int count = static_cast<int>(steps.size());
  std::vector<PointEvaluator> evaluators;
  evaluators.reserve(batch.points.size());
  int early_loads = 0;
  for (const Point& point : batch.points) {
    PointEvaluator& evaluator =
        evaluators.emplace_back(frame, steps, instance.main, point, batch.width);
    for (std::size_t k = 0; k < point.staged.size(); ++k) {
      evaluator.supply(instance.schedule.staged_loads[k], point.staged[k]);
    }
    for (int at = 0; at < count; ++at) {
      if (!evaluator.has(at)) evaluator.prefetch(at);
      if (steps[at].is_direct_load() && early_loads++ < max_early_loads) evaluator.run(at);
    }
  }
  for (int at = 0; at < count; ++at) {
    when(steps[at].kind == Kind::Store ? may_store : Expr(), [&] {
      for (PointEvaluator& evaluator : evaluators) evaluator.run(at);
    });
  }
  return evaluators;
}

std::vector<std::vector<Totals>> run_main(const Frame& frame, const Batch& batch) {
  const Instance& instance = frame.instance();
  std::vector<std::vector<Totals>> inputs;
  for (const PointEvaluator& evaluator : evaluate_main(frame, batch)) {
    std::vector<Totals>& elements = inputs.emplace_back(batch.width);
    for (int element = 0; element < batch.width; ++element) {
      for (const Reduction& reduction : instance.kernel.reductions) {
        for (const Ref input : reduction.inputs) {
          elements[element].push_back(evaluator.value(input, element));
        }
      }
    }
  }
  return inputs;
}

void run_epilogue(const Frame& frame, const Point& point, const Totals& totals, Expr split) {
  const Stage& steps = frame.instance().kernel.epilogue;
  PointEvaluator evaluator(frame, steps, frame.instance().epilogue, point, 1);
  for (int at = 0; at < std::ssize(steps); ++at) {
    if (steps[at].kind == Kind::Total) evaluator.supply(at, {totals[steps[at].source]});
    if (steps[at].kind == Kind::Split) evaluator.supply(at, {split});
    evaluator.run(at);
  }
}

}  // namespace lanefuse::templates
