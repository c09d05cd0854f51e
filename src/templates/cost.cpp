#include "templates/cost.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "support/integers.hpp"

namespace lanefuse::templates {

namespace {

using Kind = Step::Kind;

/// What a lane pays beyond a consecutive access when its neighbours are far away in memory.
constexpr double scattered_access = 12;
/// A shuffle and the operation after it.
constexpr double exchange = 5;

/// The elements of a slot that accesses can reach, and the bytes that they touch.
struct Reach {
  std::int64_t low = std::numeric_limits<std::int64_t>::max();
  std::int64_t high = 0;
  std::int64_t bytes = 0;
  int itemsize = 1;

  void add(const FusedKernel& kernel, const Stage& stage, const Step& access) {
    std::int64_t first = access.form.offset;
    std::int64_t last = first + (access.is_search() ? access.extent : access.packed()) - 1;
    const auto stretch = [&](std::int64_t stride, std::int64_t extent) {
      (stride < 0 ? first : last) += stride * (extent - 1);
    };
    for (int d = 0; d < kernel.rank(); ++d)
      stretch(access.form.strides[d], kernel.dimensions[d].extent);
    for (const Form::Term term : access.form.terms) {
      const std::int64_t extent = stage[term.step].extent;
      stretch(term.factor, extent > 0 ? extent : kernel.dimensions.front().extent);
    }
    low = std::min(low, first);
    high = std::max(high, last);
    itemsize = lanefuse::itemsize(access.type);
    bytes += access.is_search() ? access.extent * itemsize : kernel.footprint(stage, access);
  }

  /// What several accesses share is found in the cache.
  [[nodiscard]] std::int64_t distinct_bytes() const {
    return bytes == 0 ? 0 : std::min(bytes, (high - low + 1) * itemsize);
  }
};

double operations_at(const Step& step, int dimension, const std::vector<bool>& varies) {
  const bool is_scattered =
      step.is_access() &&
      (std::abs(step.form.strides[dimension]) > 1 ||
       std::ranges::any_of(step.form.terms, [&](Form::Term term) { return varies[term.step]; }));
  return step.instructions() + (is_scattered ? scattered_access : 0);
}

/// How many lanes are busy, or wait, while `extent` positions are covered.
double padded(std::int64_t extent, std::int64_t lanes) {
  return static_cast<double>(round_up(extent, lanes));
}

double box_operations(const Instance& launch) {
  const FusedKernel& kernel = launch.kernel;
  const Structure& structure = launch.schedule.structure;
  const Sizes& sizes = launch.schedule.sizes;
  const int along = structure.kind == Template::Items ? launch.arrangement.kept_rank - 1
                                                      : launch.arrangement.inner;
  const std::vector<bool> varies = varies_along(kernel.main, along);
  double each = structure.walk == Walk::Flat ? 3.0 * (kernel.rank() - 1) / structure.width : 0;
  for (int at = 0; at < std::ssize(kernel.main); ++at) {
    const bool is_staged = std::ranges::count(launch.schedule.staged_loads, at) > 0;
    each += is_staged ? 6
                      : operations_at(kernel.main[at], along, varies) /
                            (varies[at] ? 1 : structure.width);
  }
  double folding = 0;
  for (const Reduction& reduction : kernel.reductions) folding += reduction.reducer->append->size;

  const auto kept = static_cast<double>(kernel.positions(false));
  double positions = kept * static_cast<double>(kernel.positions(true));
  double per_total = 0;
  for (const Step& step : kernel.epilogue) per_total += step.instructions();
  const std::int64_t inner = kernel.dimensions[along].extent;
  if (structure.kind == Template::Rows) {
    constexpr double for_each_row = 16;
    const std::int64_t team = sizes.team_size;
    positions = kept * padded(kernel.positions(true), team * structure.width);
    const int rounds = std::countr_zero(static_cast<std::uint64_t>(team));
    per_total += static_cast<double>(team) * (for_each_row + rounds * (exchange + folding));
  } else if (structure.simd_cores &&
             (structure.walk == Walk::Segmented || structure.kind == Template::Columns)) {
    // Each line has a loop to enter and a masked end.
    positions *= (padded(inner, structure.subgroup_size) + structure.subgroup_size) /
                 static_cast<double>(inner);
  }
  return positions * (each + folding) + kept * static_cast<double>(sizes.splits) * per_total;
}

/// The bytes that later passes over a row no longer find in the cache.
std::int64_t bytes_read_again(const Instance& launch, const RowSteps& steps,
                              const backend::Traits& traits) {
  const FusedKernel& kernel = launch.kernel;
  const Structure& structure = launch.schedule.structure;
  std::int64_t held = 0;
  std::int64_t again = 0;
  std::vector<bool> seen(kernel.main.size());
  for (const Pass& pass : steps.passes) {
    if (structure.sweeps[pass.dimension].is_resident()) continue;
    for (const int at : pass.steps) {
      const Step& step = kernel.main[at];
      if (step.kind != Kind::Load && step.kind != Kind::Accumulate) continue;
      const bool is_load = step.kind == Kind::Load;
      const std::int64_t bytes =
          kernel.dimensions[pass.dimension].extent * (is_load ? itemsize(step.type) : 8);
      if (!seen[at] && steps.per_row[at]) held += bytes * (is_load ? structure.unroll : 1);
      if (steps.per_row[at] && (seen[at] || !is_load))
        again += bytes / (is_load ? 1 : structure.unroll);
      seen[at] = true;
    }
  }
  const std::int64_t teams =
      std::min(launch.schedule.sizes.groups * (structure.group_size / structure.team_size),
               std::int64_t{traits.compute_units} *
                   std::max(1, traits.resident_items / structure.team_size));
  // A GPU's last-level cache is only about twice as fast as its memory.
  const bool fits = 2 * teams * held <= traits.last_level_cache_bytes;
  return kernel.dimensions.front().extent * (!fits ? again : traits.simd_cores ? 0 : again / 2);
}

/// Rows that lie across memory use only part of each line that they fetch.
std::int64_t bytes_wasted(const FusedKernel& kernel, const RowSteps& steps) {
  constexpr std::int64_t sector = 32;
  std::int64_t bytes = 0;
  for (int at = 0; at < std::ssize(kernel.main); ++at) {
    const Step& step = kernel.main[at];
    if (!step.is_access() || steps.sweep[at] == 0 || step.form.strides[0] == 0) continue;
    if (std::abs(step.form.strides[steps.sweep[at]]) * itemsize(step.type) < sector) continue;
    bytes += kernel.footprint(kernel.main, step) * (sector / itemsize(step.type) - 1);
  }
  return bytes;
}

}  // namespace

std::map<int, Traffic> traffic(const Instance& launch) {
  const FusedKernel& kernel = launch.kernel;
  std::map<int, std::array<Reach, 2>> reaches;
  for (const Stage* stage : {&kernel.main, &kernel.epilogue}) {
    for (const Step& step : *stage) {
      if (step.has_pointer())
        reaches[step.source][step.kind == Kind::Store ? 1 : 0].add(kernel, *stage, step);
    }
  }
  std::map<int, Traffic> moved;
  if (launch.routine) moved = launch.routine->traffic;
  for (const auto& [slot, reach] : reaches) {
    moved[slot] = {reach[0].distinct_bytes(), reach[1].distinct_bytes()};
  }
  return moved;
}

double operations_per_row(const FusedKernel& kernel, const RowSteps& steps,
                          const Structure& structure) {
  const int team = structure.team_size;
  const int rounds = std::countr_zero(static_cast<std::uint64_t>(team));
  double each_item = 4;
  for (int at = 0; at < std::ssize(kernel.main); ++at) {
    const Step& step = kernel.main[at];
    if (steps.sweep[at] != 0 || !steps.per_row[at]) continue;
    const int dealt = structure.deals_rows ? structure.unroll : 1;
    const double exchanges = dealt - 1 + rounds - std::countr_zero(static_cast<unsigned>(dealt));
    each_item += (step.kind == Kind::Fold ? exchanges * (exchange + step.instructions())
                                          : step.instructions()) /
                 dealt;
    if (dealt > 1 && steps.is_used_in_passes[at]) each_item += exchange - 1;
    if (team == 1 && step.is_access())
      each_item += std::min<double>(scattered_access, std::abs(step.form.strides[0]));
  }
  std::vector<bool> done(kernel.main.size());
  for (const Pass& pass : steps.passes) {
    const Sweep& sweep = structure.sweeps[pass.dimension];
    const std::vector<bool> varies = varies_along(kernel.main, pass.dimension);
    double each_element = sweep.is_resident() ? 0 : 2.0 / (structure.unroll * sweep.width);
    each_element +=
        2.0 * static_cast<double>(pass.recalled.size() + pass.saved.size()) / sweep.width;
    for (const int at : pass.steps) {
      const Step& step = kernel.main[at];
      if (sweep.is_resident() && (done[at] || !steps.per_row[at])) continue;
      done[at] = true;
      double operations = is_strided_side_load(step, pass.dimension)
                              ? step.instructions()
                              : operations_at(step, pass.dimension, varies);
      if (step.is_access()) operations /= sweep.width;
      if (step.kind == Kind::Scan) operations += (rounds + 2) * exchange / sweep.width;
      if (step.kind == Kind::Accumulate && !sweep.is_resident())
        operations += 4.0 / structure.unroll;
      each_element += operations / (steps.per_row[at] ? 1 : structure.unroll);
    }
    const std::int64_t extent = kernel.dimensions[pass.dimension].extent;
    const std::int64_t runs =
        sweep.is_resident() ? sweep.runs : ceil_div(extent, team * sweep.width) + 1;
    each_item += each_element * static_cast<double>(runs * sweep.width);
  }
  return each_item * team;
}

double items_to_fill(const backend::Traits& traits) {
  // A quarter of the items that a GPU can hold are enough.
  return traits.compute_units *
         (traits.simd_cores ? traits.resident_items : traits.resident_items / 4.0);
}

double seconds_for(const Cost& cost, const Instance& launch, const backend::Traits& traits) {
  const auto items =
      static_cast<double>(launch.schedule.sizes.groups * launch.schedule.structure.group_size);
  const double memory = static_cast<double>(cost.bytes) / traits.bytes_per_second;
  const double arithmetic = cost.operations / traits.operations_per_second;
  // The two overlap well but never fully, which also lets the shorter one break ties.
  const double busy = std::max(memory, arithmetic) + std::min(memory, arithmetic) / 4;
  return traits.launch_seconds + busy / std::min(1.0, items / items_to_fill(traits));
}

Cost estimate(const Instance& launch, const backend::Traits& traits) {
  const Structure& structure = launch.schedule.structure;
  Cost cost;
  for (const auto& [slot, moved] : traffic(launch)) cost.bytes += moved.read + moved.written;
  if (launch.routine) return {.bytes = cost.bytes, .seconds = launch.routine->seconds};
  if (launch.kernel.by_rows) {
    const RowSteps steps(launch.kernel, structure);
    cost.bytes += bytes_read_again(launch, steps, traits) + bytes_wasted(launch.kernel, steps);
    cost.operations = operations_per_row(launch.kernel, steps, structure) *
                      static_cast<double>(launch.kernel.dimensions.front().extent);
  } else {
    cost.operations = box_operations(launch);
  }
  cost.seconds = seconds_for(cost, launch, traits);
  return cost;
}

Cost estimate(FusedKernel kernel, const backend::Traits& traits) {
  int temporaries = -1;
  Cost sum;
  for (const Instance& launch :
       instantiate(std::move(kernel), traits, [&](DType, std::int64_t) { return --temporaries; })) {
    const Cost cost = estimate(launch, traits);
    sum = {sum.bytes + cost.bytes, sum.operations + cost.operations, sum.seconds + cost.seconds};
  }
  return sum;
}

}  // namespace lanefuse::templates
