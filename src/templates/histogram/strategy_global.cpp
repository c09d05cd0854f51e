#include <algorithm>

#include "support/integers.hpp"
#include "templates/histogram/strategy_groups.hpp"

namespace lanefuse::templates::histogram {

namespace {

/// Enough that few items meet at one bin, while all stay in the cache and cost little to merge.
int shared_rows(const Workload& work, const Histogram& histogram, const BinFormat& format,
                std::int64_t groups, const backend::Traits& traits) {
  const std::int64_t items = std::int64_t{traits.compute_units} * traits.resident_items;
  const auto in_use = static_cast<std::int64_t>(
      std::max(1.0, static_cast<double>(histogram.bins) / histogram.binning.race_factor));
  const std::int64_t wanted = format.update() == Update::Hardware ? items / 4 : 4 * items;
  const std::int64_t in_cache = traits.last_level_cache_bytes / 2 / (in_use * format.bytes());
  return floor_power_of_two(std::min(
      {ceil_div(wanted, in_use), in_cache, groups, work.positions / (4 * histogram.bins)}));
}

}  // namespace

std::optional<Choice> in_global_memory(const Workload& work, Site site,
                                       const backend::Traits& traits) {
  const bool is_unique = work.binning().has_unique_keys;
  Choice choice{.strategy = Strategy::Global, .site = site, .section_positions = work.positions};
  // Large groups see a large sample.
  const bool is_long =
      work.positions >= 8 * std::int64_t{large_group(traits)} * traits.compute_units;
  choice.group_size = is_long && !is_unique
                          ? large_group(traits)
                          : std::max(large_group(traits) / 4, traits.subgroup_size);
  const std::int64_t resident = resident_groups(choice.group_size, 0, traits);
  const std::int64_t groups = ceil_div(work.positions, (is_unique ? 16 : 4) * choice.group_size);
  split_sections(choice, is_unique ? groups : std::min(resident, groups), position_step);
  for (const Histogram& histogram : work.histograms) {
    const Sharing sharing = is_unique ? Sharing::None : Sharing::InDevice;
    Allotment own{site == Site::Destination
                      ? destination_format(histogram, sharing, traits)
                      : scratch_format(histogram, histogram.inputs, sharing, traits),
                  histogram.bins, histogram.bins};
    if (own.format.is_locked() && !(traits.has_device_fences && traits.has_forward_progress))
      return std::nullopt;
    if (site == Site::SharedRows)
      own.copies = shared_rows(work, histogram, own.format, choice.splits, traits);
    if (!is_unique) own.hot_rows = hot_rows(work, own, choice.group_size, choice.chunk, traits);
    choice.allotments.push_back(std::move(own));
  }
  return choice;
}

}  // namespace lanefuse::templates::histogram
