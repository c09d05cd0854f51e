#include "templates/row_totals.hpp"

#include <algorithm>

#include "templates/scan/lanes.hpp"

namespace lanefuse::templates {

namespace {

Totals absorbed(const Step& step, const Totals& totals, const Exprs& operands, Expr valid) {
  Exprs arguments = totals;
  arguments.insert(arguments.end(), operands.begin(), operands.end());
  const Totals updated = step.contracts ? Totals{fma(operands[0], operands[1], totals[0])}
                                        : lang::call(step.reducer->append->code, arguments);
  return valid.exists() ? select(valid, updated, totals) : updated;
}

/// A streaming pass cannot overshoot the padding of a row of partial totals.
bool is_padded(const Structure& structure, const Sweep& sweep) {
  return structure.team_size * sweep.width * sweep.unroll <= partial_padding;
}

}  // namespace

void RunningTotals::absorb(const Exprs& operands, Expr valid) const {
  set(absorbed(step_, get(), operands, valid));
}

Totals across_team(const Frame& frame, const Totals& own) {
  const Structure& structure = frame.structure();
  if (structure.team_size > structure.subgroup_size) return across_group(frame, own);
  const bool is_subgroup = structure.team_size == structure.subgroup_size;
  return across_lanes(frame, own, is_subgroup ? Expr() : frame.index(structure.team_size));
}

Totals deal_across_team(const Frame& frame, const Team& team, std::vector<Totals> rows) {
  const Structure& structure = frame.structure();
  const int count = static_cast<int>(rows.size());
  const Expr lane = frame.query(ir::Op::LaneId);
  for (int distance = 1; distance < count; distance *= 2) {
    const Expr is_even = (lane & distance) == 0;
    for (int k = 0; k < count; k += 2 * distance) {
      const Totals given = select(is_even, rows[k + distance], rows[k]);
      const Totals kept = select(is_even, rows[k], rows[k + distance]);
      rows[k] = combine(frame, kept, shuffled(given, lane ^ distance));
    }
  }
  const int lanes = std::min(structure.team_size, structure.subgroup_size);
  Totals totals = across_distances(frame, rows.front(), count, lanes);
  int subgroups = structure.team_size / lanes;
  if (subgroups == 1) return totals;

  const LocalTotals all(frame, subgroups * count);
  lang::if_(lane < count, [&] { all.set(plus(times(team.rank / lanes, count), lane), totals); });
  lang::barrier();
  const LocalTotals shared = thinned(frame, all, subgroups, count);
  const int span = std::min(subgroups * count, lanes);
  totals = shared.get(lane & (span - 1));
  for (int first = span; first < subgroups * count; first += span) {
    totals = combine(frame, totals, shared.get(plus(lane, first)));
  }
  return across_distances(frame, totals, count, span);
}

std::vector<Totals> scan_runs(const Frame& frame, const Team& team, const RunningTotals& carry,
                              std::vector<Totals> elements) {
  for (std::size_t k = 1; k < elements.size(); ++k) {
    elements[k] = append(frame, elements[k - 1], elements[k]);
  }
  const int size = frame.structure().team_size;
  const Expr lane = frame.query(ir::Op::LaneId);
  Totals through_own = elements.back();
  for (int distance = 1; distance < size; distance *= 2) {
    const Totals wider = append(frame, shuffled(through_own, lane - distance), through_own);
    through_own = select(team.rank >= distance, wider, through_own);
  }
  through_own = append(frame, carry.get(), through_own);
  const Totals before = select(team.rank == 0, carry.get(), shuffled(through_own, lane - 1));
  for (Totals& element : elements) element = append(frame, before, element);
  elements.back() = through_own;
  carry.set(shuffled(through_own, lane | (size - 1)));
  return elements;
}

Point resident_run(const Frame& frame, const Team& team, int dimension, int run) {
  const Sweep& sweep = frame.structure().sweeps[dimension];
  const Expr position =
      plus(times(team.rank, sweep.width), run * frame.structure().team_size * sweep.width);
  Point point{.reduced = {position, {position}}};
  if (run >= sweep.whole_runs) point.valid = position < frame[frame.sizes().extents[dimension]];
  return point;
}

ColumnTotals::ColumnTotals(const Frame& frame, const Team& team) : frame_(frame), team_(team) {
  const Stage& steps = frame.instance().kernel.main;
  for (int at = 0; at < std::ssize(steps); ++at) {
    const Step& step = steps[at];
    if (step.kind != Step::Kind::Accumulate) continue;
    const Sweep& sweep = frame.structure().sweeps[step.dimension];
    for (int k = 0; k < sweep.runs * sweep.width; ++k) registers_[at].emplace_back(step);
    if (sweep.is_resident()) continue;
    // Each item clears just the totals that it will update, which may include the padding.
    const bool padded = is_padded(frame.structure(), sweep);
    const Expr extent = frame[frame.sizes().extents[step.dimension]];
    const Expr stride = times(team.size, sweep.width);
    const Expr end = padded ? plus(extent, partial_padding - 1) & -partial_padding : extent;
    lang::for_(frame.index(0), end, stride, [&](Expr first) {
      const Expr position = plus(first, times(team.rank, sweep.width));
      when(padded ? Expr() : position < extent, [&] {
        for (int k = 0; k < sweep.width; ++k)
          write(step, plus(position, k), neutral(*step.reducer));
      });
    });
  }
}

Exprs ColumnTotals::homes(const Step& step, Expr position) const {
  const Instance& instance = frame_.instance();
  PointEvaluator evaluator(frame_, instance.kernel.epilogue, instance.epilogue,
                           {.reduced = {position, {position}}}, 1);
  evaluator.supply(0, {frame_.query(ir::Op::GroupId)});
  Exprs pointers;
  for (int part = 0; part < std::ssize(step.reducer->types); ++part) {
    pointers.push_back(evaluator.pointer(step.source + part, 0));
  }
  return pointers;
}

void ColumnTotals::write(const Step& step, Expr position, const Totals& totals) const {
  const Exprs pointers = homes(step, position);
  for (std::size_t part = 0; part < totals.size(); ++part) store(pointers[part], totals[part]);
}

void ColumnTotals::absorb(int at, int run, const Point& place, std::span<const PointEvaluator> rows,
                          std::span<const Expr> rows_valid) const {
  const Structure& structure = frame_.structure();
  const Step& step = frame_.instance().kernel.main[at];
  const Sweep& sweep = structure.sweeps[step.dimension];
  const auto with_rows = [&](Totals totals, int element) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      totals = absorbed(step, totals, rows[row].operands(at, element), rows_valid[row]);
    }
    return totals;
  };
  if (sweep.is_resident()) {
    for (int element = 0; element < sweep.width; ++element) {
      const RunningTotals& totals = registers_.at(at)[run * sweep.width + element];
      totals.set(with_rows(totals.get(), element));
    }
    return;
  }
  when(is_padded(structure, sweep) ? Expr() : place.valid, [&] {
    for (int element = 0; element < sweep.width; ++element) {
      const Expr position = plus(place.reduced.flat, element);
      Totals totals;
      for (const Expr home : homes(step, position)) {
        totals.push_back(load(step.reducer->types[totals.size()], home));
      }
      write(step, position, with_rows(totals, element));
    }
  });
}

void ColumnTotals::finish() const {
  for (const auto& [at, own] : registers_) finish(frame_.instance().kernel.main[at], own);
}

void ColumnTotals::finish(const Step& step, const std::vector<RunningTotals>& own) const {
  const Frame frame = frame_.reducing({step.reducer});
  const Structure& structure = frame.structure();
  const Sweep& sweep = structure.sweeps[step.dimension];
  const Expr extent =
      step.dimension == 0 ? frame.index(1) : frame[frame.sizes().extents[step.dimension]];
  const Expr item = frame.query(ir::Op::LocalId);
  // Teams within a subgroup meet by shuffles, which leaves one holder for each subgroup.
  const int holder_size = std::max(structure.team_size, structure.subgroup_size);
  const int holders = structure.group_size / holder_size;
  const Expr is_first_team = (item & (holder_size - 1)) < structure.team_size;
  const int first_distance = step.dimension == 0 && structure.deals_rows ? 1 : structure.team_size;
  std::vector<Totals> totals;
  totals.reserve(own.size());
  for (const RunningTotals& each : own) {
    totals.push_back(across_distances(frame, each.get(), first_distance, structure.subgroup_size));
  }
  const auto for_each_own = [&](FunctionRef<void(Expr, const Totals&)> visit) {
    lang::if_(is_first_team, [&] {
      for (int k = 0; k < std::ssize(own); ++k) {
        const int run_start = k / sweep.width * structure.team_size * sweep.width;
        visit(plus(times(team_.rank, sweep.width), run_start + k % sweep.width), totals[k]);
      }
    });
  };
  if (holders == 1) {
    for_each_own([&](Expr position, const Totals& total) {
      lang::if_(position < extent, [&] { write(step, position, total); });
    });
    return;
  }
  // There is room for every position that a team covers, so none needs a test.
  const int capacity = step.dimension == 0 ? 1 : static_cast<int>(own.size()) * structure.team_size;
  const LocalTotals shared(frame, holders * capacity);
  for_each_own([&](Expr position, const Totals& total) {
    when(step.dimension == 0 ? position < extent : Expr(),
         [&] { shared.set(plus(times(item / holder_size, capacity), position), total); });
  });
  lang::barrier();
  lang::for_(item, extent, structure.group_size, [&](Expr position) {
    const Registers total(shared.get(position));
    const auto take = [&](Expr holder) {
      total.set(combine(frame, total.get(), shared.get(plus(position, times(holder, capacity)))));
    };
    if (holders > max_gathered) {
      lang::for_(frame.index(1), holders, 1, take);
    } else {
      for (int holder = 1; holder < holders; ++holder) take(frame.index(holder));
    }
    write(step, position, total.get());
  });
}

}  // namespace lanefuse::templates
