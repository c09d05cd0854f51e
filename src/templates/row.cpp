// The Row template. A team takes a few rows at a time and makes one pass along them for each level
// of dependent reductions. A row that is resident is loaded once and passed over in registers. Any
// other takes a loop for each pass, which finds what earlier ones had in local memory if the row is
// held there, and otherwise reads it again.

#include <algorithm>
#include <bit>
#include <deque>
#include <utility>

#include "templates/row_prefetch.hpp"
#include "templates/row_shelves.hpp"
#include "templates/row_staging.hpp"
#include "templates/row_totals.hpp"
#include "templates/skeletons.hpp"

namespace lanefuse::templates {

namespace {

using Kind = Step::Kind;

Team row_team(const Frame& frame) {
  const Structure& structure = frame.structure();
  const Expr item = frame.query(ir::Op::LocalId);
  const int size = structure.team_size;
  const Expr rank = size == 1                      ? frame.index(0)
                    : size == structure.group_size ? item
                                                   : item & (size - 1);
  return {rank, frame.index(size), size};
}

/// The teams of a group, as a team that shares out rows.
Team team_of_teams(const Frame& frame) {
  const Structure& structure = frame.structure();
  const Expr item = frame.query(ir::Op::LocalId);
  const int count = structure.group_size / structure.team_size;
  const int shift = std::countr_zero(static_cast<unsigned>(structure.team_size));
  return {count == 1 ? frame.index(0) : item >> shift, frame.index(count), count, count == 1};
}

/// What is the same for every row, computed before the first.
struct Shared {
  explicit Shared(const Frame& frame)
      : frame(frame),
        stage(frame.instance().kernel.main),
        steps(frame.instance().kernel, frame.structure()),
        team(row_team(frame)),
        columns(frame, team),
        shelves(frame, steps, team_of_teams(frame).rank),
        staging(frame, steps),
        scalars(frame, stage, frame.instance().main, {}, 1) {
    run_fixed(scalars, 0);
    for (int d = 1; d < frame.instance().kernel.rank(); ++d) {
      for (int run = 0; run < sweep(d).runs; ++run) {
        const Point& place = places[d].emplace_back(resident_run(frame, team, d, run));
        run_fixed(sides[d].emplace_back(evaluator(side_place(place), d, {&scalars})), d);
      }
    }
  }

  [[nodiscard]] const Sweep& sweep(int dimension) const {
    return frame.structure().sweeps[dimension];
  }

  [[nodiscard]] PointEvaluator evaluator(const Point& point, int dimension,
                                         std::vector<const PointEvaluator*> outers) const {
    return {frame, stage, frame.instance().main, point, sweep(dimension).width, std::move(outers)};
  }

  /// Past the end of a row any value does, and a branch for each load is slow to compile.
  [[nodiscard]] Point side_place(const Point& place) const {
    if (!place.valid.exists() || frame.structure().simd_cores) return place;
    const Expr position = select(place.valid, place.reduced.flat, 0);
    return {.reduced = {position, {position}}};
  }

  void run_fixed(PointEvaluator& evaluator, int dimension) const {
    for (int at = 0; at < std::ssize(stage); ++at) {
      if (!steps.per_row[at] && steps.sweep[at] == dimension) evaluator.run(at);
    }
  }

  const Frame& frame;
  const Stage& stage;
  const RowSteps steps;
  const Team team;
  const ColumnTotals columns;
  const RowShelves shelves;
  const RowStaging staging;
  PointEvaluator scalars;
  /// By resident dimension and run.
  std::array<std::vector<Point>, max_row_dimensions> places;
  std::array<std::deque<PointEvaluator>, max_row_dimensions> sides;
};

/// The code for a few rows at once.
class RowBatch {
 public:
  RowBatch(Shared& shared, const Batch& batch, Expr end)
      : shared_(shared),
        points_(batch.points),
        first_(minus(points_.front().kept.flat, team_of_teams(shared.frame).rank)),
        end_(end) {
    rows_.reserve(points_.size());
    for (const Point& point : points_) {
      rows_.push_back(shared.evaluator(point, 0, {&shared.scalars}));
      rows_valid_.push_back(point.valid);
    }
    if (shared.frame.structure().deals_rows && points_.size() > 1) deal_rows();
    for (int d = 1; d < max_row_dimensions; ++d) {
      for (int run = 0; run < std::ssize(shared.places[d]); ++run) {
        resident_[d].push_back(make_run(d, run, shared.places[d][run], shared.sides[d][run]));
      }
    }
  }

  void emit() {
    const Structure& structure = shared_.frame.structure();
    if (structure.simd_cores) {
      for (const PointEvaluator& owner : dealt_.empty() ? rows_ : dealt_)
        prefetch_along(shared_.steps, 0, owner);
    } else {
      load_early();
      prefetch_next_batch(shared_.frame, shared_.steps, first_, end_);
    }
    auto pass = shared_.steps.passes.begin();
    int exchanges = 0;
    for (int level = 0; level < shared_.steps.levels; ++level) {
      compute_scalars(level);
      Running folds;
      for (; pass != shared_.steps.passes.end() && pass->level == level; ++pass) {
        folds.merge(make_pass(*pass));
        // A core has no barrier for folds to share, and needs their registers.
        if (structure.simd_cores && !folds.empty()) finish_folds(std::exchange(folds, {}));
      }
      if (!folds.empty()) finish_folds(folds);
      exchanges += folds.empty() ? 0 : 1;
    }
    // A second exchange would keep the next rows from overwriting local memory too early.
    if (exchanges == 1 && structure.team_size > structure.subgroup_size) lang::barrier();
    shared_.staging.copy_out(first_, end_);
  }

 private:
  /// One run of elements for each item, in each of the rows.
  struct Run {
    int number;
    Point place;
    PointEvaluator& side;
    std::vector<PointEvaluator> rows;
  };
  /// By step and row.
  using Running = std::map<int, std::vector<RunningTotals>>;
  /// Of a pass's scans. If it is cut into blocks, `own` starts again at each, after `earlier`.
  struct Carries {
    Running own;
    Running earlier;
  };

  [[nodiscard]] const Step& step(int at) const { return shared_.stage[at]; }

  void deal_rows() {
    const int count = static_cast<int>(points_.size());
    const Team& team = shared_.team;
    // Spare SIMD lanes stay idle, since repeating the rows would turn their loads into gathers.
    const bool repeats = count < team.least_size && !shared_.frame.structure().simd_cores;
    const Expr own = repeats ? team.rank & (count - 1) : team.rank;
    const Expr row = plus(points_.front().kept.flat, times(own, team_of_teams(shared_.frame).size));
    const Expr valid = both(points_.front().valid.exists() ? row < end_ : Expr(),
                            !repeats && count < team.least_size ? own < count : Expr());
    dealt_.push_back(
        shared_.evaluator({.kept = {row, {row}}, .valid = valid}, 0, {&shared_.scalars}));
  }

  /// Of the items that have the same row, or the same dealt one.
  [[nodiscard]] Expr is_first_item() const {
    const int count = dealt_.empty() ? 1 : static_cast<int>(points_.size());
    return shared_.team.least_size > count ? shared_.team.rank < count : Expr();
  }

  Run make_run(int dimension, int number, const Point& place, PointEvaluator& side) {
    Run run{number, place, side};
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const Point point{points_[row].kept, place.reduced, both(rows_valid_[row], place.valid)};
      run.rows.push_back(
          shared_.evaluator(point, dimension, {&side, &rows_[row], &shared_.scalars}));
    }
    return run;
  }

  /// Memory is kept busy only if a row's loads are all issued before the first is waited for.
  void load_early() {
    for (int at = 0; at < std::ssize(shared_.stage); ++at) {
      if (!step(at).is_direct_load() || !shared_.steps.per_row[at]) continue;
      const int dimension = shared_.steps.sweep[at];
      if (dimension == 0 && !dealt_.empty()) dealt_.front().run(at);
      for (std::size_t row = 0; row < rows_.size(); ++row) {
        if (dimension == 0) rows_[row].run(at);
        for (Run& run : resident_[dimension]) run.rows[row].run(at);
      }
    }
  }

  void run_step(PointEvaluator& values, int at) const {
    if (!shared_.staging.take(at, first_, values)) values.run(at);
  }

  void compute_scalars(int level) {
    const RowSteps& steps = shared_.steps;
    std::vector<PointEvaluator>& owners = dealt_.empty() ? rows_ : dealt_;
    // With dealt rows, totals are summed over the lanes at the end, so just one may count each row.
    Exprs counts = rows_valid_;
    if (shared_.frame.structure().deals_rows)
      counts = {both(owners.front().point().valid, is_first_item())};
    std::vector<int> stores;
    for (int at = 0; at < std::ssize(shared_.stage); ++at) {
      if (steps.level[at] != level || steps.sweep[at] != 0 || !steps.per_row[at]) continue;
      if (step(at).kind == Kind::Store) {
        stores.push_back(at);
      } else if (step(at).kind == Kind::Accumulate) {
        shared_.columns.absorb(at, 0, {}, owners, counts);
      } else if (step(at).kind != Kind::Fold) {
        for (PointEvaluator& owner : owners) owner.run(at);
        share_with_passes(at);
      }
    }
    if (stores.empty()) return;
    when(is_first_item(), [&] {
      for (PointEvaluator& owner : owners) {
        for (const int at : stores) run_step(owner, at);
      }
    });
  }

  /// Gives every item a dealt scalar of each row, if a pass needs it.
  void share_with_passes(int at) {
    if (dealt_.empty() || !shared_.steps.is_used_in_passes[at]) return;
    const Structure& structure = shared_.frame.structure();
    const Expr lane = shared_.frame.query(ir::Op::LaneId);
    const Expr first = structure.team_size < structure.subgroup_size ? lane & -structure.team_size
                                                                     : shared_.frame.index(0);
    for (int row = 0; row < std::ssize(rows_); ++row) {
      if (shared_.steps.level[at] == 0 && step(at).kind != Kind::Fold) {
        rows_[row].run(at);
        continue;
      }
      Exprs parts = dealt_.front().tuple(at);
      for (Expr& part : parts) part = shuffle(part, first + row);
      rows_[row].supply_tuples(at, {std::move(parts)});
    }
  }

  [[nodiscard]] Running start(const Pass& pass, Kind kind) const {
    Running running;
    for (const int at : pass.steps) {
      if (step(at).kind != kind) continue;
      for (std::size_t row = 0; row < rows_.size(); ++row) running[at].emplace_back(step(at));
    }
    return running;
  }

  /// Gives each item's share of the pass's folds.
  Running make_pass(const Pass& pass) {
    Running folds = start(pass, Kind::Fold);
    const Carries carries{start(pass, Kind::Scan)};
    const Frame& frame = shared_.frame;
    const Sweep& sweep = shared_.sweep(pass.dimension);
    const Expr extent = frame[frame.sizes().extents[pass.dimension]];
    if (sweep.is_resident()) {
      for (Run& run : resident_[pass.dimension]) visit(pass, run, folds, carries);
    } else if (!sweep.blocked || (folds.empty() && carries.own.empty())) {
      stream(pass, {frame.index(0), extent}, folds, carries);
    } else {
      const std::int64_t block = max_serial_steps * frame.structure().team_size * sweep.width;
      lang::for_(frame.index(0), extent, block, [&](Expr begin) {
        const Running parts = start(pass, Kind::Fold);
        const Carries within{start(pass, Kind::Scan), carries.own};
        stream(pass, {begin, min(extent, plus(begin, block))}, parts, within);
        append_block(folds, parts);
        append_block(carries.own, within.own);
      });
    }
    return folds;
  }

  void append_block(const Running& totals, const Running& block) const {
    for (const auto& [at, rows] : block) {
      const Frame reducing = shared_.frame.reducing({step(at).reducer});
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const RunningTotals& total = totals.at(at)[row];
        total.set(append(reducing, total.get(), rows[row].get()));
      }
    }
  }

  void stream(const Pass& pass, const Range& range, const Running& folds, const Carries& carries) {
    const Sweep& sweep = shared_.sweep(pass.dimension);
    const WalkOptions options{.reduced = true,
                              .width = sweep.width,
                              .unroll = sweep.unroll,
                              .always_masked = !shared_.frame.structure().simd_cores,
                              .whole_runs = true};
    walk(shared_.frame, range, shared_.team, options, [&](const Batch& batch) {
      std::deque<PointEvaluator> sides;
      std::vector<Run> runs;
      for (const Point& place : batch.points) {
        sides.push_back(shared_.evaluator(place, pass.dimension, {&shared_.scalars}));
        Run& run = runs.emplace_back(make_run(pass.dimension, 0, place, sides.back()));
        for (const int at : pass.steps) {
          if (sweep.unroll > 1 && step(at).is_direct_load()) compute(run, at);
        }
      }
      for (Run& run : runs) {
        const Expr position = run.place.reduced.flat;
        for (int row = 0; row < std::ssize(rows_); ++row)
          shared_.shelves.recall(pass, row, position, run.rows[row]);
        visit(pass, run, folds, carries);
        for (int row = 0; row < std::ssize(rows_); ++row)
          shared_.shelves.save(pass, row, position, run.rows[row]);
      }
    });
  }

  void compute(Run& run, int at) const {
    if (!shared_.steps.per_row[at]) {
      run.side.run(at);
      return;
    }
    for (PointEvaluator& row : run.rows) run_step(row, at);
  }

  void visit(const Pass& pass, Run& run, const Running& folds, const Carries& carries) const {
    const int width = shared_.sweep(pass.dimension).width;
    if (shared_.frame.structure().simd_cores)
      prefetch_during(pass, shared_.stage, shared_.steps, run.rows);
    for (const int at : pass.steps) {
      const Kind kind = step(at).kind;
      if (!step(at).reducer) compute(run, at);
      if (kind == Kind::Accumulate) {
        shared_.columns.absorb(at, run.number, run.place, run.rows, rows_valid_);
      }
      for (std::size_t number = 0; number < rows_.size(); ++number) {
        PointEvaluator& row = run.rows[number];
        if (kind == Kind::Scan && !row.has(at)) scan(at, width, carries, number, row);
        for (int element = 0; kind == Kind::Fold && element < width; ++element) {
          folds.at(at)[number].absorb(row.operands(at, element), run.place.valid);
        }
      }
    }
  }

  void scan(int at, int width, const Carries& carries, std::size_t number,
            PointEvaluator& row) const {
    std::vector<Totals> elements(width);
    for (int element = 0; element < width; ++element) elements[element] = row.operands(at, element);
    const Frame frame = shared_.frame.reducing({step(at).reducer});
    elements = scan_runs(frame, shared_.team, carries.own.at(at)[number], std::move(elements));
    for (int element = 0; element < width && !carries.earlier.empty(); ++element) {
      elements[element] = append(frame, carries.earlier.at(at)[number].get(), elements[element]);
    }
    row.supply_tuples(at, std::move(elements));
  }

  /// The folds cross the team together, so that they share one barrier.
  void finish_folds(const Running& folds) {
    std::vector<PointEvaluator>& owners = dealt_.empty() ? rows_ : dealt_;
    std::vector<graph::ReducerRef> reducers;
    std::vector<Totals> lists(rows_.size() / owners.size());
    for (const auto& [at, rows] : folds) {
      reducers.insert(reducers.end(), owners.size(), step(at).reducer);
      for (std::size_t row = 0; row < rows.size(); ++row) {
        std::ranges::copy(rows[row].get(), std::back_inserter(lists[row % lists.size()]));
      }
    }
    const Frame frame = shared_.frame.reducing(std::move(reducers));
    const Totals totals = dealt_.empty() ? across_team(frame, lists.front())
                                         : deal_across_team(frame, shared_.team, std::move(lists));
    auto next = totals.begin();
    for (const auto& [at, rows] : folds) {
      for (PointEvaluator& owner : owners) {
        const auto first = std::exchange(next, next + std::ssize(step(at).reducer->types));
        owner.supply_tuples(at, {Totals(first, next)});
      }
      share_with_passes(at);
    }
  }

  Shared& shared_;
  const std::vector<Point>& points_;
  /// The first row of this batch in the whole group, and the end of all the group's rows.
  Expr first_;
  Expr end_;
  std::vector<PointEvaluator> rows_;
  Exprs rows_valid_;
  /// The row that was dealt to this item, if rows are dealt; never more than one.
  std::vector<PointEvaluator> dealt_;
  std::array<std::vector<Run>, max_row_dimensions> resident_;
};

}  // namespace

void row(const Frame& frame) {
  const Structure& structure = frame.structure();
  Shared shared(frame);
  const Range rows = frame.share(frame.query(ir::Op::GroupId), frame.sizes().chunk,
                                 frame[frame.instance().kept.count]);
  const Team teams = team_of_teams(frame);
  const WalkOptions options{.unroll = structure.unroll,
                            .always_masked = !structure.simd_cores,
                            .single_pass = structure.single_pass};
  walk(frame, rows, teams, options,
       [&](const Batch& batch) { RowBatch(shared, batch, rows.end).emit(); });
  shared.columns.finish();
}

}  // namespace lanefuse::templates
