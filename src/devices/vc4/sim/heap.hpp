#pragma once

// The emulated RAM.

#include <map>
#include <vector>

#include "devices/vc4/machine.hpp"

namespace lanefuse::vc4::sim {

class Heap {
 public:
  static constexpr std::uint32_t capacity = 512 << 20;

  /// Nothing when memory is exhausted. Blocks lie apart, so an overrun does not reach the next.
  std::optional<Block> allocate(std::uint32_t bytes);
  void release(std::uint32_t address) noexcept;

  /// Null unless one block holds all these bytes.
  [[nodiscard]] std::byte* find(std::uint32_t address, std::uint32_t bytes);

 private:
  /// The first address from `start` on with room for `bytes`.
  [[nodiscard]] std::optional<std::uint32_t> room_from(std::uint32_t start,
                                                       std::uint32_t bytes) const;

  /// Where a Pi 2 or 3 has its uncached memory. With the top bit set, a signed comparison shows.
  static constexpr std::uint32_t lowest = 0xc0010000;

  std::map<std::uint32_t, std::vector<std::byte>> blocks_;
  std::uint32_t in_use_ = 0;
  /// Freed addresses are reused as late as possible.
  std::uint32_t next_ = lowest;
};

}  // namespace lanefuse::vc4::sim
