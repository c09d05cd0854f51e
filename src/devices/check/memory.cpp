#include "devices/check/memory.hpp"

#include <algorithm>

#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::check {

namespace {

constexpr std::int64_t page = 4096;

}  // namespace

Memory::Memory(Heap& heap, int address_bits)
    : heap_(heap),
      pointer_bytes_(address_bits / 8),
      address_mask_(~ir::Bits{0} >> (64 - address_bits)),
      next_narrow_address_(page),
      allocations_(1) {}

const Description* Memory::describe(std::string name, ir::Location declared) {
  return &descriptions_.emplace_back(Description{std::move(name), declared});
}

/// It gets the host's address where that fits, so that pointers into one buffer compare as they
/// would on hardware; otherwise a made-up one with the same alignment.
AllocationId Memory::add(Allocation allocation) {
  allocation.address = reinterpret_cast<std::uintptr_t>(allocation.data);
  if (!has_host_addresses()) {
    allocation.address = next_narrow_address_ + allocation.address % page;
    next_narrow_address_ += round_up(allocation.bytes, page) + 2 * page;
    if (next_narrow_address_ > address_mask_) {
      fail<InvalidArgument>("{} does not fit the kernel's {}-bit addresses",
                            allocation.description->name, 8 * pointer_bytes_);
    }
  }
  allocations_.push_back(allocation);
  return allocations_.size() - 1;
}

AllocationId Memory::expose(const Description* description, backend::Range range, bool writable) {
  Heap::Block* block = heap_.find(range);
  return add({.data = range.address(),
              .bytes = range.bytes,
              .is_alive = block == nullptr || !block->is_retired,
              .writable = writable,
              .unset = block != nullptr ? &block->unset : nullptr,
              .description = description});
}

AllocationId Memory::allocate(const Description* description, ir::Space space, std::int64_t bytes,
                              std::uint32_t align, int owner) {
  std::byte* start = owned_.emplace_back(bytes + 2 * align).data();
  start += (align - reinterpret_cast<std::uintptr_t>(start)) % (2 * align);
  const bool is_constant = space == ir::Space::Constant;
  const bool is_local = space == ir::Space::Local;
  return add({.data = start,
              .bytes = bytes,
              .is_alive = is_constant,
              .writable = !is_constant,
              .space = space,
              .owner = owner,
              .unset = is_constant ? nullptr : &unset_.emplace_back(start, bytes),
              .history = is_local ? &histories_.emplace_back(start, bytes, true) : nullptr,
              .description = description});
}

void Memory::watch_buffers() {
  std::vector<Allocation*> buffers;
  for (Allocation& allocation : allocations_) {
    const bool is_buffer = allocation.space == ir::Space::Global && allocation.bytes > 0;
    if (is_buffer) buffers.push_back(&allocation);
  }
  std::ranges::sort(buffers, {}, &Allocation::data);
  for (auto first = buffers.begin(); first != buffers.end();) {
    const std::byte* start = (*first)->data;
    const std::byte* end = start + (*first)->bytes;
    auto after = first;
    for (; after != buffers.end() && (*after)->data < end; ++after) {
      end = std::max<const std::byte*>(end, (*after)->data + (*after)->bytes);
    }
    const bool written = std::ranges::any_of(first, after, &Allocation::writable);
    History* history = written ? &histories_.emplace_back(start, end - start, false) : nullptr;
    for (; first != after; ++first) (*first)->history = history;
  }
}

void Memory::begin_life(AllocationId id) {
  Allocation& allocation = allocations_[id];
  allocation.generation = (allocation.generation + 1) % Shadow::detail_limit;
  allocation.is_alive = true;
  std::fill_n(allocation.data, allocation.bytes, std::byte{poison});
  allocation.unset->fill(allocation.data, allocation.bytes, true);
}

void Memory::end_life(AllocationId id) { allocations_[id].is_alive = false; }

Cell Memory::as_pointer(Cell integer) const {
  if (integer.shadow.is_unset() || integer.shadow.allocation() != 0) return integer;
  if (integer.bits == 0) return {};
  AllocationId found = 0;
  for (AllocationId id = 1; id < allocations_.size(); ++id) {
    const ir::Bits offset = integer.bits - allocations_[id].address;
    const auto bytes = static_cast<ir::Bits>(allocations_[id].bytes);
    if (offset < bytes || (offset == bytes && found == 0)) found = id;
    if (offset < bytes && allocations_[id].writable) break;
  }
  return {integer.bits, pointer_to(found).shadow};
}

bool Memory::is_freed(ir::Bits address) const {
  if (!has_host_addresses()) return false;
  const Heap::Block* block = heap_.find({reinterpret_cast<void*>(address), 0, 1});
  return block != nullptr && block->is_retired;
}

void Memory::note_stored(Allocation& allocation, const std::byte* place, int bytes,
                         const Cell& value) {
  if (bytes == pointer_bytes_ && !value.shadow.is_plain() && !value.shadow.is_unset()) {
    allocation.holds_addresses = true;
    stored_addresses_[place] = value;
  } else if (allocation.holds_addresses) {
    stored_addresses_.erase(place);
  }
}

Shadow Memory::stored_shadow(const std::byte* place, ir::Bits bits) const {
  const auto stored = stored_addresses_.find(place);
  const bool intact = stored != stored_addresses_.end() && stored->second.bits == bits;
  return intact ? stored->second.shadow : Shadow();
}

}  // namespace lanefuse::check
