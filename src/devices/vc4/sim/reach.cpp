#include "devices/vc4/sim/reach.hpp"

#include <algorithm>

#include "devices/vc4/sim/fault.hpp"
#include "support/fail.hpp"

namespace lanefuse::vc4::sim {

void Area::mark_stored(Word first, Word count) const {
  for (const Word end = first + count; first != end;) {
    const Word stop = std::min(end, (first | (line_bytes - 1)) + 1);
    const Word low = first % line_bytes / word_bytes;
    const Word high = (stop - 1) % line_bytes / word_bytes;
    if (Line& stored = line(first); stored.was_read) stored.stale |= (2U << high) - (1U << low);
    first = stop;
  }
}

Reach::Reach(Heap& heap, std::span<const Region> regions) {
  std::vector<const Region*> sorted;
  for (const Region& region : regions) {
    if (region.bytes != 0) sorted.push_back(&region);
  }
  // Among equals the first gives its name.
  std::ranges::sort(sorted, {},
                    [](const Region* region) { return std::pair(region->address, region); });
  for (const Region* region : sorted) {
    if (areas_.empty() || region->address - areas_.back().address >= areas_.back().bytes) {
      areas_.push_back({region->address, region->bytes, region->use, &region->name});
      continue;
    }
    Area& area = areas_.back();
    area.bytes = std::max(area.bytes, region->address - area.address + region->bytes);
    area.use = std::max(area.use, region->use);
  }

  // Neighbours that share a line share its record.
  std::vector<std::size_t> first_lines;
  std::size_t count = 0;
  Word last_line = 0;
  for (const Area& area : areas_) {
    if (area.address / line_bytes == last_line) --count;
    first_lines.push_back(count);
    last_line = (area.address + area.bytes - 1) / line_bytes;
    count += last_line - area.address / line_bytes + 1;
  }
  lines_.resize(count);
  for (std::size_t i = 0; i < areas_.size(); ++i) {
    Area& area = areas_[i];
    area.lines = &lines_[first_lines[i]];
    const Word lead = area.address % word_bytes;
    const Word whole_words = (lead + area.bytes + word_bytes - 1) / word_bytes * word_bytes;
    std::byte* words = heap.find(area.address - lead, whole_words);
    ensure(words != nullptr, "a job was given memory that is not allocated");
    area.data = words + lead;
  }
}

Area* Reach::near(Word address) {
  if (areas_.empty()) return nullptr;
  const auto after = std::ranges::upper_bound(areas_, address, {}, &Area::address);
  return &*(after == areas_.begin() ? after : after - 1);
}

Area& Reach::area_of(Word first, Word count, std::string_view what) {
  Area* area = near(first);
  if (area == nullptr || !area->holds(first, count)) out_of_bounds(first, count, what);
  return *area;
}

Area& Reach::area_of_word(Word aligned, int lane) {
  Area* area = near(aligned + (word_bytes - 1));
  if (area != nullptr && area->overlaps_word(aligned)) return *area;
  out_of_bounds(aligned, word_bytes,
                lane < 0 ? "uniform read" : fmt::format("TMU read in lane {}", lane));
}

void Reach::out_of_bounds(Word first, Word count, std::string_view what) {
  const auto distance = [&](const Area& area) {
    return first < area.address ? area.address - first
                                : first - std::min(first, area.address + area.bytes - 1);
  };
  const auto nearest = std::ranges::min_element(areas_, {}, distance);
  if (nearest == areas_.end() || distance(*nearest) > page_bytes) {
    fault("{} of {} bytes at address {:#x}, which is in no buffer of this launch", what, count,
          first);
  }
  fault("out-of-bounds {} of {} bytes at offset {} of {}, which has {} bytes", what, count,
        as_signed(first - nearest->address), *nearest->name, nearest->bytes);
}

}  // namespace lanefuse::vc4::sim
