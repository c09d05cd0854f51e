// Reductions along consecutive memory. A unit of work is one split of one row, and a team does it.

#include "templates/skeletons.hpp"
#include "templates/totals.hpp"
#include "templates/walk.hpp"

namespace lanefuse::templates {

namespace {

struct Unit {
  Point row;
  Expr split;
};

Unit unit_numbered(const Frame& frame, Expr number) {
  const auto [row, split] = frame.divide(number, frame.sizes().splits);
  return {{.kept = frame.place(frame.instance().kept, row)}, split};
}

Expr unit_count(const Frame& frame) {
  return times(frame[frame.instance().kept.count], frame[frame.sizes().splits.value]);
}

Range range_of(const Frame& frame, const Unit& unit) {
  return frame.share(unit.split, frame.sizes().chunk, inner_walk_length(frame));
}

/// The total of a range, which `across_team` gathers from the items' own.
Totals reduce_range(const Frame& frame, const Unit& unit, const Range& range, const Team& team,
                    FunctionRef<Totals(const Totals&)> across_team) {
  // Items interleave, so an order can only be kept by gathering after every point.
  const bool ordered = frame.instance().kernel.is_ordered();
  const Accumulator totals(frame);
  walk(frame, range, team, inner_walk(frame, unit.row), [&](const Batch& batch) {
    std::vector<Totals> points;
    for (std::vector<Totals>& elements : run_main(frame, batch)) {
      const Point& point = batch.points[points.size()];
      const Totals own = masked(frame, point, append_all(frame, std::move(elements)));
      points.push_back(ordered ? across_team(own) : own);
    }
    totals.append(append_all(frame, std::move(points)));
  });
  return ordered ? totals.get() : across_team(totals.get());
}

void finish(const Frame& frame, const Unit& unit, const Totals& totals, Expr condition) {
  lang::if_(condition, [&] { run_epilogue(frame, unit.row, totals, unit.split); });
}

void group_for_each_unit(const Frame& frame) {
  const Unit unit = unit_numbered(frame, frame.query(ir::Op::GroupId));
  const Team team = group_team(frame);
  const Totals totals = reduce_range(frame, unit, range_of(frame, unit), team,
                                     [&](const Totals& own) { return across_group(frame, own); });
  finish(frame, unit, totals, team.rank == 0);
}

void lanes_for_each_unit(const Frame& frame) {
  const Expr shift = frame[frame.sizes().team_shift];
  const Expr item = frame.query(ir::Op::LocalId);
  const Expr size = frame.index(1) << shift;
  const Team team{item & (size - 1), size};
  const Expr teams = frame.index(frame.structure().group_size) >> shift;
  const Expr number = plus(times(frame.query(ir::Op::GroupId), teams), item >> shift);
  const Expr exists = number < unit_count(frame);

  // A team past the end still takes part in the shuffles, with nothing to read.
  const Unit unit = unit_numbered(frame, number);
  Range range = range_of(frame, unit);
  range.end = select(exists, range.end, range.begin);
  const Totals totals = reduce_range(frame, unit, range, team, [&](const Totals& own) {
    return across_lanes(frame, own, team.size);
  });
  finish(frame, unit, totals, exists & (team.rank == 0));
}

/// The subgroup does units in turn, leaving each total in another lane, so that the epilogue runs
/// with every lane busy.
void subgroup_for_many_units(const Frame& frame) {
  const Team team = group_team(frame);
  const Range units =
      frame.share(frame.query(ir::Op::GroupId), frame.sizes().rows_per_group, unit_count(frame));
  lang::for_(units.begin, units.end, team.size, [&](Expr first) {
    const Expr count = min(team.size, minus(units.end, first));
    const Accumulator kept(frame);
    lang::for_(0, count, 1, [&](Expr lane) {
      const Unit unit = unit_numbered(frame, plus(first, lane));
      if (frame.structure().walk == Walk::Tiled) lang::barrier();
      const Totals totals =
          reduce_range(frame, unit, range_of(frame, unit), team,
                       [&](const Totals& own) { return across_lanes(frame, own); });
      kept.set(select(team.rank == lane, totals, kept.get()));
    });
    finish(frame, unit_numbered(frame, plus(first, team.rank)), kept.get(), team.rank < count);
  });
}

}  // namespace

void reduce_rows(const Frame& frame) {
  if (frame.structure().simd_cores) {
    subgroup_for_many_units(frame);
  } else if (frame.structure().group_team) {
    group_for_each_unit(frame);
  } else {
    lanes_for_each_unit(frame);
  }
}

}  // namespace lanefuse::templates
