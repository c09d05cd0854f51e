#include "devices/vc4/sim/heap.hpp"

#include <new>

#include "support/integers.hpp"

namespace lanefuse::vc4::sim {

namespace {

constexpr std::int64_t highest = 0xffff0000;
constexpr std::byte junk{0xcd};

std::int64_t after_gap(std::int64_t address, std::int64_t bytes) {
  return round_up(address + bytes, page_bytes) + page_bytes;
}

}  // namespace

std::optional<std::uint32_t> Heap::room_from(std::uint32_t start, std::uint32_t bytes) const {
  std::int64_t address = start;
  for (auto next = blocks_.lower_bound(start);
       next != blocks_.end() && after_gap(address, bytes) > next->first; ++next) {
    address = after_gap(next->first, std::ssize(next->second));
  }
  if (after_gap(address, bytes) > highest) return std::nullopt;
  return address;
}

std::optional<Block> Heap::allocate(std::uint32_t bytes) {
  if (bytes > capacity - in_use_) return std::nullopt;
  std::optional<std::uint32_t> address = room_from(next_, bytes);
  if (!address) address = room_from(lowest, bytes);
  if (!address) return std::nullopt;
  try {
    std::vector<std::byte>& data = blocks_.try_emplace(*address, bytes, junk).first->second;
    in_use_ += bytes;
    next_ = after_gap(*address, bytes);
    return Block{*address, bytes, data.data()};
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  }
}

void Heap::release(std::uint32_t address) noexcept {
  if (const auto block = blocks_.extract(address)) in_use_ -= block.mapped().size();
}

std::byte* Heap::find(std::uint32_t address, std::uint32_t bytes) {
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return nullptr;
  auto& [first, data] = *std::prev(after);
  return std::uint64_t{address - first} + bytes <= data.size() ? data.data() + (address - first)
                                                               : nullptr;
}

}  // namespace lanefuse::vc4::sim
