// Chooses how a Row template is shared out, by trying each size of team against the cost model.

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "support/integers.hpp"
#include "templates/access.hpp"
#include "templates/cost.hpp"
#include "templates/row_steps.hpp"

namespace lanefuse::templates {

namespace {

using Kind = Step::Kind;

int knob(const char* name, int value) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : value;
}

/// Instructions that the copies of a row's code may add up to.
constexpr int code_budget = 2000;
constexpr int max_rows_at_once = 8;

int words(DType type) { return itemsize(type) > 4 ? 2 : 1; }

/// Rounds up to 1, 2, 3, 4, 6, 8, 12 and so on.
int size_class(std::int64_t runs) {
  const int low = floor_power_of_two(runs);
  return runs == low ? low : runs <= low + low / 2 ? low + low / 2 : 2 * low;
}

/// What one element of a dimension needs; for dimension 0, what a row needs besides.
struct Demand {
  /// Registers for what each row loads or folds, and for what stays from row to row.
  int per_row = 0;
  int kept = 0;
  /// The part of `kept` that is totals.
  int totals = 0;
  int loaded_bytes = 0;
  /// Of the widest element that a row loads or stores.
  int element_bytes = 0;
  int instructions = 0;
};

class RowScheduler {
 public:
  RowScheduler(const FusedKernel& kernel, const backend::Traits& traits)
      : kernel_(kernel), traits_(traits), steps_(kernel), rows_(extent(0)) {
    structure_ = {.kind = Template::Row,
                  .simd_cores = traits.simd_cores,
                  .wide_indices = needs_wide_indices(kernel),
                  .subgroup_size = traits.subgroup_size};
    structure_.sweeps[0] = {.runs = 1, .whole_runs = 1};
    measure_demands();
  }

  Schedule choose() {
    const std::int64_t chunk = traits_.simd_cores ? for_simd_cores() : for_resident_groups();
    for (int d = 1; d < kernel_.rank(); ++d) {
      Sweep& sweep = structure_.sweeps[d];
      sweep.blocked =
          !sweep.is_resident() && extent(d) > max_serial_steps * structure_.team_size * sweep.width;
    }
    return {structure_, {.groups = ceil_div(rows_, chunk), .chunk = chunk}};
  }

 private:
  [[nodiscard]] std::int64_t extent(int d) const { return kernel_.dimensions[d].extent; }
  [[nodiscard]] bool has(Kind kind) const {
    return std::ranges::find(kernel_.main, kind, &Step::kind) != kernel_.main.end();
  }

  void measure_demands() {
    std::vector<bool> is_kept(kernel_.main.size());
    for (int at = 0; at < std::ssize(kernel_.main); ++at) {
      const Step& step = kernel_.main[at];
      if (!steps_.per_row[at]) continue;
      Demand& demand = demands_[steps_.sweep[at]];
      demands_[step.reducer ? step.dimension : steps_.sweep[at]].instructions +=
          step.instructions();
      if (step.is_access())
        demand.element_bytes = std::max(demand.element_bytes, itemsize(step.type));
      if (step.kind == Kind::Load) {
        demand.per_row += words(step.type);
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

  /// The sum of a demand over the elements that one item handles at once.
  [[nodiscard]] int total(int Demand::* part) const {
    int sum = 0;
    for (int d = 0; d < kernel_.rank(); ++d) {
      const Sweep& sweep = structure_.sweeps[d];
      sum += demands_[d].*part * sweep.width * (sweep.is_resident() ? sweep.runs : sweep.unroll);
    }
    return sum;
  }

  [[nodiscard]] std::int64_t row_bytes() const {
    std::int64_t bytes = 1;
    for (int d = 0; d < kernel_.rank(); ++d)
      bytes += demands_[d].loaded_bytes * (d == 0 ? 1 : extent(d));
    return bytes;
  }

  /// The rows of a group below which its partial totals would be more than a small part of them.
  [[nodiscard]] std::int64_t rows_to_dwarf_totals(int ratio) const {
    std::int64_t bytes = 0;
    for (int d = 0; d < kernel_.rank(); ++d)
      bytes += 4 * demands_[d].totals * (d == 0 ? 1 : extent(d));
    return ceil_div(ratio * bytes, row_bytes());
  }

  void make_resident(int d, int width) {
    const std::int64_t runs = ceil_div(extent(d), width * structure_.team_size);
    const int capacity = size_class(runs);
    // An extent that fills its class is common enough to deserve a kernel without masks.
    const bool is_full = extent(d) == std::int64_t{capacity} * width * structure_.team_size;
    int smaller = capacity - 1;
    while (smaller > 0 && size_class(smaller) == capacity) --smaller;
    structure_.sweeps[d] = {
        .width = width, .runs = capacity, .whole_runs = is_full ? capacity : smaller};
  }

  void set_rows_at_once(int rows) {
    structure_.unroll = knob("LF_R", rows);
    structure_.deals_rows =
        has(Kind::Fold) && structure_.unroll > 1 && knob("LF_DEAL", 1) != 0 &&
        structure_.unroll <= std::min(structure_.team_size, traits_.subgroup_size);
  }

  /// Dealt rows share one copy of the code between passes.
  [[nodiscard]] int code_size(int rows) const {
    const int between = demands_[0].instructions;
    return rows * (total(&Demand::instructions) - between) + between * (has(Kind::Fold) ? 1 : rows);
  }

  /// More rows share the loads of side operands and totals, and fill the lanes between passes.
  void choose_simd_rows() {
    constexpr int max_resident_runs = 4;
    constexpr int running_folds = 8;
    const int lanes = traits_.subgroup_size;
    int most = std::min(lanes, max_rows_at_once);
    for (int d = 1; d < kernel_.rank(); ++d) {
      const std::int64_t runs = ceil_div(extent(d), lanes);
      if (runs <= knob("LF_RUNS", max_resident_runs) &&
          runs * demands_[d].instructions <= code_budget / 4) {
        make_resident(d, 1);
        continue;
      }
      // A loop needs its folds in registers, and gains nothing from more rows unless they share.
      const auto is_own_fold = [&](const Step& step) {
        return step.kind == Kind::Fold && step.dimension == d;
      };
      const auto folds =
          std::max<std::int64_t>(1, std::ranges::count_if(kernel_.main, is_own_fold));
      const bool gains = demands_[d].kept > 0 || runs <= 2 * max_resident_runs;
      most = std::min({most, gains ? 4 : 1, floor_power_of_two(running_folds / folds)});
    }
    while (most > 1 && code_size(most) > code_budget) most /= 2;
    set_rows_at_once(most);
  }

  /// Gives the rows of a group.
  std::int64_t for_simd_cores() {
    constexpr std::int64_t group_bytes = 64 << 10;
    const int lanes = traits_.subgroup_size;
    structure_.group_size = lanes;
    structure_.team_size = kernel_.rank() == 1 ? 1 : lanes;
    if (rows_ >= min_rows_to_specialise && kernel_.rank() > 1) choose_simd_rows();
    const std::int64_t teams = lanes / structure_.team_size;
    std::int64_t chunk = ceil_div(group_bytes, row_bytes());
    if (has(Kind::Accumulate)) {
      const std::int64_t for_cores = ceil_div(rows_, 2 * traits_.compute_units);
      chunk = std::max(chunk, std::min(rows_to_dwarf_totals(256), for_cores));
      chunk = std::min(chunk, 2 * max_serial_steps * teams);
    }
    return round_up(chunk, teams * structure_.unroll);
  }

  /// The widest access that suits most of what a row loads and all that it stores.
  [[nodiscard]] int access_width(int d, int most) const {
    const std::vector<bool> varies = varies_along(kernel_.main, d);
    const int bytes = demands_[d].element_bytes;
    for (int width = std::min(most, bytes == 0 ? 1 : traits_.access_bytes / bytes); width > 1;
         width /= 2) {
      int gain = extent(d) % width == 0 ? 0 : -static_cast<int>(kernel_.main.size()) - 1;
      for (int at = 0; at < std::ssize(kernel_.main); ++at) {
        const Step& step = kernel_.main[at];
        if (!step.is_access() || steps_.sweep[at] != d || !steps_.per_row[at]) continue;
        const bool whole = is_aligned_run(step, d, width, traits_.access_bytes, varies);
        gain += whole ? 1 : step.kind == Kind::Store ? -2 : -1;
      }
      if (gain >= 0) return width;
    }
    return 1;
  }

  /// Registers that an item of a group this large may fill with data.
  [[nodiscard]] int register_budget(int group_size) const {
    constexpr int per_resident_item = 32;
    constexpr int for_addresses = 24;
    const int file = std::max(traits_.resident_items, traits_.max_group_size) * per_resident_item;
    return std::min(knob("LF_REGS", 104), file / group_size - for_addresses);
  }

  [[nodiscard]] bool fits(int rows) const {
    return total(&Demand::kept) + rows * total(&Demand::per_row) <=
               register_budget(structure_.group_size) &&
           code_size(rows) <= code_budget;
  }

  void set_team(int size) {
    structure_.team_size = size;
    structure_.group_size =
        size > traits_.subgroup_size ? size : knob("LF_G", traits_.preferred_group_size);
  }

  /// Makes every dimension resident, if a team of this size can hold them and reads whole sectors.
  bool try_resident(int team_size, const std::vector<int>& widths) {
    constexpr int sectors_bytes = 64;
    constexpr int bytes_in_flight = 128;
    set_team(team_size);
    bool coalesces = true;
    for (int d = 1; d < kernel_.rank(); ++d) {
      if (extent(d) > std::int64_t{code_budget} * team_size) return false;
      int width = widths[d];
      while (width > 4 && width * (demands_[d].kept + demands_[d].per_row) > 64) width /= 2;
      make_resident(d, width);
      const std::int64_t bytes = demands_[d].element_bytes;
      coalesces = coalesces && team_size * width * bytes >=
                                   std::min<std::int64_t>(sectors_bytes, extent(d) * bytes / 3);
    }
    int rows = 1;
    const int most = rows_ >= min_rows_to_specialise ? max_rows_at_once : 1;
    while (rows < most && fits(2 * rows) &&
           2 * rows * total(&Demand::loaded_bytes) <= bytes_in_flight)
      rows *= 2;
    set_rows_at_once(rows);
    if (knob("LF_T", 0) != 0) return team_size == knob("LF_T", 0);
    return (coalesces || team_size >= traits_.subgroup_size) && fits(1);
  }

  /// Half of what a small device has, since allocations are padded.
  [[nodiscard]] std::int64_t local_budget() const {
    return std::min<std::int64_t>(40 << 10, traits_.local_memory_bytes / 2);
  }

  [[nodiscard]] int largest_team() const {
    if (has(Kind::Scan)) return traits_.subgroup_size;
    // Each subgroup of a team leaves its share of every fold of every row in local memory.
    const std::int64_t subgroups = local_budget() / (max_rows_at_once * std::max(fold_bytes_, 1));
    return std::min(traits_.max_group_size,
                    traits_.subgroup_size * floor_power_of_two(std::min<std::int64_t>(
                                                subgroups, traits_.max_group_size)));
  }

  /// Streams every dimension. Only a kernel for a few short rows is the same whatever their width.
  void set_streaming(int team_size, int rows) {
    constexpr int runs_in_flight = 4;
    set_team(team_size);
    const bool specialises = rows_ >= min_rows_to_specialise || widest() >= long_row();
    for (int d = 1; d < kernel_.rank(); ++d) {
      Sweep& sweep = structure_.sweeps[d] = {.width = specialises ? access_width(d, 4) : 1};
      const int by_code = code_budget / (4 * rows * sweep.width * (demands_[d].instructions + 1));
      sweep.unroll = floor_power_of_two(std::min(runs_in_flight / rows, by_code));
      // Totals that are updated in memory can have only one team to a row of them.
      if (demands_[d].totals > 0) structure_.group_size = team_size;
    }
    set_rows_at_once(rows);
  }

  [[nodiscard]] std::int64_t long_row() const { return 32 * traits_.preferred_group_size; }

  [[nodiscard]] std::int64_t widest() const {
    std::int64_t most = 1;
    for (int d = 1; d < kernel_.rank(); ++d) most = std::max(most, extent(d));
    return most;
  }

  void choose_team() {
    std::optional<Structure> best;
    double least = 0;
    const auto consider = [&](double penalty) {
      const double operations = penalty * operations_per_row(kernel_, steps_, structure_);
      if (!best || operations < least) std::tie(best, least) = std::pair(structure_, operations);
    };
    const bool specialises = rows_ >= min_rows_to_specialise || kernel_.rank() == 1;
    std::vector<int> widths(kernel_.rank());
    for (int d = 1; d < kernel_.rank(); ++d) widths[d] = access_width(d, 16);
    for (int team = 1; specialises && team <= (kernel_.rank() == 1 ? 1 : largest_team());
         team *= 2) {
      // With just one row, an item has nothing in flight while it computes.
      if (try_resident(team, widths)) consider(structure_.unroll == 1 ? 2 : 1);
    }
    const bool keeps_columns = std::any_of(demands_.begin() + 1, demands_.end(),
                                           [](const Demand& demand) { return demand.totals > 0; });
    const bool shares_operands = std::any_of(demands_.begin() + 1, demands_.end(),
                                             [](const Demand& demand) { return demand.kept > 1; });
    if (specialises && shares_operands && !keeps_columns && knob("LF_T", 0) == 0) {
      set_streaming(traits_.subgroup_size, 4);
      if (code_size(4) <= code_budget) consider(2);
    }
    if (best) {
      structure_ = *best;
      return;
    }
    const int preferred = traits_.preferred_group_size;
    const int team = widest() < 2 * preferred ? traits_.subgroup_size
                     : widest() < long_row()  ? preferred
                                              : traits_.max_group_size;
    set_streaming(kernel_.rank() == 1 ? 1 : std::min(team, largest_team()), 1);
  }

  std::int64_t for_resident_groups() {
    choose_team();
    const int holder = std::max(structure_.team_size, traits_.subgroup_size);
    int& group = structure_.group_size;
    const int alignment = 64 * static_cast<int>(kernel_.epilogue.size());
    const std::int64_t holder_bytes = 4 * total(&Demand::totals) * structure_.team_size;
    while (group > holder && group / holder * holder_bytes + alignment > local_budget()) group /= 2;

    const std::int64_t teams = group / structure_.team_size;
    const std::int64_t batch = teams * structure_.unroll;
    structure_.single_pass =
        !has(Kind::Accumulate) && total(&Demand::kept) <= total(&Demand::per_row) / 2;
    if (structure_.single_pass) return batch;
    // A few waves even out the multiprocessors, whatever number of groups each holds.
    const std::int64_t wave =
        std::int64_t{traits_.compute_units} * traits_.resident_items / 4 / group;
    std::int64_t waves = knob("LF_WAVES", 6);
    const std::int64_t least_rows =
        std::max(rows_to_dwarf_totals(knob("LF_DWARF", 256)), knob("LF_TROWS", 64) * teams);
    while (waves > 1 && rows_ < waves * wave * least_rows) waves /= 2;
    const std::int64_t chunk =
        round_up(ceil_div(rows_, std::max<std::int64_t>(1, waves * wave)), batch);
    return std::min(chunk, 2 * max_serial_steps * teams);
  }

  const FusedKernel& kernel_;
  const backend::Traits& traits_;
  const RowSteps steps_;
  std::int64_t rows_;
  std::array<Demand, max_row_dimensions> demands_;
  int fold_bytes_ = 0;
  Structure structure_;
};

}  // namespace

Schedule choose_row_schedule(const FusedKernel& kernel, const backend::Traits& traits) {
  return RowScheduler(kernel, traits).choose();
}

}  // namespace lanefuse::templates
