#include "devices/vc4/sim/caches.hpp"

#include <algorithm>

#include "devices/vc4/sim/reach.hpp"

namespace lanefuse::vc4::sim {

Cache::Cache(int bytes) : sets_(bytes / line_bytes / 4) {}

Cache::Entry& Cache::use(Word line) {
  auto& set = sets_[line & (sets_.size() - 1)];
  for (std::size_t way = 1; way < set.size() && set[0].line != line; ++way)
    std::swap(set[0], set[way]);
  return set[0];
}

bool Cache::holds(Word line) const {
  return std::ranges::count(sets_[line & (sets_.size() - 1)], line, &Entry::line) != 0;
}

Time Caches::fetch(Cache& cache, Word line, Time now) {
  // QPUs run ahead of each other here, so a line may have been asked for in this one's future.
  const Time from_l2 = now + timing_.l2_latency;
  const Time from_ram = from_l2 + timing_.ram_latency;
  Cache::Entry& near = cache.use(line);
  if (near.line != line) {
    Cache::Entry& far = l2_.use(line);
    if (far.line != line) far = {line, now + timing_.ram_latency};
    near = {line, std::max(from_l2, far.arrives + timing_.l2_latency)};
  }
  return std::clamp(near.arrives, now, from_ram);
}

Time Caches::look_up(int tmu, std::span<const Word> lines, Time now) {
  Tmu& unit = tmus_[tmu];
  Time clock = std::max(now, unit.free_at);
  Time complete = clock;
  for (const Word line : lines) {
    Cache::Entry& near = unit.cache.use(line);
    if (near.line != line) {
      Cache::Entry& far = l2_.use(line);
      if (far.line != line) {
        const Time asked = std::max(clock, ram_free_at_);
        ram_free_at_ = asked + timing_.ram_line;
        far = {line, asked + timing_.ram_latency};
      }
      near = {line, std::max(clock, far.arrives) + timing_.l2_latency};
      clock += timing_.tmu_miss;
    }
    complete = std::max(complete, near.arrives);
  }
  unit.free_at = clock + timing_.tmu_request;
  return complete + timing_.tmu_latency;
}

}  // namespace lanefuse::vc4::sim
