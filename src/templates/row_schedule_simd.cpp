// The Row template on SIMD cores: a row lies across the lanes, unless a lane can take all of it.

#include <algorithm>

#include "support/integers.hpp"
#include "templates/row_scheduler.hpp"

namespace lanefuse::templates {

namespace {

using Kind = Step::Kind;

class SimdRowScheduler : RowScheduler {
 public:
  SimdRowScheduler(const FusedKernel& kernel, const backend::Traits& traits)
      : RowScheduler(kernel, traits) {}

  Schedule choose() {
    constexpr std::int64_t group_bytes = 64 << 10;
    constexpr std::int64_t second_level_bytes = 512 << 10;
    const int lanes = traits_.subgroup_size;
    structure_.group_size = lanes;
    structure_.team_size = kernel_.rank() == 1 ? 1 : lanes;
    if (rows_ >= min_rows_to_specialise && kernel_.rank() > 1) choose_simd_rows();
    if (traits_.has_fast_local_memory) {
      hold_rows(std::min(second_level_bytes, traits_.local_memory_bytes / 2));
    }
    const std::int64_t teams = lanes / structure_.team_size;
    std::int64_t chunk = ceil_div(group_bytes, row_bytes());
    if (has(Kind::Accumulate)) {
      const std::int64_t for_cores = ceil_div(rows_, 2 * traits_.compute_units);
      chunk = std::max(chunk, std::min(rows_to_dwarf_totals(256), for_cores));
      chunk = std::min(chunk, 2 * max_serial_steps * teams);
    }
    return finish(round_up(chunk, teams * structure_.unroll));
  }

 private:
  /// More rows share the loads of side operands and totals, and fill the lanes between passes.
  void choose_simd_rows() {
    constexpr int max_resident_runs = 4;
    const int lanes = traits_.subgroup_size;
    // A value of 8 bytes fills two registers, which tells once several operands are shared.
    const int words = demands_[1].element_bytes > 4 && demands_[1].kept > 4 ? 2 : 1;
    // Half of the registers, of which AVX2 has 16 and AVX-512 has 32.
    const int running_folds = std::max(8, lanes / words);
    int most = std::min(lanes, max_rows_at_once / words);
    for (int d = 1; d < kernel_.rank(); ++d) {
      const std::int64_t runs = ceil_div(extent(d), lanes);
      if (runs <= max_resident_runs && runs * demands_[d].instructions <= code_budget / 4) {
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
};

}  // namespace

Schedule choose_simd_row_schedule(const FusedKernel& kernel, const backend::Traits& traits) {
  return SimdRowScheduler(kernel, traits).choose();
}

}  // namespace lanefuse::templates
