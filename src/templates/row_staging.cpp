#include "templates/row_staging.hpp"

#include <algorithm>
#include <bit>

#include "templates/walk.hpp"

namespace lanefuse::templates {

RowStaging::RowStaging(const Frame& frame, const RowSteps& steps)
    : frame_(frame), steps_(steps), outputs_(frame.instance().schedule.staged_outputs) {
  for (const StagedOutput& output : outputs_) {
    const std::int64_t room = output.room(frame.structure().rows_in_flight());
    memory_.push_back(lang::allocate(ir::Space::Local, output.type, room, "output"));
  }
}

const BoundStep& RowStaging::leftmost(int output) const {
  return frame_.instance().main[outputs_[output].stores.front()];
}

Expr RowStaging::elements_in(int output, Expr rows) const {
  return times(rows, frame_[leftmost(output).kept.strides.front()]);
}

Expr RowStaging::address(int output, Expr element) const {
  const DType type = outputs_[output].type;
  if (outputs_[output].has_gaps) {
    const auto line = static_cast<unsigned>(StagedOutput::line_bytes / itemsize(type));
    const Expr gaps = element >> std::countr_zero(line);
    element = plus(element, times(gaps, StagedOutput::gap_bytes / itemsize(type)));
  }
  return advance(memory_[output], element, type);
}

bool RowStaging::take(int at, Expr first, const PointEvaluator& values) const {
  const int output = staged_output_of(outputs_, at);
  if (output < 0) return false;
  const int dimension = steps_.sweep[at];
  const Point& point = values.point();
  Expr start = plus(elements_in(output, minus(point.kept.flat, first)),
                    frame_[frame_.instance().main[at].offset]);
  if (dimension != 0) start = plus(start, point.reduced.flat);
  when(point.valid, [&] {
    int written = 0;
    for (int element = 0; element < frame_.structure().sweeps[dimension].width; ++element) {
      for (const Expr value : values.operands(at, element))
        store(address(output, plus(start, written++)), value);
    }
  });
  return true;
}

void RowStaging::copy_out(Expr first, Expr end) const {
  if (outputs_.empty()) return;
  const Expr rows = min(minus(end, first), frame_.structure().rows_in_flight());
  lang::barrier();
  for (int output = 0; output < std::ssize(outputs_); ++output) copy_output(output, first, rows);
  if (!frame_.structure().single_pass) lang::barrier();
}

void RowStaging::copy_output(int output, Expr first, Expr rows) const {
  const DType type = outputs_[output].type;
  const Expr home =
      advance(frame_.parameter(leftmost(output).parameter), elements_in(output, first), type);
  // Whatever the length of a row, a batch starts at a multiple of its number of rows.
  const int width = std::min({outputs_[output].alignment, frame_.structure().rows_in_flight(),
                              StagedOutput::gap_bytes / itemsize(type)});
  walk(frame_, {frame_.index(0), elements_in(output, rows)}, group_team(frame_),
       {.width = width, .always_masked = true}, [&](const Batch& batch) {
         const Point& point = batch.points.front();
         const int bytes = batch.width * itemsize(type);
         when(point.valid, [&] {
           const Expr run =
               load(ir::Type(type, batch.width), address(output, point.kept.flat), bytes);
           store(advance(home, point.kept.flat, type), run, bytes);
         });
       });
}

}  // namespace lanefuse::templates
