#include "devices/cpu/host_memory.hpp"

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <new>

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/integers.hpp"

namespace lanefuse::cpu {

namespace {

constexpr std::align_val_t alignment{256};
constexpr std::int64_t huge_page = std::int64_t{2} << 20;
/// Below this, rounding up to huge pages would waste too much.
constexpr std::int64_t least_mapped_bytes = 2 * huge_page;

/// Arrays that start alike within huge pages would compete for the same cache sets all the way.
constexpr std::int64_t stagger_step = 4096 + 256;
constexpr std::int64_t stagger_count = 16;

std::int64_t mapped_length(std::int64_t bytes) {
  return round_up(bytes + stagger_step * stagger_count, sysconf(_SC_PAGESIZE));
}

std::int64_t past_huge_page(const void* address) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(address) % huge_page);
}

/// 0 if the file is missing or does not start with a number.
std::int64_t number_in(const std::string& path) {
  std::int64_t number = 0;
  std::ifstream(path) >> number;
  return number;
}

}  // namespace

HostMemory::HostMemory() : capacity_(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) {
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (const std::int64_t limit = number_in(path); limit > 0)
      capacity_ = std::min(capacity_, limit);
  }
}

void* HostMemory::allocate(std::int64_t bytes) {
  if (bytes > capacity_) return nullptr;
  void* allocation = nullptr;
  if (in_use_.fetch_add(bytes) + bytes <= capacity_) {
    allocation =
        bytes < least_mapped_bytes ? operator new(bytes, alignment, std::nothrow) : map(bytes);
  }
  if (allocation == nullptr) in_use_ -= bytes;
  return allocation;
}

void* HostMemory::map(std::int64_t bytes) {
  const std::int64_t length = mapped_length(bytes);
  void* mapping =
      mmap(nullptr, length + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const std::int64_t skipped = (huge_page - past_huge_page(mapping)) % huge_page;
  std::byte* start = static_cast<std::byte*>(mapping) + skipped;
  if (skipped != 0) munmap(mapping, skipped);
  munmap(start + length, huge_page - skipped);
  madvise(start, length, MADV_HUGEPAGE);
  return start + mappings_++ % stagger_count * stagger_step;
}

void HostMemory::release(void* allocation, std::int64_t bytes) noexcept {
  in_use_ -= bytes;
  if (bytes < least_mapped_bytes) return operator delete(allocation, alignment);
  munmap(static_cast<std::byte*>(allocation) - past_huge_page(allocation), mapped_length(bytes));
}

std::int64_t last_level_cache_bytes() {
  std::int64_t kilobytes = 0;
  for (int cache = 0; cache < 4; ++cache) {
    const std::string path = fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/size", cache);
    kilobytes = std::max(kilobytes, number_in(path));
  }
  return (kilobytes > 0 ? kilobytes : 8192) * 1024;
}

}  // namespace lanefuse::cpu
