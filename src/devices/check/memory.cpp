#include "devices/check/memory.hpp"

#include <algorithm>
#include <cstring>

#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::check {

namespace {

constexpr std::int64_t page = 4096;

}  // namespace

Memory::Memory(int address_bits)
    : pointer_bytes_(address_bits / 8),
      address_mask_(~ir::Bits{0} >> (64 - address_bits)),
      next_narrow_address_(page),
      allocations_(1) {}

/// The host's address where it fits, so that pointers into one buffer compare as they would on
/// hardware; otherwise a made-up one with the same alignment.
ir::Bits Memory::address_for(const Allocation& allocation) {
  const auto host = reinterpret_cast<std::uintptr_t>(allocation.data);
  if (pointer_bytes_ >= static_cast<int>(sizeof host)) return host;
  const ir::Bits address = next_narrow_address_ + host % page;
  next_narrow_address_ += round_up(allocation.bytes, page) + 2 * page;
  if (next_narrow_address_ > address_mask_) {
    fail<InvalidArgument>("{} does not fit the kernel's {}-bit addresses", allocation.name,
                          8 * pointer_bytes_);
  }
  return address;
}

Pointer Memory::expose(Allocation allocation) {
  allocation.address = address_for(allocation);
  allocations_.push_back(std::move(allocation));
  return {allocations_.back().address, allocations_.size() - 1};
}

Pointer Memory::allocate(std::string name, std::int64_t bytes, std::uint32_t align, bool writable) {
  std::byte* start = owned_.emplace_back(bytes + 2 * align, poison).data();
  start += (align - reinterpret_cast<std::uintptr_t>(start)) % (2 * align);
  return expose({std::move(name), start, bytes, writable});
}

void Memory::refill_with_poison(Pointer pointer) {
  std::fill_n(of(pointer).data, of(pointer).bytes, poison);
}

void Memory::write_pointer(std::byte* to, Pointer pointer) {
  std::memcpy(to, &pointer.address, pointer_bytes_);
  stored_pointers_[to] = pointer;
}

Pointer Memory::read_pointer(const std::byte* from) const {
  ir::Bits address = 0;
  std::memcpy(&address, from, pointer_bytes_);
  const auto stored = stored_pointers_.find(from);
  const bool intact = stored != stored_pointers_.end() && stored->second.address == address;
  return intact ? stored->second : pointer_at(address);
}

Pointer Memory::pointer_at(ir::Bits address) const {
  Pointer found{address};
  for (std::size_t i = 1; i < allocations_.size(); ++i) {
    const ir::Bits offset = address - allocations_[i].address;
    const auto bytes = static_cast<ir::Bits>(allocations_[i].bytes);
    if (offset < bytes && allocations_[i].writable) return {address, i};
    if (offset < bytes || (offset == bytes && found.allocation == 0)) found.allocation = i;
  }
  return found;
}

void Memory::report(Pointer pointer, Access access) const {
  static constexpr std::array<std::string_view, 3> kinds = {"read", "write", "atomic update"};
  const std::string what = fmt::format("{} of {} byte{}", kinds.at(static_cast<int>(access.kind)),
                                       access.bytes, access.bytes == 1 ? "" : "s");
  if (pointer.allocation == 0) {
    throw Fault{fmt::format("{} at address {:#x}, which is in no buffer", what, pointer.address)};
  }
  const Allocation& allocation = of(pointer);
  const std::int64_t offset = offset_of(pointer, access);
  const std::string place = fmt::format("{} at offset {} of {}", what, offset, allocation.name);
  if (offset < 0 || offset > allocation.bytes - access.bytes) {
    throw Fault{fmt::format("out-of-bounds {}, which has {} bytes", place, allocation.bytes)};
  }
  if (pointer.address % access.align != 0) {
    throw Fault{
        fmt::format("misaligned {}, which must be aligned to {} bytes", place, access.align)};
  }
  throw Fault{fmt::format("{}, which is read-only", place)};
}

}  // namespace lanefuse::check
