#include "templates/histogram/strategy.hpp"

#include <algorithm>
#include <tuple>

#include "support/integers.hpp"
#include "templates/histogram/strategy_groups.hpp"

namespace lanefuse::templates::histogram {

void split_sections(Choice& choice, std::int64_t wanted, std::int64_t step) {
  choice.chunk =
      round_up(ceil_div(choice.section_positions, std::max<std::int64_t>(1, wanted)), step);
  choice.splits = ceil_div(choice.section_positions, choice.chunk);
}

bool may_update_in_place(const Workload& work) {
  return std::ranges::none_of(work.histograms, [](const Histogram& histogram) {
    return !histogram.binning.has_unique_keys && needs_wider_bins(histogram, histogram.inputs);
  });
}

std::vector<Choice> choices(const Workload& work, const backend::Traits& traits) {
  const graph::Binning& binning = work.binning();
  const auto allows = [&](Strategy strategy) {
    const bool is_atomic = strategy != Strategy::Private;
    if (is_atomic && (binning.deterministic || traits.max_atomic_bytes < 4)) return false;
    if (binning.strategy != Strategy::Automatic) return binning.strategy == strategy;
    return !traits.simd_cores || !is_atomic;
  };
  std::vector<Choice> all;
  const auto add = [&](std::optional<Choice> choice) {
    if (!choice) return;
    // Items that run in step may never let the holder of a lock go on.
    const auto locks = [](const Allotment& own) { return own.format.is_locked(); };
    if (binning.strategy == Strategy::Automatic && !traits.has_forward_progress &&
        std::ranges::any_of(choice->allotments, locks)) {
      return;
    }
    choice->seconds = modelled_seconds(work, *choice, traits);
    all.push_back(std::move(*choice));
  };
  if (binning.has_unique_keys) {
    add(traits.simd_cores ? scatter_on_cores(work, traits)
                          : in_global_memory(work, Site::Destination, traits));
    return all;
  }
  if (allows(Strategy::Private)) {
    add(traits.simd_cores ? private_on_cores(work, traits)
                          : in_local_memory(work, Strategy::Private, traits));
  }
  if (allows(Strategy::Local)) add(in_local_memory(work, Strategy::Local, traits));
  if (allows(Strategy::Global)) add(in_global_memory(work, Site::SharedRows, traits));
  if (allows(Strategy::Global) && may_update_in_place(work))
    add(in_global_memory(work, Site::Destination, traits));
  if (allows(Strategy::Partition)) add(partitioned(work, traits));
  std::ranges::sort(all, {}, [](const Choice& each) {
    return std::tuple(each.seconds, each.strategy, each.site);
  });
  return all;
}

}  // namespace lanefuse::templates::histogram
