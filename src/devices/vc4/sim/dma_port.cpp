#include "devices/vc4/sim/dma_port.hpp"

#include <bit>
#include <utility>

#include "devices/vc4/sim/fault.hpp"

namespace lanefuse::vc4::sim {

namespace {

const char* name_of(DmaPort::Direction direction) {
  return direction == DmaPort::load ? "DMA load" : "DMA store";
}

Time duration(const Transfer& transfer, const DmaTiming& timing) {
  return timing.start + transfer.rows * timing.each_row +
         transfer.rows * transfer.row_bytes * timing.each_64_bytes / 64;
}

constexpr std::array<std::byte, vpm_row_bytes> all_defined = {};

}  // namespace

void DmaPort::set_up(Direction direction, Word setup) {
  const bool is_spacing = direction == load ? field(setup, 28, 4) == 9 : field(setup, 30, 2) == 3;
  DmaSetup& words = channels_[direction].setup;
  (is_spacing ? words.spacing : words.basic) = setup;
}

void DmaPort::start(Direction direction, Word address, Time now) {
  if (in_flight(direction) != nullptr) {
    fault("a {} starts before this QPU has waited for its last", name_of(direction));
  }
  Channel& channel = channels_[direction];
  const bool is_load = direction == load;
  channel.transfer = is_load ? load_from(address, channel.setup) : store_to(address, channel.setup);
  claim_vpm(direction);
  for (int row = 0; row < channel.transfer.rows; ++row) is_load ? load_row(row) : store_row(row);

  const Timing& timing = chip_.options.timing;
  Time& free_at = chip_.engine_free_at[direction];
  free_at =
      std::max(free_at, now) + duration(channel.transfer, is_load ? timing.load : timing.store);
  channel.ends_at = free_at;
  ++(is_load ? chip_.stats.dma_loads : chip_.stats.dma_stores);
  if (is_load) return;
  if (chip_.has_interrupted_host) fault("a DMA store starts after the host has been interrupted");
  ++chip_.stores_in_flight;
}

Time DmaPort::wait(Direction direction, Time now) {
  Channel& channel = channels_[direction];
  if (channel.rows != 0 && direction == store) --chip_.stores_in_flight;
  for (; channel.rows != 0; channel.rows &= channel.rows - 1) {
    const int row = std::countr_zero(channel.rows);
    chip_.vpm.set_in_flight(qpu_, direction, row, 0);
    chip_.vpm.record(qpu_, direction, row, std::exchange(channel.columns[row], 0));
  }
  return std::max(now, channel.ends_at);
}

bool DmaPort::is_busy(Direction direction, Time now) {
  if (now < channels_[direction].ends_at) return true;
  wait(direction, now);
  return false;
}

void DmaPort::claim_vpm(Direction direction) {
  Channel& channel = channels_[direction];
  for (int row = 0; row < channel.transfer.rows; ++row) {
    channel.transfer.each_run(row, [&](int offset, int /*done*/, int bytes) {
      const int line = offset / vpm_row_bytes;
      if (line >= vpm_rows)
        fault("a {} reaches row {} of the VPM, which has {}", name_of(direction), line, vpm_rows);
      channel.rows |= std::uint64_t{1} << line;
      channel.columns[line] |= columns_of(offset % vpm_row_bytes, bytes);
    });
  }
  for (std::uint64_t rows = channel.rows; rows != 0; rows &= rows - 1) {
    const int row = std::countr_zero(rows);
    chip_.vpm.check(qpu_, direction, row, channel.columns[row]);
    chip_.vpm.set_in_flight(qpu_, direction, row, channel.columns[row]);
  }
}

Area& DmaPort::area_of_row(Direction direction, int row) {
  const Transfer& transfer = channels_[direction].transfer;
  const Word address = transfer.row_address(row);
  Area& area = chip_.reach.area_of(address, transfer.row_bytes, name_of(direction));
  if ((address & (transfer.element_bytes - 1)) != 0) {
    fault("misaligned {} at offset {} of {}, which must be aligned to {} bytes", name_of(direction),
          address - area.address, *area.name, transfer.element_bytes);
  }
  const Direction opposite = direction == load ? store : load;
  if (const Transfer* other = in_flight(opposite);
      other != nullptr && other->touches(address, transfer.row_bytes)) {
    fault("{} at offset {} of {}, where this QPU's {} is still in flight", name_of(direction),
          address - area.address, *area.name, name_of(opposite));
  }
  return area;
}

void DmaPort::load_row(int row) {
  const Transfer& transfer = channels_[load].transfer;
  const Area& area = area_of_row(load, row);
  const Word first = transfer.row_address(row) - area.address;
  Vpm& vpm = chip_.vpm;
  transfer.each_run(row, [&](int offset, int done, int bytes) {
    copy_run(&vpm.data[offset], area.data + first + done, bytes);
    if (area.undefined.empty()) return copy_run(&vpm.undefined[offset], all_defined.data(), bytes);
    copy_run(&vpm.undefined[offset], &area.undefined[first + done], bytes);
    vpm.sources[offset / vpm_row_bytes] = area.sources[(first + done) / word_bytes];
  });
}

void DmaPort::store_row(int row) {
  const Transfer& transfer = channels_[store].transfer;
  Area& area = area_of_row(store, row);
  const Word address = transfer.row_address(row);
  if (area.use == Region::Use::ReadOnly) {
    fault("DMA store at offset {} of {}, which is read-only", address - area.address, *area.name);
  }
  const Vpm& vpm = chip_.vpm;
  transfer.each_run(row, [&](int offset, int done, int bytes) {
    copy_run(area.at(address + done), &vpm.data[offset], bytes);
    if (!area.undefined.empty() ||
        std::memcmp(&vpm.undefined[offset], all_defined.data(), bytes) != 0) {
      store_undefined(area, address + done, offset, bytes);
    }
  });
  area.mark_stored(address, transfer.row_bytes);
}

void DmaPort::store_undefined(Area& area, Word address, int offset, int bytes) {
  const std::byte* undefined = &chip_.vpm.undefined[offset];
  const Source source = chip_.vpm.sources[offset / vpm_row_bytes];
  const Word first = address - area.address;
  if (area.use != Region::Use::Scratch) {
    const auto skipped =
        std::mismatch(undefined, undefined + bytes, all_defined.begin()).first - undefined;
    throw Fault{
        fmt::format("an undefined value is stored at offset {} of {}", first + skipped, *area.name),
        source};
  }
  area.undefined.resize(area.bytes);
  area.sources.resize(area.bytes / word_bytes + 1, no_source);
  copy_run(&area.undefined[first], undefined, bytes);
  std::fill_n(&area.sources[first / word_bytes],
              (first % word_bytes + bytes + word_bytes - 1) / word_bytes, source);
}

}  // namespace lanefuse::vc4::sim
