// The Row template on a GPU: each size of team is tried against the cost model.

#include <algorithm>
#include <optional>

#include "support/integers.hpp"
#include "templates/access.hpp"
#include "templates/cost.hpp"
#include "templates/row_scheduler.hpp"

namespace lanefuse::templates {

namespace {

using Kind = Step::Kind;

class ResidentRowScheduler : RowScheduler {
 public:
  ResidentRowScheduler(const FusedKernel& kernel, const backend::Traits& traits)
      : RowScheduler(kernel, traits) {}

  Schedule choose() {
    if (traits_.has_fast_local_memory && rows_ >= min_rows_to_specialise && !has(Kind::Accumulate))
      staged_outputs_ = outputs_to_stage(kernel_, steps_.sweep, row_bytes(), traits_.access_bytes);
    choose_team();
    if (!can_stage(structure_.unroll)) {
      staged_outputs_.clear();
      choose_team();
    }
    structure_.single_pass =
        !has(Kind::Accumulate) && total(&Demand::kept) <= total(&Demand::per_row) / 2;
    if (structure_.single_pass) lighten_groups();
    // The totals of a group's subgroups meet in local memory.
    const int holder = std::max(structure_.team_size, traits_.subgroup_size);
    int& group = structure_.group_size;
    const int alignment = 64 * static_cast<int>(kernel_.epilogue.size());
    const std::int64_t holder_bytes = 4 * total(&Demand::totals) * structure_.team_size;
    while (group > holder && group / holder * holder_bytes + alignment > local_budget()) group /= 2;
    while (staged_bytes(staged_outputs_, structure_.rows_in_flight()) > local_budget()) group /= 2;
    // Totals over rows that are updated in memory gain nothing, and want all of the cache.
    if (!has(Kind::Accumulate)) hold_rows(room_for_rows());

    const std::int64_t teams = group / structure_.team_size;
    const std::int64_t batch = teams * structure_.unroll;
    if (structure_.single_pass) return finish(batch);
    // With less arithmetic, the other resident items hide it, and prefetching only costs registers.
    structure_.prefetches = arithmetic_share() > 0.25;
    // A few waves even out the multiprocessors, whatever number of groups each holds. With half of
    // the registers kept, that number is known.
    const std::int64_t wave =
        std::int64_t{traits_.compute_units} * traits_.resident_items / 4 / group;
    std::int64_t waves = total(&Demand::kept) >= 64 ? 2 : 6;
    // But each group has operands to load and totals to leave, which its rows must repay.
    const std::int64_t least_rows = std::max(rows_to_dwarf_totals(256), 64 * teams);
    while (waves > 1 && rows_ < waves * wave * least_rows) waves /= 2;
    const std::int64_t chunk =
        round_up(ceil_div(rows_, std::max<std::int64_t>(1, waves * wave)), batch);
    return finish(std::min(chunk, 2 * max_serial_steps * teams));
  }

 private:
  /// The modelled time of a row's arithmetic, over that of its loads.
  [[nodiscard]] double arithmetic_share() const {
    return operations_per_row(kernel_, steps_, structure_) / traits_.operations_per_second /
           (static_cast<double>(row_bytes()) / traits_.bytes_per_second);
  }

  /// What an item loads along one row.
  [[nodiscard]] int loaded_bytes() const {
    return total(&Demand::loaded_bytes) - (kernel_.rank() > 1 ? demands_[0].loaded_bytes : 0);
  }

  /// A group that does one batch has nothing in flight while it computes, so the more groups are
  /// resident the better, and the sooner each makes way.
  void lighten_groups() {
    constexpr int least_bytes_in_flight = 32;
    if (kernel_.rank() == 1 || rows_ < min_rows_to_specialise ||
        !structure_.sweeps[1].is_resident())
      return;
    if (structure_.team_size <= traits_.subgroup_size) {
      structure_.group_size = std::max(traits_.subgroup_size, structure_.group_size / 2);
    }
    while (structure_.unroll > 1 && arithmetic_share() > 0.5 &&
           structure_.unroll / 2 * loaded_bytes() >= least_bytes_in_flight) {
      set_rows_at_once(structure_.unroll / 2);
    }
  }

  [[nodiscard]] bool is_staged(int at) const { return staged_output_of(staged_outputs_, at) >= 0; }

  /// The widest access that suits most of what a row loads and all that it stores.
  [[nodiscard]] int access_width(int d, int most) const {
    const std::vector<bool> varies = varies_along(kernel_.main, d);
    const int bytes = demands_[d].element_bytes;
    for (int width = std::min(most, bytes == 0 ? 1 : traits_.access_bytes / bytes); width > 1;
         width /= 2) {
      int gain = extent(d) % width == 0 ? 0 : -static_cast<int>(kernel_.main.size()) - 1;
      for (int at = 0; at < std::ssize(kernel_.main); ++at) {
        const Step& step = kernel_.main[at];
        if (!step.is_access() || steps_.sweep[at] != d || !steps_.per_row[at] || is_staged(at))
          continue;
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
    // At 128 registers in all, a quarter of the items that a GPU can hold are resident.
    constexpr int most = 128 - for_addresses;
    const int file = std::max(traits_.resident_items, traits_.max_group_size) * per_resident_item;
    return std::min(most, file / group_size - for_addresses);
  }

  /// Whether this team can stage the outputs of that many rows at once.
  [[nodiscard]] bool can_stage(int rows) const {
    // With more, fewer items would be resident.
    constexpr std::int64_t bytes_per_item = 72;
    if (staged_outputs_.empty()) return true;
    const int team = structure_.team_size;
    const int lanes = traits_.subgroup_size;
    // A larger team needs the local memory for its folds.
    if (team > lanes) return false;
    // Unless rows are dealt, all the lanes of a team repeat the work of each thin piece.
    if (has(Kind::Fold) && team > 1 && rows > team) return false;
    const std::int64_t bytes = staged_bytes(staged_outputs_, lanes / team * rows);
    const bool is_least = rows == 1 && (team == lanes || kernel_.rank() == 1);
    return bytes <= local_budget() && (is_least || bytes <= lanes * bytes_per_item);
  }

  [[nodiscard]] bool fits(int rows) const {
    // Dealing leaves an item the scalars of one row, and its first exchange halves the folds.
    const int saved = deals(rows) ? (rows - 1) * demands_[0].dealt + rows * fold_bytes_ / 8 : 0;
    return total(&Demand::kept) + rows * total(&Demand::per_row) - saved <=
               register_budget(structure_.group_size) &&
           code_size(rows) <= code_budget && can_stage(rows);
  }

  void set_team(int size) {
    structure_.team_size = size;
    structure_.group_size = size > traits_.subgroup_size ? size : traits_.preferred_group_size;
  }

  /// How much of the device the teams can keep busy, with this many rows each.
  [[nodiscard]] double share_of_device(int rows) const {
    const auto items = static_cast<double>(ceil_div(rows_, rows) * structure_.team_size);
    return std::min(1.0, items / items_to_fill(traits_));
  }

  [[nodiscard]] bool stores_along_rows() const {
    for (int at = 0; at < std::ssize(kernel_.main); ++at) {
      if (kernel_.main[at].kind == Kind::Store && steps_.sweep[at] != 0 && !is_staged(at))
        return true;
    }
    return false;
  }

  /// How many of a row's bytes a team must access at once.
  [[nodiscard]] std::int64_t least_span(std::int64_t bytes) const {
    constexpr std::int64_t sector = 32;
    if (!stores_along_rows()) return std::min(sector, bytes / 3);
    // The first-level cache joins up short loads, but not short stores.
    return std::max(std::min(sector, bytes / 2), std::min(2 * sector, bytes / 3));
  }

  /// Makes every dimension resident, if a team of this size can hold them and reads whole sectors.
  bool try_resident(int team_size, const std::vector<int>& widths) {
    constexpr int bytes_in_flight = 128;
    set_team(team_size);
    bool coalesces = true;
    for (int d = 1; d < kernel_.rank(); ++d) {
      if (extent(d) > std::int64_t{code_budget} * team_size) return false;
      int width = widths[d];
      while (width > 4 && width * (demands_[d].kept + demands_[d].per_row) > 64) width /= 2;
      make_resident(d, width);
      const std::int64_t bytes = demands_[d].element_bytes;
      coalesces = coalesces && team_size * width * bytes >= least_span(extent(d) * bytes);
    }
    int rows = 1;
    const int most = rows_ >= min_rows_to_specialise ? max_rows_at_once : 1;
    while (rows < most && fits(2 * rows) && share_of_device(2 * rows) == 1 &&
           2 * rows * loaded_bytes() <= bytes_in_flight)
      rows *= 2;
    set_rows_at_once(rows);
    return (coalesces || team_size >= traits_.subgroup_size) && fits(1);
  }

  /// Half of what a small device has, since allocations are padded.
  [[nodiscard]] std::int64_t local_budget() const {
    return std::min<std::int64_t>(40 << 10, traits_.local_memory_bytes / 2);
  }

  /// What the folds leave of a group's local memory, if half of the items that a compute unit can
  /// keep in flight are still to fit.
  [[nodiscard]] std::int64_t room_for_rows() const {
    const int group = structure_.group_size;
    const std::int64_t padding = 64 * std::ssize(kernel_.main);
    const std::int64_t folds = fold_bytes_ * structure_.unroll * (group / traits_.subgroup_size);
    return traits_.local_memory_bytes / std::max(1, traits_.resident_items / 2 / group) - folds -
           padding - staged_bytes(staged_outputs_, structure_.rows_in_flight());
  }

  [[nodiscard]] int largest_team() const {
    if (has(Kind::Scan)) return traits_.subgroup_size;
    // Each subgroup of a team leaves its share of every fold of every row in local memory.
    const std::int64_t subgroups = local_budget() / (max_rows_at_once * std::max(fold_bytes_, 1));
    return std::min(floor_power_of_two(traits_.max_group_size),
                    traits_.subgroup_size * floor_power_of_two(std::min<std::int64_t>(
                                                subgroups, traits_.max_group_size)));
  }

  /// Streams every dimension. Only a kernel for a few short rows is the same whatever their width.
  void set_streaming(int team_size, int rows) {
    constexpr int runs_in_flight = 4;
    set_team(team_size);
    const bool specialises = rows_ >= min_rows_to_specialise || widest() >= long_row();
    for (int d = 1; d < kernel_.rank(); ++d) {
      const bool is_large = 8 * demands_[d].instructions > code_budget;
      Sweep& sweep =
          structure_.sweeps[d] = {.width = specialises && !is_large ? access_width(d, 4) : 1};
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
      const double operations = penalty * operations_per_row(kernel_, steps_, structure_) /
                                share_of_device(structure_.unroll);
      if (!best || operations < least) std::tie(best, least) = std::pair(structure_, operations);
    };
    const bool specialises = rows_ >= min_rows_to_specialise || kernel_.rank() == 1;
    std::vector<int> widths(kernel_.rank());
    for (int d = 1; d < kernel_.rank(); ++d) widths[d] = access_width(d, 16);
    for (int team = 1; specialises && team <= (kernel_.rank() == 1 ? 1 : largest_team());
         team *= 2) {
      // With just one row, an item has nothing in flight while it computes.
      if (try_resident(team, widths))
        consider(structure_.unroll == 1 && share_of_device(2) == 1 ? 2 : 1);
    }
    const bool keeps_columns = std::any_of(demands_.begin() + 1, demands_.end(),
                                           [](const Demand& demand) { return demand.totals > 0; });
    const bool shares_operands = std::any_of(demands_.begin() + 1, demands_.end(),
                                             [](const Demand& demand) { return demand.kept > 1; });
    // Operands that all rows share may be too many for registers, and better read from the cache.
    for (const int team :
         {traits_.subgroup_size, std::min(traits_.preferred_group_size, largest_team())}) {
      if (!specialises || !shares_operands || keeps_columns) break;
      set_streaming(team, 4);
      if (code_size(4) <= code_budget) consider(2);
    }
    if (best) {
      structure_ = *best;
      return;
    }
    const int preferred = traits_.preferred_group_size;
    const int team = widest() < 2 * preferred ? traits_.subgroup_size
                     : widest() < long_row()  ? preferred
                                              : floor_power_of_two(traits_.max_group_size);
    set_streaming(kernel_.rank() == 1 ? 1 : std::min(team, largest_team()), 1);
  }
};

}  // namespace

Schedule choose_resident_row_schedule(const FusedKernel& kernel, const backend::Traits& traits) {
  return ResidentRowScheduler(kernel, traits).choose();
}

}  // namespace lanefuse::templates
