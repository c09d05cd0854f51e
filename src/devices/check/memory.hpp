#pragma once

// The memory that one launch can reach, and the allocations that its pointers belong to.

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "devices/check/heap.hpp"
#include "devices/check/history.hpp"

namespace lanefuse::check {

/// What it takes to name an allocation in a report.
struct Description {
  /// Such as "buffer 'out'".
  std::string name;
  ir::Location declared;
};

struct Allocation {
  static constexpr int shared = -1;

  ir::Bits address = 0;
  std::byte* data = nullptr;
  std::int64_t bytes = 0;
  /// Changes whenever its life begins again, which leaves earlier pointers to it dangling.
  std::uint32_t generation = 0;
  bool is_alive = true;
  bool writable = true;
  bool holds_addresses = false;
  ir::Space space = ir::Space::Global;
  /// The frame whose private memory it is.
  int owner = shared;
  /// Null if every byte counts as written.
  UnsetBytes* unset = nullptr;
  /// Null if no item can race with another on it.
  History* history = nullptr;
  const Description* description = nullptr;
};

/// Allocations are known by number. Number 0 has no bytes, and is that of every wild pointer.
using AllocationId = std::uint32_t;

class Memory {
 public:
  Memory(Heap& heap, int address_bits);

  const Description* describe(std::string name, ir::Location declared = {});

  /// Lets the kernel reach a buffer.
  AllocationId expose(const Description* description, backend::Range range, bool writable);
  /// Aligned to `align` but no better, so that a false promise shows. Constant memory is filled in
  /// by the caller, and any other is of no use until its life begins.
  AllocationId allocate(const Description* description, ir::Space space, std::int64_t bytes,
                        std::uint32_t align, int owner = Allocation::shared);
  /// Follows the last `expose`. Buffers that overlap share one history, if any of them is writable.
  void watch_buffers();

  /// Makes it unset.
  void begin_life(AllocationId id);
  void end_life(AllocationId id);

  Allocation& operator[](AllocationId id) { return allocations_[id]; }
  const Allocation& operator[](AllocationId id) const { return allocations_[id]; }
  [[nodiscard]] Cell pointer_to(AllocationId id) const {
    return {allocations_[id].address, Shadow::of_address(id, allocations_[id].generation)};
  }
  /// Ties an integer that came from no one pointer to the allocation that holds it or ends at it.
  [[nodiscard]] Cell as_pointer(Cell integer) const;
  /// Whether the address lies in a buffer that has been freed.
  [[nodiscard]] bool is_freed(ir::Bits address) const;

  /// Addresses keep their allocations while they are in memory.
  void note_stored(Allocation& allocation, const std::byte* place, int bytes, const Cell& value);
  [[nodiscard]] Shadow stored_shadow(const std::byte* place, ir::Bits bits) const;

  [[nodiscard]] int pointer_bytes() const { return pointer_bytes_; }
  [[nodiscard]] ir::Bits wrap(ir::Bits address) const { return address & address_mask_; }

 private:
  AllocationId add(Allocation allocation);
  [[nodiscard]] bool has_host_addresses() const { return pointer_bytes_ >= int{sizeof(void*)}; }

  Heap& heap_;
  int pointer_bytes_;
  ir::Bits address_mask_;
  ir::Bits next_narrow_address_;
  std::vector<Allocation> allocations_;
  std::vector<std::vector<std::byte>> owned_;
  std::deque<Description> descriptions_;
  std::deque<UnsetBytes> unset_;
  std::deque<History> histories_;
  std::unordered_map<const std::byte*, Cell> stored_addresses_;
};

}  // namespace lanefuse::check
