#include <algorithm>

#include "support/integers.hpp"
#include "templates/histogram/strategy_groups.hpp"

namespace lanefuse::templates::histogram {

std::vector<DType> record_types(const Histogram& histogram) {
  std::vector<DType> types = {uint16};
  if (!histogram.binning.counts)
    std::ranges::copy(histogram.reducer->types, std::back_inserter(types));
  return types;
}

int bytes_of_record(const Histogram& histogram) {
  int bytes = 0;
  for (const DType type : record_types(histogram)) bytes += itemsize(type);
  return bytes;
}

std::optional<Choice> partitioned(const Workload& work, const backend::Traits& traits) {
  if (work.histograms.size() > 1) return std::nullopt;
  const Histogram& histogram = work.histograms.front();
  Choice choice{.strategy = Strategy::Partition, .group_size = large_group(traits)};
  // Beside its records, a tile has a counter and at most one subtotal for each item, and a few
  // more.
  const int record_bytes = bytes_of_record(histogram);
  const std::int64_t for_tile =
      traits.local_memory_bytes - array_padding * (7 + std::ssize(histogram.reducer->types));
  const auto records_each = [&] { return (for_tile / choice.group_size - 8) / record_bytes; };
  while (records_each() < 1 && choice.group_size > traits.subgroup_size) choice.group_size /= 2;
  const std::int64_t each = std::min<std::int64_t>(record_bytes == 2 ? 16 : 8, records_each());

  Allotment own{scratch_format(histogram, histogram.inputs, Sharing::InGroup, traits),
                histogram.bins, 1};
  if (own.format.contends())
    own.hot_rows = hot_rows(work, own, choice.group_size, work.positions, traits);
  const std::int64_t room =
      traits.local_memory_bytes - overhead_bytes(own, choice.group_size, traits);
  // Within a range, a bin is numbered with 16 bits.
  const std::int64_t fit = std::min<std::int64_t>(1 << 16, room / own.format.bytes_with_lock());
  if (fit < 1) return std::nullopt;

  // Ranges that divide the device evenly leave no compute unit idle.
  const std::int64_t units = traits.compute_units;
  const std::int64_t least = ceil_div(histogram.bins, fit);
  const std::int64_t even = least <= units ? units / (units / least) : least;
  own.window = ceil_div(histogram.bins, even);
  own.capacity = capacity_for(own.window, fit);
  choice.passes = ceil_div(histogram.bins, own.window);

  if (choice.passes >= choice.group_size || each < 1) return std::nullopt;
  choice.tile = choice.group_size * floor_power_of_two(each);
  const std::int64_t tiles = ceil_div(work.positions, choice.tile);
  // Each range has a group of its own, and enough must be left over to even out skew.
  const int waves = own.format.contends() && 4 * choice.passes > units ? 2 : 1;
  choice.splits = std::max(choice.passes, std::min(units * waves, choice.passes * tiles));
  choice.allotments = {std::move(own)};
  return choice;
}

}  // namespace lanefuse::templates::histogram
