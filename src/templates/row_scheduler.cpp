#include "templates/row_scheduler.hpp"

#include <algorithm>

#include "support/integers.hpp"
#include "templates/access.hpp"

namespace lanefuse::templates {

namespace {

using Kind = Step::Kind;

int words(DType type) { return itemsize(type) > 4 ? 2 : 1; }

}  // namespace

RowScheduler::RowScheduler(const FusedKernel& kernel, const backend::Traits& traits)
    : kernel_(kernel), traits_(traits), steps_(kernel), rows_(extent(0)) {
  structure_ = {.kind = Template::Row,
                .simd_cores = traits.simd_cores,
                .wide_indices = needs_wide_indices(kernel),
                .subgroup_size = traits.subgroup_size};
  structure_.sweeps[0] = {.runs = 1, .whole_runs = 1};
  measure_demands();
}

Schedule RowScheduler::finish(std::int64_t chunk) {
  for (int d = 1; d < kernel_.rank(); ++d) {
    Sweep& sweep = structure_.sweeps[d];
    sweep.blocked =
        !sweep.is_resident() && extent(d) > max_serial_steps * structure_.team_size * sweep.width;
  }
  return {structure_, {.groups = ceil_div(rows_, chunk), .chunk = chunk}, {}, staged_outputs_};
}

bool RowScheduler::has(Kind kind) const {
  return std::ranges::find(kernel_.main, kind, &Step::kind) != kernel_.main.end();
}

void RowScheduler::measure_demands() {
  std::vector<bool> is_kept(kernel_.main.size());
  for (int at = 0; at < std::ssize(kernel_.main); ++at) {
    const Step& step = kernel_.main[at];
    if (!steps_.per_row[at]) continue;
    Demand& demand = demands_[steps_.sweep[at]];
    demands_[step.reducer ? step.dimension : steps_.sweep[at]].instructions += step.instructions();
    if (step.is_access())
      demand.element_bytes = std::max(demand.element_bytes, itemsize(step.type));
    if (step.kind == Kind::Load) {
      demand.per_row += words(step.type);
      if (steps_.sweep[at] == 0 && !steps_.is_used_in_passes[at]) demand.dealt += words(step.type);
      demand.loaded_bytes += itemsize(step.type);
    }
    for (const DType type : step.reducer ? step.reducer->types : std::vector<DType>{}) {
      (step.kind == Kind::Accumulate ? demand.totals : demand.per_row) += words(type);
      if (step.kind == Kind::Fold) fold_bytes_ += itemsize(type);
    }
    Step::for_each_input(step, [&](int input) {
      const Step& source = kernel_.main[input];
      if (steps_.per_row[input] || is_kept[input] || source.kind == Kind::Scalar) return;
      is_kept[input] = true;
      if (source.kind == Kind::Load || source.kind == Kind::Call) {
        demands_[steps_.sweep[input]].kept += source.kind == Kind::Load ? words(source.type) : 1;
      }
    });
  }
  for (Demand& demand : demands_) demand.kept += demand.totals;
}

int RowScheduler::total(int Demand::* part) const {
  int sum = 0;
  for (int d = 0; d < kernel_.rank(); ++d) {
    const Sweep& sweep = structure_.sweeps[d];
    sum += demands_[d].*part * sweep.width * (sweep.is_resident() ? sweep.runs : sweep.unroll);
  }
  return sum;
}

std::int64_t RowScheduler::row_bytes() const {
  std::int64_t bytes = 1;
  for (int d = 0; d < kernel_.rank(); ++d)
    bytes += demands_[d].loaded_bytes * (d == 0 ? 1 : extent(d));
  return bytes;
}

std::int64_t RowScheduler::rows_to_dwarf_totals(int ratio) const {
  std::int64_t bytes = 0;
  for (int d = 0; d < kernel_.rank(); ++d)
    bytes += 4 * demands_[d].totals * (d == 0 ? 1 : extent(d));
  return ceil_div(ratio * bytes, row_bytes());
}

void RowScheduler::make_resident(int d, int width) {
  const std::int64_t runs = ceil_div(extent(d), width * structure_.team_size);
  const int capacity = size_class(runs);
  // An extent that fills its class is common enough to deserve a kernel without masks.
  const bool is_full = extent(d) == std::int64_t{capacity} * width * structure_.team_size;
  int smaller = capacity - 1;
  while (smaller > 0 && size_class(smaller) == capacity) --smaller;
  structure_.sweeps[d] = {
      .width = width, .runs = capacity, .whole_runs = is_full ? capacity : smaller};
}

bool RowScheduler::deals(int rows_at_once) const {
  return has(Kind::Fold) && rows_at_once > 1 &&
         rows_at_once <= std::min(structure_.team_size, traits_.subgroup_size);
}

void RowScheduler::set_rows_at_once(int rows) {
  structure_.unroll = rows;
  structure_.deals_rows = deals(rows);
}

void RowScheduler::hold_rows(std::int64_t bytes) {
  if (rows_ < min_rows_to_specialise) return;
  for (int d = 1; d < kernel_.rank(); ++d) {
    Sweep& sweep = structure_.sweeps[d];
    if (sweep.is_resident() || steps_.levels == 1) continue;
    RowSteps held = steps_;
    held.hold(kernel_.main, d, !structure_.simd_cores);
    const std::int64_t step = structure_.team_size * sweep.width * sweep.unroll;
    std::int64_t step_bytes = 0;
    for (const Shelf& shelf : held.shelves)
      step_bytes += structure_.rows_in_flight() * step * itemsize(shelf.type);
    const std::int64_t needed = ceil_div(extent(d), step);
    if (step_bytes == 0 || needed * step_bytes > bytes) continue;
    // Room that a core never touches is free, so there one kernel serves every width.
    const std::int64_t most = bytes / step_bytes / (kernel_.rank() - d);
    const std::int64_t steps = structure_.simd_cores && needed <= most
                                   ? most
                                   : std::min<std::int64_t>(size_class(needed), bytes / step_bytes);
    sweep.held = static_cast<int>(steps * step);
    bytes -= steps * step_bytes;
  }
}

int RowScheduler::code_size(int rows) const {
  const int between = demands_[0].instructions;
  return rows * (total(&Demand::instructions) - between) + between * (has(Kind::Fold) ? 1 : rows);
}

Schedule choose_row_schedule(const FusedKernel& kernel, const backend::Traits& traits) {
  return (traits.simd_cores ? choose_simd_row_schedule : choose_resident_row_schedule)(kernel,
                                                                                       traits);
}

}  // namespace lanefuse::templates
