#include "runtime/memory_pool.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "support/fail.hpp"

namespace lanefuse::runtime {

namespace {

constexpr std::int64_t finest_step = 256;
constexpr std::int64_t coarsest_step = 2 << 20;
/// Larger requests cannot be met, and rounding them could overflow.
constexpr std::int64_t largest_request = std::numeric_limits<std::ptrdiff_t>::max() / 2;

}  // namespace

struct MemoryPool::Lease : Memory {
  Lease(MemoryPool& pool, std::int64_t bytes) : Memory{{pool.take(bytes), 0, bytes}}, pool(pool) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { pool.give_back(range); }

  MemoryPool& pool;
};

MemoryPool::MemoryPool(std::string device_name, backend::Device& device)
    : device_name_(std::move(device_name)),
      device_(device),
      capacity_(device.traits().memory_bytes / 4) {}

MemoryPool::~MemoryPool() { release_unused(); }

std::int64_t MemoryPool::block_size(std::int64_t bytes) {
  const auto eighth = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(bytes) / 8);
  const std::int64_t step = std::clamp(eighth, finest_step, coarsest_step);
  return (std::max<std::int64_t>(bytes, 1) + step - 1) & -step;
}

std::int64_t MemoryPool::fitting_size(std::int64_t bytes) const {
  const std::int64_t largest = device_.traits().max_buffer_bytes;
  return largest != 0 ? std::min(block_size(bytes), largest) : block_size(bytes);
}

MemoryRef MemoryPool::allocate(std::int64_t bytes) {
  ensure(bytes >= 0, "an allocation of a negative size");
  return std::make_shared<Lease>(*this, bytes);
}

void* MemoryPool::take(std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (limit_ != 0 && bytes > limit_ - in_use_) {
    fail<OutOfMemory>(
        "cannot allocate {} bytes on {}: {} are in use and the limit is {}; free some arrays or "
        "buffers, or raise the limit with lf::set_memory_limit",
        bytes, device_name_, in_use_, limit_);
  }
  if (const std::int64_t largest = device_.traits().max_buffer_bytes;
      largest != 0 && bytes > largest) {
    fail<OutOfMemory>(
        "cannot allocate {} bytes on {}: its largest buffer has {}; work in smaller pieces", bytes,
        device_name_, largest);
  }
  void* allocation = bytes <= largest_request ? allocate_block(fitting_size(bytes)) : nullptr;
  if (allocation == nullptr) {
    fail<OutOfMemory>(
        "cannot allocate {} bytes on {}: it has {}, of which Lanefuse is using {}; free some "
        "arrays or buffers, or work in smaller pieces",
        bytes, device_name_, device_.traits().memory_bytes, in_use_);
  }
  in_use_ += bytes;
  peak_ = std::max(peak_, in_use_);
  return allocation;
}

void* MemoryPool::allocate_block(std::int64_t size) {
  const auto blocks = free_.find(size);
  if (blocks != free_.end() && !blocks->second.empty()) {
    void* allocation = blocks->second.back().allocation;
    device_.recycle({allocation, 0, size});
    blocks->second.pop_back();
    pooled_ -= size;
    return allocation;
  }
  // A host that overcommits would grant the block and fail later, so make room beforehand.
  const std::int64_t budget = 3 * capacity_;
  shrink_to(std::max<std::int64_t>(0, budget - in_use_ - size));
  if (void* allocation = device_.allocate(size)) return allocation;
  shrink_to(0);
  return device_.allocate(size);
}

void MemoryPool::give_back(backend::Range range) noexcept {
  const std::int64_t size = fitting_size(range.bytes);
  const std::scoped_lock lock(mutex_);
  in_use_ -= range.bytes;
  if (size > capacity_) return device_.release(range.allocation, size);
  try {
    free_[size].push_back({range.allocation, clock_++});
  } catch (const std::bad_alloc&) {
    return device_.release(range.allocation, size);
  }
  device_.retire({range.allocation, 0, size});
  pooled_ += size;
  shrink_to(capacity_);
}

void MemoryPool::shrink_to(std::int64_t bytes) noexcept {
  while (pooled_ > bytes) {
    std::erase_if(free_, [](const auto& entry) { return entry.second.empty(); });
    const auto age = [](const auto& entry) { return entry.second.front().freed_at; };
    auto& [size, blocks] = *std::ranges::min_element(free_, {}, age);
    device_.release(blocks.front().allocation, size);
    blocks.pop_front();
    pooled_ -= size;
  }
}

void MemoryPool::release_unused() noexcept {
  const std::scoped_lock lock(mutex_);
  shrink_to(0);
}

void MemoryPool::set_limit(std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  limit_ = bytes;
}

void MemoryPool::reset_peak() {
  const std::scoped_lock lock(mutex_);
  peak_ = in_use_;
}

void MemoryPool::report(Stats& stats) const {
  const std::scoped_lock lock(mutex_);
  stats.bytes_in_use = in_use_;
  stats.peak_bytes = peak_;
  stats.pooled_bytes = pooled_;
}

}  // namespace lanefuse::runtime
