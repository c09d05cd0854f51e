#include "qpulib/storage.hpp"

#include <map>
#include <mutex>
#include <new>

#include "support/fail.hpp"

namespace lanefuse::detail::qpu {

namespace {

/// Offsets in bytes stay within an i32, for devices and hosts with 32-bit addresses.
constexpr std::int64_t max_size = std::int64_t{1} << 28;
constexpr int word_bytes = 4;
/// The end of one array is never the start of another, and a store that runs over it harms no
/// other.
constexpr int spare_bytes = 16 * word_bytes;

struct LiveArrays {
  std::mutex mutex;
  std::map<std::uintptr_t, const Storage*> by_address;
};

/// Never destroyed, so that global arrays may outlive `main`.
LiveArrays& live_arrays() {
  static auto* const arrays = new LiveArrays;
  return *arrays;
}

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

}  // namespace

Storage::Storage(std::int64_t size, int element_bytes) : size_(size) {
  if (size < 0 || size >= max_size) {
    fail<InvalidArgument>("SharedArray: the size is {}, and must be from 0 to below 2^28", size);
  }
  bytes_.reset(new (std::nothrow) std::byte[size * element_bytes + spare_bytes]());
  if (!bytes_) fail<OutOfMemory>("SharedArray: the host has no room for {} elements", size);
  if (element_bytes != word_bytes) return;
  const std::scoped_lock lock(live_arrays().mutex);
  live_arrays().by_address[address_of(data())] = this;
}

Storage::~Storage() {
  const std::scoped_lock lock(live_arrays().mutex);
  live_arrays().by_address.erase(address_of(data()));
}

void refuse_index(std::int64_t index, std::int64_t size) {
  fail<IndexError>("SharedArray: index {} is not within its {} elements", index, size);
}

Element find_element(const void* pointer) {
  const std::scoped_lock lock(live_arrays().mutex);
  const auto after = live_arrays().by_address.upper_bound(address_of(pointer));
  if (after == live_arrays().by_address.begin()) return {};
  const auto& [start, array] = *std::prev(after);
  const std::uint64_t offset = address_of(pointer) - start;
  const auto index = static_cast<std::int64_t>(offset / word_bytes);
  if (offset % word_bytes != 0 || index > array->size()) return {};
  return {array, static_cast<std::int32_t>(index)};
}

}  // namespace lanefuse::detail::qpu
