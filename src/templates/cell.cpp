// The templates in which items never exchange values: each group walks its share of the outputs.

#include "templates/skeletons.hpp"
#include "templates/totals.hpp"
#include "templates/walk.hpp"

namespace lanefuse::templates {

void cell(const Frame& frame) {
  const Range range =
      frame.share(frame.query(ir::Op::GroupId), frame.sizes().chunk, inner_walk_length(frame));
  walk(frame, range, group_team(frame), inner_walk(frame),
       [&](const Batch& batch) { run_main(frame, batch); });
}

void reduce_items(const Frame& frame) {
  const Instance& instance = frame.instance();
  const Range range =
      frame.share(frame.query(ir::Op::GroupId), frame.sizes().chunk, frame[instance.kept.count]);
  walk(frame, range, group_team(frame), {}, [&](const Batch& outputs) {
    const Accumulator totals(frame);
    lang::for_(0, frame[instance.reduced.count], 1, [&](Expr position) {
      Batch batch = outputs;
      batch.points.front().reduced = frame.place(instance.reduced, position);
      totals.append(run_main(frame, batch).front().front());
    });
    run_epilogue(frame, outputs.points.front(), totals.get(), frame.index(0));
  });
}

}  // namespace lanefuse::templates
