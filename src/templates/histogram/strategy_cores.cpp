// Histograms on SIMD cores, which never share a bin. While copies fit the caches each core fills
// its own from part of the input. Beyond that, each owns a range of the bins and passes over all of
// it.

#include <algorithm>

#include "support/integers.hpp"
#include "templates/histogram/strategy.hpp"

namespace lanefuse::templates::histogram {

namespace {

/// Enough to repay handing them to a core.
constexpr std::int64_t least_positions = 16384;
constexpr std::int64_t first_level_bytes = 16 << 10;

}  // namespace

Choice private_on_cores(const Workload& work, const backend::Traits& traits) {
  const std::int64_t cores = traits.compute_units;
  const int lanes = traits.subgroup_size;
  const std::int64_t segment_positions = work.positions / work.segments;
  const std::int64_t segments =
      std::min(work.segments, ceil_div(least_positions, segment_positions));
  Choice choice{.strategy = Strategy::Private,
                .group_size = lanes,
                .section_positions = segments * segment_positions,
                .sections = ceil_div(work.segments, segments)};
  std::int64_t bins = 0;
  std::int64_t bytes = 0;
  for (const Histogram& histogram : work.histograms) {
    const Allotment& own = choice.allotments.emplace_back(
        Allotment{scratch_format(histogram, histogram.inputs, Sharing::None, traits),
                  histogram.bins / work.segments * segments});
    bins += own.section_bins;
    bytes += own.section_bins * own.format.bytes();
  }

  // Small copies are cheap to merge, so there are more of them than cores, which evens out the
  // load.
  const std::int64_t room = traits.local_memory_bytes * 3 / 4 / std::ssize(work.histograms);
  const bool is_local = bytes <= room;
  const std::int64_t for_cores = ceil_div((is_local ? 4 : 1) * cores, choice.sections);
  const std::int64_t repaid = choice.section_positions / std::max(least_positions, 2 * bins);
  const bool fits = is_local || bytes <= 2 * traits.last_level_cache_bytes / cores;
  split_sections(choice, fits ? std::min(for_cores, repaid) : 1, work.line * lanes);

  const bool is_short = choice.section_positions < 4 * least_positions;
  choice.site = choice.splits == 1 && (is_short || !is_local) && may_update_in_place(work)
                    ? Site::Destination
                : is_local ? Site::LocalMemory
                           : Site::OwnRow;
  if (!is_local && !is_short && work.line == 1)
    choice.passes = std::max<std::int64_t>(1, cores / (choice.sections * choice.splits));
  for (std::size_t k = 0; k < choice.allotments.size(); ++k) {
    Allotment& own = choice.allotments[k];
    own.window = ceil_div(own.section_bins, choice.passes);
    if (choice.site == Site::Destination)
      own.format = destination_format(work.histograms[k], Sharing::None, traits);
    if (choice.site != Site::LocalMemory) continue;
    own.capacity = room / own.format.bytes();
    // Updates of one bin wait for one another, unless neighbours have copies of their own.
    const std::int64_t most =
        work.line > 1 ? 1 : std::min<std::int64_t>(lanes, choice.chunk / bins);
    own.copies = floor_power_of_two(std::min(most, std::min(first_level_bytes, room) / bytes));
  }
  return choice;
}

Choice scatter_on_cores(const Workload& work, const backend::Traits& traits) {
  Choice choice{.strategy = Strategy::Private,
                .site = Site::Destination,
                .group_size = traits.subgroup_size,
                .section_positions = work.positions};
  split_sections(choice, work.positions / least_positions, work.line * traits.subgroup_size);
  for (const Histogram& histogram : work.histograms) {
    choice.allotments.push_back(
        {destination_format(histogram, Sharing::None, traits), histogram.bins, histogram.bins});
  }
  return choice;
}

}  // namespace lanefuse::templates::histogram
