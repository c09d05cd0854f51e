#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>

#include <lanefuse/device.hpp>

#include "backend/device.hpp"
#include "runtime/memory.hpp"

namespace lanefuse::runtime {

/// Keeps freed blocks for reuse, up to a quarter of the device's memory, the longest unused going
/// first. A device works in order, so a block may be reused while its last kernel is in flight.
class MemoryPool {
 public:
  MemoryPool(std::string device_name, backend::Device& device);
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool();

  /// Throws OutOfMemory, once giving back the free blocks has not helped.
  MemoryRef allocate(std::int64_t bytes);
  void release_unused() noexcept;

  /// 0 lifts the limit.
  void set_limit(std::int64_t bytes);
  void reset_peak();
  /// Fills in the members about memory.
  void report(Stats& stats) const;

  /// The size of the block that serves a request: at most an eighth, or 2 MB, more.
  static std::int64_t block_size(std::int64_t bytes);

 private:
  struct Lease;
  struct FreeBlock {
    void* allocation;
    std::uint64_t freed_at;
  };

  void* take(std::int64_t bytes);
  void give_back(backend::Range range) noexcept;
  // These need the mutex.
  [[nodiscard]] std::int64_t fitting_size(std::int64_t bytes) const;
  void* allocate_block(std::int64_t size);
  void shrink_to(std::int64_t bytes) noexcept;

  std::string device_name_;
  backend::Device& device_;
  std::int64_t capacity_;

  mutable std::mutex mutex_;
  /// By block size, oldest first.
  std::unordered_map<std::int64_t, std::deque<FreeBlock>> free_;
  std::uint64_t clock_ = 0;
  std::int64_t pooled_ = 0;
  std::int64_t in_use_ = 0;
  std::int64_t peak_ = 0;
  std::int64_t limit_ = 0;
};

}  // namespace lanefuse::runtime
