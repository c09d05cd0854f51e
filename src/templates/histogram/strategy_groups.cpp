#include "templates/histogram/strategy_groups.hpp"

#include <algorithm>

#include "support/integers.hpp"
#include "templates/histogram/hot_keys.hpp"

namespace lanefuse::templates::histogram {

int large_group(const backend::Traits& traits) {
  return floor_power_of_two(std::min(traits.max_group_size, 4 * traits.preferred_group_size));
}

std::int64_t resident_groups(int group_size, std::int64_t bytes, const backend::Traits& traits) {
  // A group's local memory comes with some of the driver's own.
  const std::int64_t by_memory = traits.local_memory_bytes / (bytes + 1024);
  const std::int64_t by_items = traits.resident_items / group_size / 2;
  return traits.compute_units * std::max<std::int64_t>(1, std::min(by_memory, by_items));
}

int hot_rows(const Workload& work, const Allotment& own, int group_size, std::int64_t inputs,
             const backend::Traits& traits) {
  const std::int64_t share = traits.local_memory_bytes / 14 / std::ssize(work.histograms);
  const std::int64_t rows = share / (traits.subgroup_size * own.format.bytes_with_lock());
  const bool pays = inputs >= 4 * std::int64_t{group_size} && work.line == 1;
  const bool fits = HotKeys::table_bytes(group_size) <= 2 * share && own.window < 1 << 30;
  return pays && fits ? static_cast<int>(std::min<std::int64_t>(rows, HotKeys::max_rows)) : 0;
}

std::int64_t overhead_bytes(const Allotment& own, int group_size, const backend::Traits& traits) {
  const std::int64_t row = traits.subgroup_size * own.format.bytes_with_lock();
  return array_padding * (std::ssize(own.format.fields) + 1) + (own.hot_rows + 1) * row +
         (own.hot_rows > 0 ? HotKeys::table_bytes(group_size) : 0);
}

std::int64_t capacity_for(std::int64_t needed, std::int64_t most) {
  return needed <= most / 16 ? most / 16 : needed <= most / 3 ? most / 3 : most;
}

}  // namespace lanefuse::templates::histogram
