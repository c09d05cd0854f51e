#pragma once

// The recent accesses to a run of memory that several items can reach, in which races are found.
//
// Each place remembers two accesses of each kind that no barrier orders. That is enough to find a
// race if there is one, unless releases order those two and not a third. A place is as wide as the
// accesses to its page allow, and a kind of access costs nothing on a page that has not seen it.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "devices/check/ordering.hpp"

namespace lanefuse::check {

enum class Use : std::uint8_t { Read, Write, AtomicRead, AtomicWrite };

class History {
 public:
  /// An earlier access that nothing orders with the new one.
  struct Race {
    Stamp stamp;
    Use use = Use::Read;
  };

  History(const std::byte* first, std::int64_t bytes, bool is_local);

  /// Records an access by the item that `ordering` has switched to. A plain write gives the bytes
  /// that it is about to store in `fresh`, since writes of one value do not race with each other.
  std::optional<Race> record(Use use, const std::byte* place, int bytes, std::uint32_t step,
                             Ordering& ordering, const std::byte* fresh = nullptr);

 private:
  static constexpr int page_bytes = 1024;
  static constexpr int widest_place = 16;
  /// Layers 2k and 2k + 1 hold the two accesses of kind k.
  static constexpr int layer_count = 8;

  struct Page {
    /// The logarithm of the width of a place.
    int shift = 0;
    /// A bit for each layer that exists.
    unsigned present = 0;
    std::array<std::vector<Stamp>, layer_count> layers;

    void narrow_to(int new_shift);
    Stamp& at(int layer, std::size_t place);
  };

  std::uintptr_t base_;
  bool is_local_;
  std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace lanefuse::check
