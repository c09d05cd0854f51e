// A group scans a tile at a time. Neighbouring items take `across` neighbouring lines, and the
// layers of a subgroup follow one another along them, each item taking `serial` positions. A slab
// of subgroups does that `runs` times, and the slabs follow one another in turn.

#include <algorithm>
#include <bit>

#include "support/integers.hpp"
#include "templates/access.hpp"
#include "templates/scan/lanes.hpp"
#include "templates/scan/lines.hpp"
#include "templates/scan/look_back.hpp"
#include "templates/scan/scan_routine.hpp"

namespace lanefuse::templates {

namespace {

class ScanTiles final : public ScanRoutine {
 public:
  [[nodiscard]] std::string_view name() const override { return "scan_tiles"; }

  void bind(Bindings& bindings) override {
    ScanRoutine::bind(bindings);
    for (const int fact : {across, serial, runs}) bindings.note(fact);
    for (const bool fact : {has_two_paths, look_back.has_value()}) bindings.note(fact ? 1 : 0);
    if (look_back) look_back->bind(bindings);
  }

  void record(const Frame& outer) const override {
    const Frame frame = outer.reducing(scan_reducers(outer.instance().kernel));
    const Slabs slabs(frame, across);
    const Unit own =
        unit(frame, look_back ? look_back->take_ticket(frame) : frame.query(ir::Op::GroupId));
    if (look_back) {
      scan_tile(frame, slabs, own, own.range.begin, [&](const Totals& total) {
        return look_back->exchange(frame, own.first.flat, own.chunk, total);
      });
      return;
    }
    const Registers base(carry(frame, own, line(frame), is_line(frame, own)));
    const std::int64_t step = tile_length(frame.structure());
    for_each_stretch(own.range, step, is_blocked, [&](const Range& stretch) {
      const Registers running(is_blocked ? neutral(frame) : base.get());
      const auto so_far = [&] {
        return is_blocked ? append(frame, base.get(), running.get()) : running.get();
      };
      lang::for_(stretch.begin, stretch.end, step, [&](Expr first) {
        scan_tile(frame, slabs, own, first, [&](const Totals& total) {
          Totals before = so_far();
          running.set(append(frame, running.get(), total));
          return before;
        });
        if (slabs.count() > 1) lang::barrier();
      });
      base.set(so_far());
    });
  }

  [[nodiscard]] int layers(const Structure& structure) const {
    return std::max(1, structure.subgroup_size / across);
  }
  [[nodiscard]] std::int64_t tile_length(const Structure& structure) const {
    return std::int64_t{structure.group_size} / across * serial * runs;
  }

  int across = 1;
  int serial = 1;
  int runs = 1;
  /// Whole tiles test no position, and the last one of a line tests each.
  bool has_two_paths = false;
  std::optional<LookBack> look_back;

 private:
  [[nodiscard]] Expr line(const Frame& frame) const {
    return across == 1 ? frame.index(0) : frame.query(ir::Op::LocalId) & (across - 1);
  }
  [[nodiscard]] Expr is_line(const Frame& frame, const Unit& own) const {
    return across == 1 ? Expr() : line(frame) < own.lines;
  }
  [[nodiscard]] Expr layer(const Frame& frame) const {
    if (layers(frame.structure()) == 1) return frame.index(0);
    return frame.query(ir::Op::LaneId) >> std::countr_zero(static_cast<unsigned>(across));
  }

  /// Calls `visit` with this item's points in the tile that starts at `first`.
  void with_batch(const Frame& frame, const Slabs& slabs, const Unit& own, Expr first,
                  FunctionRef<void(const Batch&)> visit) const {
    const int run_length = layers(frame.structure()) * serial;
    const Expr start =
        plus(first, plus(times(slabs.own(), runs * run_length), times(layer(frame), serial)));
    const auto path = [&](int width, bool is_tested) {
      Batch batch{.width = width};
      for (int k = 0; k < runs * serial; k += width) {
        const Expr position = plus(start, k / serial * run_length + k % serial);
        const Expr valid = is_tested ? position < own.range.end : Expr();
        batch.points.push_back({own.first.shifted(line(frame)),
                                {position, {position}},
                                both(is_line(frame, own), valid)});
      }
      visit(batch);
    };
    const int width = frame.structure().width;
    if (!has_two_paths) {
      path(width, true);
      return;
    }
    lang::if_(
        plus(first, tile_length(frame.structure())) <= own.range.end, [&] { path(width, false); },
        [&] { path(1, true); });
  }

  /// Makes each element the total from the start of its slab, and gives the slab's total.
  Totals scan_slab(const Frame& frame, std::vector<Totals>& elements) const {
    const int lanes = frame.structure().subgroup_size;
    const Expr lane = lang::query(ir::Op::LaneId, int32);
    const Expr last_layer =
        across == 1 ? lang::constant(int32, lanes - 1) : lane | (lanes - across);
    Totals total;
    const auto after_total = [&](const Totals& later) {
      return total.empty() ? later : append(frame, total, later);
    };
    for (int number = 0; number < runs; ++number) {
      const std::span run = std::span(elements).subspan(std::size_t(number) * serial, serial);
      for (int k = 1; k < serial; ++k) run[k] = append(frame, run[k - 1], run[k]);
      if (across >= lanes) return run.back();
      const Totals through = through_lane(frame, run.back(), across);
      if (serial > 1) {
        const Totals before =
            after_total(select(lane < across, neutral(frame), shuffled(through, lane - across)));
        for (int k = 0; k + 1 < serial; ++k) run[k] = append(frame, before, run[k]);
      }
      run.back() = after_total(through);
      total = after_total(shuffled(through, last_layer));
    }
    return total;
  }

  /// `before_tile` is given the tile's total. What lies past the end of a line reaches no result,
  /// so it need not be neutral.
  void scan_tile(const Frame& frame, const Slabs& slabs, const Unit& own, Expr first,
                 FunctionRef<Totals(const Totals&)> before_tile) const {
    std::vector<Registers> held;
    held.reserve(std::size_t(runs) * serial);
    for (int k = 0; k < runs * serial; ++k) held.emplace_back(neutral(frame));
    with_batch(frame, slabs, own, first, [&](const Batch& batch) {
      auto next = held.begin();
      for (const Totals& input : scan_inputs(frame, batch)) next++->set(input);
    });
    std::vector<Totals> elements(held.size());
    std::ranges::transform(held, elements.begin(), &Registers::get);

    const Prefix within = slabs.exchange(scan_slab(frame, elements));
    Totals before = before_tile(within.total);
    if (slabs.count() > 1) before = append(frame, before, within.before);
    for (Totals& element : elements) element = append(frame, before, element);
    with_batch(frame, slabs, own, first,
               [&](const Batch& batch) { store_scanned(frame, batch, elements); });
  }
};

/// As many as registers and the time to compile allow.
int elements_per_item(const FusedKernel& kernel, const backend::Traits& traits) {
  constexpr int max_instructions = 1024;
  const int register_bytes = traits.simd_cores ? 16 : 128;
  int instructions = 1;
  for (const Step& step : kernel.main) instructions += step.instructions();
  return floor_power_of_two(
      std::min(register_bytes / std::max(4, total_bytes(kernel)), max_instructions / instructions));
}

void shape_tile(ScanTiles& tiles, Instance& launch, const backend::Traits& traits) {
  const FusedKernel& kernel = launch.kernel;
  Structure& structure = launch.schedule.structure;
  constexpr int max_runs = 16;
  // From here on, the registers that untested tiles save repay a second path's compilation.
  constexpr std::int64_t long_line = 1 << 22;
  const int lanes = traits.subgroup_size;
  const std::int64_t length = kernel.positions(true);
  int each = elements_per_item(kernel, traits);
  int most_items = lanes;
  if (!traits.simd_cores) {
    const std::int64_t room = traits.local_memory_bytes / (2 * std::int64_t{total_bytes(kernel)});
    most_items = std::max(
        lanes, floor_power_of_two(std::min<std::int64_t>(traits.preferred_group_size, room)));
  }
  if (tiles.columns > 1) {
    each = std::min({std::max(1, each / 2), ceil_power_of_two(length)});
    // Short lines leave items over, which take more lines.
    const int room = std::max(lanes, most_items / ceil_power_of_two(ceil_div(length, each)));
    tiles.across = std::min(ceil_power_of_two(tiles.columns), room);
    tiles.serial = tiles.across >= lanes ? each : std::min(each, 2);
  } else if (!traits.simd_cores) {
    structure.width = vector_width(kernel, kernel.rank() - 1, traits.access_bytes, true);
    structure.width = tiles.serial = std::min(structure.width, each);
    each = std::min(each, max_runs * structure.width);
  }
  if (tiles.across >= lanes) tiles.serial = each;
  tiles.runs = each / tiles.serial;
  tiles.has_two_paths = traits.simd_cores || length % structure.width != 0 ||
                        (structure.width > 1 && length >= long_line);
  structure.subgroup_size = lanes;
  const int needed = ceil_power_of_two(std::min<std::int64_t>(most_items, ceil_div(length, each)));
  structure.group_size = std::clamp(needed * tiles.across, lanes, most_items);
}

}  // namespace

std::shared_ptr<ScanRoutine> schedule_tiles(Instance& launch, const backend::Traits& traits,
                                            Temporary temporary, std::vector<Instance>& before) {
  const FusedKernel& kernel = launch.kernel;
  Sizes& sizes = launch.schedule.sizes;
  auto tiles = std::make_shared<ScanTiles>();
  tiles->describe(launch);
  shape_tile(*tiles, launch, traits);
  tiles->block = tiles->across;
  tiles->blocks = ceil_div(tiles->columns, tiles->block);
  const std::int64_t lines = kernel.positions(false);
  const std::int64_t units = lines / tiles->columns * tiles->blocks;
  const std::int64_t step = tiles->tile_length(launch.schedule.structure);
  cut_into_chunks(launch, traits, units, step);
  if (sizes.splits > 1 && tiles->columns == 1 && LookBack::is_possible(traits)) {
    sizes.chunk = step;
    sizes.splits = ceil_div(kernel.positions(true), step);
    const LookBack& look_back = tiles->look_back.emplace(lines, sizes.splits, tiles->types,
                                                         traits.subgroup_size, temporary);
    add_auxiliary(before, look_back.clearing(), traits, temporary);
    tiles->traffic[look_back.slot()] = {look_back.bytes(), look_back.bytes()};
    tiles->needs_carries = false;
  }
  tiles->is_blocked = tiles->is_blocked && sizes.chunk > max_serial_steps * step;
  sizes.groups = units * sizes.splits;
  return tiles;
}

}  // namespace lanefuse::templates
