#pragma once

// The memory that one job may touch, and what the job has done to it so far.

#include "devices/vc4/sim/heap.hpp"
#include "devices/vc4/sim/lanes.hpp"

namespace lanefuse::vc4::sim {

inline constexpr Word line_bytes = 64;

/// What may be in the caches, which DMA neither uses nor updates.
struct Line {
  /// A bit for each word that has been stored since the line was first read.
  std::uint16_t stale = 0;
  bool was_read = false;
};

/// Regions that overlap, as one.
struct Area {
  Word address = 0;
  Word bytes = 0;
  Region::Use use = Region::Use::Buffer;
  const std::string* name = nullptr;
  std::byte* data = nullptr;
  Line* lines = nullptr;
  /// Both are empty until an undefined value is stored: a mask for each byte, and a source for each
  /// word.
  std::vector<std::byte> undefined;
  std::vector<Source> sources;

  [[nodiscard]] bool holds(Word first, Word count) const {
    return first - address <= bytes && count <= bytes - (first - address);
  }
  /// The TMUs read whole words, so one of its bytes is enough.
  [[nodiscard]] bool overlaps_word(Word aligned) const {
    return aligned + (word_bytes - 1) - address < bytes + (word_bytes - 1);
  }
  [[nodiscard]] std::byte* at(Word place) const { return data + as_signed(place - address); }
  [[nodiscard]] Line& line(Word place) const {
    return lines[place / line_bytes - address / line_bytes];
  }

  void mark_stored(Word first, Word count) const;
};

class Reach {
 public:
  Reach(Heap& heap, std::span<const Region> regions);

  /// Each throws Fault if there is none, and names the access as `what`.
  Area& area_of(Word first, Word count, std::string_view what);
  /// For `lane`'s lookup, or a uniform if that is negative.
  Area& area_of_word(Word aligned, int lane);

 private:
  /// The last that starts at or before `address`, or else the first.
  Area* near(Word address);
  [[noreturn]] void out_of_bounds(Word first, Word count, std::string_view what);

  std::vector<Area> areas_;
  std::vector<Line> lines_;
};

}  // namespace lanefuse::vc4::sim
