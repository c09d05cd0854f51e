// Reductions across consecutive memory. A group takes a block of the kept positions (columns) and
// one split of the reduced ones (rows).

#include <utility>

#include "templates/skeletons.hpp"
#include "templates/totals.hpp"
#include "templates/walk.hpp"

namespace lanefuse::templates {

namespace {

struct Block {
  Range columns;
  Range rows;
  Expr split;
};

Block own_block(const Frame& frame) {
  const Instance& instance = frame.instance();
  // Blocks of the same rows run together, since they share the cache lines at their edges.
  const auto [split, number] = frame.divide(frame.query(ir::Op::GroupId), frame.sizes().blocks);
  return {.columns = frame.share(number, frame.sizes().block, frame[instance.kept.count]),
          .rows = frame.share(split, frame.sizes().chunk, frame[instance.reduced.count]),
          .split = split};
}

/// The totals stay in the first-level cache while a few rows at a time stream past them.
void stream_rows(const Frame& frame, const Block& block) {
  const Team team = group_team(frame);
  const LocalTotals totals(frame, frame.structure().block_capacity);
  const auto for_each_column = [&](bool always_masked, FunctionRef<void(const Point&, Expr)> body) {
    walk(frame, block.columns, team, {.always_masked = always_masked}, [&](const Batch& batch) {
      Point column = batch.points.front();
      const Expr valid = std::exchange(column.valid, {});
      when(valid, [&] { body(column, minus(column.kept.flat, block.columns.begin)); });
    });
  };
  const auto add_rows = [&](Expr begin, Expr end, int count) {
    lang::for_(begin, end, count, [&](Expr first) {
      for_each_column(count == 1, [&](const Point& column, Expr index) {
        Batch batch{.points = std::vector(count, column)};
        for (int k = 0; k < count; ++k) {
          batch.points[k].reduced = frame.place(frame.instance().reduced, plus(first, k));
        }
        std::vector<Totals> rows;
        for (const std::vector<Totals>& row : run_main(frame, batch)) rows.push_back(row.front());
        totals.set(index, append(frame, totals.get(index), append_all(frame, std::move(rows))));
      });
    });
  };

  // Whole vectors, since a masked access is slow wherever it reaches a page that was never written.
  // The capacity is a multiple of the lanes.
  lang::for_(frame.index(0), minus(block.columns.end, block.columns.begin), team.size,
             [&](Expr first) { totals.set(plus(first, team.rank), neutral(frame)); });
  const int unroll = frame.structure().unroll;
  const Expr whole_end = plus(block.rows.begin, minus(block.rows.end, block.rows.begin) & -unroll);
  add_rows(block.rows.begin, whole_end, unroll);
  if (unroll > 1) add_rows(whole_end, block.rows.end, 1);
  for_each_column(true, [&](const Point& column, Expr index) {
    run_epilogue(frame, column, totals.get(index), block.split);
  });
}

/// The totals of this item's run of columns, over `rows` by `stride`.
std::vector<Totals> reduce_down(const Frame& frame, Expr column, const Range& rows, Expr stride) {
  const Instance& instance = frame.instance();
  const Structure& structure = frame.structure();
  const Place place = frame.place(instance.kept, column);
  std::vector<Accumulator> totals;
  totals.reserve(structure.width);
  for (int element = 0; element < structure.width; ++element) totals.emplace_back(frame);

  const auto add_rows = [&](Expr first, int count, bool may_end) {
    Batch batch{.width = structure.width};
    for (int k = 0; k < count; ++k) {
      const Expr row = plus(first, times(stride, k));
      batch.points.push_back({.kept = place,
                              .reduced = frame.place(instance.reduced, row),
                              .valid = k > 0 && may_end ? row < rows.end : Expr()});
    }
    const std::vector<std::vector<Totals>> inputs = run_main(frame, batch);
    for (int element = 0; element < structure.width; ++element) {
      std::vector<Totals> in_order(count);
      for (int k = 0; k < count; ++k) {
        in_order[k] = masked(frame, batch.points[k], inputs[k][element]);
      }
      totals[element].append(append_all(frame, std::move(in_order)));
    }
  };
  const Expr step = times(stride, structure.unroll);
  if (structure.long_layers) {
    const lang::Var next(rows.begin);
    lang::for_(rows.begin, minus(rows.end, minus(step, stride)), step, [&](Expr first) {
      add_rows(first, structure.unroll, false);
      next.set(plus(first, step));
    });
    lang::for_(next.get(), rows.end, stride, [&](Expr row) { add_rows(row, 1, false); });
  } else {
    lang::for_(rows.begin, rows.end, step,
               [&](Expr first) { add_rows(first, structure.unroll, true); });
  }

  std::vector<Totals> results;
  results.reserve(totals.size());
  for (const Accumulator& accumulator : totals) results.push_back(accumulator.get());
  return results;
}

/// The items form `depth` layers over the block. Each keeps its totals in registers, and the layers
/// meet in local memory at the end.
void layer_items(const Frame& frame, const Block& block) {
  const Structure& structure = frame.structure();
  const Team team = group_team(frame);
  const Expr depth = frame[frame.sizes().depth];
  const Expr block_width = frame[frame.sizes().block];
  const Frame::Division own = frame.divide(team.rank, frame.sizes().items_across);
  const Expr layer = own.quotient;
  const Expr column = plus(block.columns.begin, times(own.remainder, structure.width));

  // Layers take turns row by row, unless the order matters: then each takes a band of rows.
  Range rows{plus(block.rows.begin, layer), block.rows.end};
  Expr stride = depth;
  if (frame.instance().kernel.is_ordered()) {
    const Expr band = frame[frame.sizes().chunk] / depth;
    rows.begin = plus(block.rows.begin, times(layer, band));
    rows.end = min(block.rows.end, plus(rows.begin, band));
    stride = frame.index(1);
  }
  rows.end = select((layer < depth) & (column < block.columns.end), rows.end, rows.begin);

  const LocalTotals layers(frame, structure.block_capacity);
  const std::vector<Totals> totals = reduce_down(frame, column, rows, stride);
  for (int element = 0; element < structure.width; ++element) {
    layers.set(plus(times(team.rank, structure.width), element), totals[element]);
  }
  lang::barrier();

  // Neighbours join first, which keeps bands in order.
  const lang::Var gap(frame.index(1));
  lang::while_([&] { return gap.get() < depth; },
               [&] {
                 const Expr next_gap = plus(gap.get(), gap.get());
                 lang::if_(((layer & (next_gap - 1)) == 0) & (plus(layer, gap.get()) < depth), [&] {
                   for (int element = 0; element < structure.width; ++element) {
                     const Expr index = plus(times(team.rank, structure.width), element);
                     const Totals later = layers.get(plus(index, times(gap.get(), block_width)));
                     layers.set(index, combine(frame, layers.get(index), later));
                   }
                 });
                 lang::barrier();
                 gap.set(next_gap);
               });

  lang::for_(team.rank, minus(block.columns.end, block.columns.begin), team.size, [&](Expr index) {
    const Place place = frame.place(frame.instance().kept, plus(block.columns.begin, index));
    run_epilogue(frame, {.kept = place}, layers.get(index), block.split);
  });
}

}  // namespace

void reduce_columns(const Frame& frame) {
  (frame.structure().simd_cores ? stream_rows : layer_items)(frame, own_block(frame));
}

}  // namespace lanefuse::templates
