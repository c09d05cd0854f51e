#include "devices/vc4/sim/read_port.hpp"

#include "devices/vc4/sim/fault.hpp"

namespace lanefuse::vc4::sim {

inline Word ReadPort::read_word(Word address, int lane, int unit) {
  address &= -word_bytes;
  if (area_ == nullptr || !area_->overlaps_word(address))
    area_ = &chip_.reach.area_of_word(address, lane);
  Line& line = area_->line(address);
  if (line.stale != 0 || dma_.in_flight(DmaPort::store) != nullptr)
    check_freshness(address, lane, unit);
  line.was_read = true;
  Word word = 0;
  std::memcpy(&word, area_->at(address), word_bytes);
  return word;
}

void ReadPort::check_freshness(Word address, int lane, int unit) const {
  Line& line = area_->line(address);
  if (chip_.options.trusts_eviction && !chip_.caches.holds(unit, address / line_bytes))
    line.stale = 0;
  const bool is_stale = (line.stale >> address % line_bytes / word_bytes & 1) != 0;
  const Transfer* store = dma_.in_flight(DmaPort::store);
  if (!is_stale && (store == nullptr || !store->touches(address, word_bytes))) return;
  fault("stale {} at offset {} of {}: {}",
        lane < 0 ? "uniform read" : fmt::format("TMU read in lane {}", lane),
        as_signed(address - area_->address), *area_->name,
        is_stale ? "a DMA store has changed it since its line was cached"
                 : "this QPU's DMA store to it is still in flight");
}

bool ReadPort::try_read_close(Lanes& words, const Lanes& addresses) {
  const Word first = addresses[0] & -word_bytes;
  const Lanes offsets = each_lane([&](int i) { return (addresses[i] & -word_bytes) - first; });
  const Word last = offsets[lane_count - 1];
  const Word beyond = any_bits(each_lane([&](int i) { return mask_if(offsets[i] > last); }));
  if (last >= line_bytes || beyond != 0) return false;
  if (area_ == nullptr || !area_->overlaps_word(first)) area_ = &chip_.reach.area_of_word(first, 0);
  if (!area_->overlaps_word(first + last)) return false;
  Line& low = area_->line(first);
  Line& high = area_->line(first + last);
  const Transfer* store = dma_.in_flight(DmaPort::store);
  if ((low.stale | high.stale) != 0 ||
      (store != nullptr && store->touches(first, last + word_bytes)))
    return false;
  low.was_read = high.was_read = true;
  const std::byte* data = area_->at(first);
  for (int i = 0; i < lane_count; ++i) std::memcpy(&words[i], data + offsets[i], word_bytes);
  return true;
}

Time ReadPort::read_uniform(Vector& to, Time now) {
  to.bits = splat(read_word(uniforms_, -1, slice_ * tmus_per_slice));
  to.state = Vector::Defined;
  const Word line = uniforms_ / line_bytes;
  uniforms_ += word_bytes;
  if (line == uniforms_line_) return now;
  uniforms_line_ = line;
  return chip_.caches.fetch_uniforms(slice_, line, now);
}

void ReadPort::request(int tmu, const Vector& addresses, Time now) {
  Queue& queue = queues_[tmu];
  if (queue.count == tmu_depth)
    fault("TMU overflow: {} lookups are already waiting in TMU {}", tmu_depth, tmu);
  for (int lane = 0; addresses.state != Vector::Defined && lane < lane_count; ++lane) {
    if (addresses.undefined[lane] < word_bytes) continue;
    throw Fault{
        fmt::format("an undefined value decides the address of a TMU read in lane {}", lane),
        addresses.source};
  }
  const int unit = slice_ * tmus_per_slice + (swaps_tmus_ ? 1 - tmu : tmu);
  Lookup& lookup = queue.lookups[(queue.first + queue.count++) % tmu_depth];
  if (!try_read_close(lookup.words, addresses.bits)) {
    lookup.words = each_lane([&](int lane) { return read_word(addresses.bits[lane], lane, unit); });
  }
  Lanes lines;
  std::size_t line_count = 0;
  for (int lane = 0; lane < lane_count; ++lane) {
    const Word line = addresses.bits[lane] / line_bytes;
    if (line_count == 0 || lines[line_count - 1] != line) lines[line_count++] = line;
  }
  lookup.ready_at = chip_.caches.look_up(unit, std::span(lines).first(line_count), now);
  ++chip_.stats.tmu_loads;
}

Time ReadPort::receive(int tmu, Vector& to, Time now) {
  Queue& queue = queues_[tmu];
  if (queue.count == 0) fault("TMU underflow: no lookup is waiting in TMU {}", tmu);
  const Lookup& lookup = queue.lookups[queue.first];
  queue.first = (queue.first + 1) % tmu_depth;
  --queue.count;
  to.bits = lookup.words;
  to.state = Vector::Defined;
  return std::max(now, lookup.ready_at);
}

}  // namespace lanefuse::vc4::sim
