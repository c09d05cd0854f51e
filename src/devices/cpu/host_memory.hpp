#pragma once

#include <atomic>
#include <cstdint>

namespace lanefuse::cpu {

/// Allocates the device's memory, and refuses what the system would grant but could not back.
class HostMemory {
 public:
  HostMemory();

  /// Physical memory, or the control group's limit if that is less.
  [[nodiscard]] std::int64_t capacity() const { return capacity_; }

  /// Aligned to 256 bytes; null when memory is exhausted.
  void* allocate(std::int64_t bytes);
  void release(void* allocation, std::int64_t bytes) noexcept;

 private:
  void* map(std::int64_t bytes);

  std::int64_t capacity_;
  std::atomic<std::int64_t> in_use_ = 0;
  std::atomic<unsigned> mappings_ = 0;
};

/// A guess where the system does not say.
std::int64_t last_level_cache_bytes();

}  // namespace lanefuse::cpu
