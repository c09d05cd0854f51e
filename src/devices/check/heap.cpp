#include "devices/check/heap.hpp"

#include <algorithm>
#include <new>

namespace lanefuse::check {

namespace {

using backend::Range;

constexpr std::align_val_t alignment{256};
constexpr int mask_bytes = 8;

}  // namespace

void UnsetBytes::fill(const std::byte* place, std::int64_t bytes, bool unset) {
  const std::size_t end = place - first_ + bytes;
  for (std::size_t at = place - first_; at < end;) {
    const std::size_t count = std::min<std::size_t>(word_bits - at % word_bits, end - at);
    const Word bits = ~Word{0} >> (word_bits - count) << (at % word_bits);
    Word& word = words_[at / word_bits];
    word = unset ? word | bits : word & ~bits;
    at += count;
  }
}

void* Heap::allocate(std::int64_t bytes) {
  auto* first = static_cast<std::byte*>(operator new(bytes, alignment, std::nothrow));
  if (first == nullptr) return nullptr;
  try {
    blocks_.emplace(first, Block{bytes, UnsetBytes(first, bytes)});
  } catch (const std::bad_alloc&) {
    operator delete(first, alignment);
    return nullptr;
  }
  std::fill_n(first, bytes, std::byte{poison});
  return first;
}

void Heap::release(void* allocation) noexcept {
  blocks_.erase(static_cast<const std::byte*>(allocation));
  operator delete(allocation, alignment);
}

void Heap::retire(Range range) noexcept {
  if (Block* block = find(range)) block->is_retired = true;
}

void Heap::recycle(Range range) {
  std::fill_n(range.address(), range.bytes, std::byte{poison});
  if (Block* block = find(range)) {
    block->is_retired = false;
    block->unset.fill(range.address(), range.bytes, true);
  }
}

void Heap::mark_written(Range range) {
  if (Block* block = find(range)) block->unset.fill(range.address(), range.bytes, false);
}

void Heap::copy(Range to, Range from) {
  std::copy_n(from.address(), to.bytes, to.address());
  const Block* source = find(from);
  Block* target = find(to);
  if (source == nullptr || target == nullptr) return mark_written(to);
  for (std::int64_t at = 0; at < to.bytes; at += mask_bytes) {
    const auto count = static_cast<int>(std::min<std::int64_t>(mask_bytes, to.bytes - at));
    target->unset.set(to.address() + at, count, source->unset.get(from.address() + at, count));
  }
}

Heap::Block* Heap::find(Range range) noexcept {
  const auto after = blocks_.upper_bound(range.address());
  if (after == blocks_.begin()) return nullptr;
  auto& [first, block] = *std::prev(after);
  const std::uint64_t offset =
      reinterpret_cast<std::uintptr_t>(range.address()) - reinterpret_cast<std::uintptr_t>(first);
  return offset + range.bytes <= static_cast<std::uint64_t>(block.bytes) ? &block : nullptr;
}

}  // namespace lanefuse::check
