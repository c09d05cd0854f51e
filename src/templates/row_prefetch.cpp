#include "templates/row_prefetch.hpp"

#include <algorithm>

#include "lang/flow.hpp"
#include "support/integers.hpp"

namespace lanefuse::templates {

void prefetch_next_batch(const Frame& frame, const RowSteps& steps, Expr first, Expr end) {
  constexpr int request_bytes = 64;
  const Structure& structure = frame.structure();
  const Instance& instance = frame.instance();
  const int batch = structure.rows_in_flight();
  const Expr next = plus(first, batch);
  for (int at = 0; at < std::ssize(instance.main); ++at) {
    const BoundStep& bound = instance.main[at];
    if (bound.lead.is(0)) continue;
    const DType type = instance.kernel.main[at].type;
    const Sweep& sweep = structure.sweeps[steps.sweep[at]];
    const int longest_row =
        steps.sweep[at] == 0 ? 1 : sweep.runs * sweep.width * structure.team_size;
    const int each = request_bytes / itemsize(type);
    const Expr stride = frame[bound.kept.strides.front()];
    const Expr start = advance(frame.parameter(bound.parameter), times(next, stride), type);
    const Expr length = times(min(minus(end, next), batch), stride);
    for (int done = 0; done < batch * longest_row; done += structure.group_size * each) {
      const Expr element = plus(times(frame.query(ir::Op::LocalId), each), done);
      lang::if_(element < length, [&] { lang::prefetch(advance(start, element, type)); });
    }
  }
}

void prefetch_along(const RowSteps& steps, int dimension, const PointEvaluator& run) {
  for (int at = 0; at < std::ssize(steps.sweep); ++at) {
    if (steps.sweep[at] == dimension) run.prefetch(at);
  }
}

void prefetch_during(const Pass& pass, const Stage& stage, const RowSteps& steps,
                     std::span<const PointEvaluator> rows) {
  int begin = 0;
  int end = 0;
  int all = 0;
  for (const Pass& each : steps.passes) {
    if (each.dimension != pass.dimension) continue;
    if (&each == &pass) begin = all;
    for (const int at : each.steps) all += stage[at].instructions();
    if (&each == &pass) end = all;
  }
  const int count = static_cast<int>(rows.size());
  for (int row = 0; row < count; ++row) {
    const int due = (2 * row + 1) * all / (2 * count);
    if (begin <= due && due < end) prefetch_along(steps, pass.dimension, rows[row]);
  }
}

}  // namespace lanefuse::templates
