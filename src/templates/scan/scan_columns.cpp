#include <algorithm>

#include "support/integers.hpp"
#include "templates/scan/lines.hpp"
#include "templates/scan/scan_routine.hpp"

namespace lanefuse::templates {

namespace {

/// Where the totals of a vector of lines are: in its registers if it has any, or else from an
/// index.
struct Home {
  Expr index;
  int vector = 0;
};

class BlockTotals {
 public:
  BlockTotals(const Frame& frame, int vectors_in_registers) {
    for (int k = 0; k < vectors_in_registers; ++k) registers_.emplace_back(neutral(frame));
    if (registers_.empty()) memory_.emplace(frame, frame.structure().block_capacity);
  }

  [[nodiscard]] Totals get(const Home& home) const {
    return memory_ ? memory_->get(home.index) : registers_[home.vector].get();
  }
  void set(const Home& home, const Totals& totals) const {
    memory_ ? memory_->set(home.index, totals) : registers_[home.vector].set(totals);
  }

 private:
  std::vector<Registers> registers_;
  std::optional<LocalTotals> memory_;
};

class ScanColumns final : public ScanRoutine {
 public:
  [[nodiscard]] std::string_view name() const override { return "scan_columns"; }

  void bind(Bindings& bindings) override {
    ScanRoutine::bind(bindings);
    bindings.note(vectors_in_registers);
    units_ = bindings.variable(units);
    units_per_group_ = bindings.variable(units_per_group);
  }

  void record(const Frame& outer) const override {
    const Frame frame = outer.reducing(scan_reducers(outer.instance().kernel));
    const BlockTotals running(frame, vectors_in_registers);
    const BlockTotals base = is_blocked ? BlockTotals(frame, vectors_in_registers) : running;
    const Range own = frame.share(frame.query(ir::Op::GroupId), units_per_group_, frame[units_]);
    lang::for_(own.begin, own.end, 1,
               [&](Expr number) { scan_unit(frame, unit(frame, number), running, base); });
  }

  /// The reduction templates mask their lanes over so few lines.
  [[nodiscard]] std::optional<Instance> totalling(const Instance& launch,
                                                  const std::vector<int>& slots) const override {
    if (vectors_in_registers == 0) return std::nullopt;
    const auto routine = std::make_shared<ScanColumns>(*this);
    routine->only_totals = true;
    routine->carry_slots = slots;
    Instance first = launch;
    first.routine = routine;
    drop_stores(first.kernel);
    Sizes& sizes = first.schedule.sizes;
    routine->units -= units / sizes.splits--;
    sizes.groups = ceil_div(routine->units, units_per_group);
    return first;
  }

  int vectors_in_registers = 0;
  std::int64_t units = 1;
  std::int64_t units_per_group = 1;

 private:
  /// The last vector overlaps the one before, with totals of its own, so no lane is ever masked.
  void for_each_line(const Frame& frame, const Unit& own,
                     FunctionRef<void(Expr line, const Home& home)> visit) const {
    const int lanes = frame.structure().subgroup_size;
    const Expr lane = frame.query(ir::Op::LocalId);
    const auto line = [&](Expr first) { return plus(min(first, minus(own.lines, lanes)), lane); };
    for (int k = 0; k < vectors_in_registers; ++k)
      visit(line(frame.index(k * lanes)), {.vector = k});
    if (vectors_in_registers > 0) return;
    lang::for_(frame.index(0), own.lines, lanes,
               [&](Expr first) { visit(line(first), {plus(first, lane)}); });
  }

  void scan_unit(const Frame& frame, const Unit& own, const BlockTotals& running,
                 const BlockTotals& base) const {
    const auto so_far = [&](const Home& home) {
      return is_blocked ? append(frame, base.get(home), running.get(home)) : running.get(home);
    };
    const auto restart = [&](const Home& home, const Totals& totals) {
      base.set(home, totals);
      if (is_blocked) running.set(home, neutral(frame));
    };
    for_each_line(frame, own,
                  [&](Expr line, const Home& home) { restart(home, carry(frame, own, line, {})); });
    for_each_stretch(own.range, 1, is_blocked, [&](const Range& stretch) {
      lang::for_(stretch.begin, stretch.end, 1, [&](Expr position) {
        for_each_line(frame, own, [&](Expr line, const Home& home) {
          const Batch batch{{{own.first.shifted(line), {position, {position}}}}};
          running.set(home, append(frame, running.get(home), scan_inputs(frame, batch).front()));
          if (!only_totals) store_scanned(frame, batch, {so_far(home)});
        });
      });
      if (is_blocked)
        for_each_line(frame, own, [&](Expr, const Home& home) { restart(home, so_far(home)); });
    });
    if (!only_totals) return;
    for_each_line(frame, own, [&](Expr line, const Home& home) {
      leave_total(frame, own, line, so_far(home));
    });
  }

  Number units_;
  Number units_per_group_;
};

}  // namespace

std::shared_ptr<ScanRoutine> schedule_columns(Instance& launch, const backend::Traits& traits) {
  constexpr std::int64_t cached_bytes = 16384;
  // Cores that share a row should each find a long run of it.
  constexpr std::int64_t min_shared_block = 256;
  constexpr std::int64_t positions_per_group = 16384;
  const FusedKernel& kernel = launch.kernel;
  Structure& structure = launch.schedule.structure;
  Sizes& sizes = launch.schedule.sizes;
  auto routine = std::make_shared<ScanColumns>();
  routine->describe(launch);
  const std::int64_t columns = routine->columns;
  const std::int64_t outer = kernel.positions(false) / columns;

  const int lanes = std::min(traits.subgroup_size, floor_power_of_two(columns));
  const std::int64_t room = std::min(cached_bytes, traits.local_memory_bytes / 4);
  const int most = std::max(lanes, floor_power_of_two(room / total_bytes(kernel)));
  structure.subgroup_size = structure.group_size = lanes;
  structure.block_capacity = most + lanes;

  const std::int64_t for_cores = ceil_div(traits.compute_units, outer);
  const std::int64_t fitting = ceil_div(columns, most);
  const std::int64_t blocks =
      columns / min_shared_block >= for_cores ? round_up(fitting, for_cores) : fitting;
  const std::int64_t vectors = columns / lanes;
  routine->block = ceil_div(vectors, blocks) * lanes;
  routine->blocks = ceil_div(vectors * lanes, routine->block);
  if (routine->blocks == 1 && columns <= 2 * std::int64_t{lanes})
    routine->vectors_in_registers = columns == lanes ? 1 : 2;
  cut_into_chunks(launch, traits, outer * routine->blocks, 1);
  routine->is_blocked = routine->is_blocked && sizes.chunk > max_serial_steps;
  routine->units = outer * routine->blocks * sizes.splits;
  routine->units_per_group = ceil_div(positions_per_group, routine->block * sizes.chunk);
  sizes.groups = ceil_div(routine->units, routine->units_per_group);
  return routine;
}

}  // namespace lanefuse::templates
