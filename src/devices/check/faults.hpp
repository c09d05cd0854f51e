#pragma once

// Puts each kind of fault into words.

#include <string>
#include <vector>

#include "devices/check/item.hpp"

namespace lanefuse::check {

/// What an item did wrong. The launch adds who.
struct Fault {
  enum class Kind : std::uint8_t { Unset, Race, Other };

  struct Remark {
    ir::Location location;
    std::string text;
  };

  Kind kind = Kind::Other;
  Remark error;
  std::vector<Remark> notes;
};

/// An attempt to reach memory.
struct Access {
  const Step& step;
  const Cell& pointer;
  Use use = Use::Read;
  int bytes = 0;
  /// A lane of a vector lies this far past the pointer, which is what must be aligned.
  int displacement = 0;

  [[nodiscard]] std::int64_t offset_in(const Allocation& allocation) const {
    return static_cast<std::int64_t>(pointer.bits + displacement - allocation.address);
  }
};

inline bool is_dangling(const Cell& pointer, const Allocation& allocation, const Frame& frame) {
  return !allocation.is_alive || pointer.shadow.generation() != allocation.generation ||
         (allocation.owner != Allocation::shared && allocation.owner != frame.number);
}

// These throw Fault.

/// The pointer is unset, wild, dangling, out of bounds, misaligned or read-only.
[[noreturn]] void fault_access(const Group& group, const Item& item, const Access& access);
/// `step` moves a pointer by an index that is not below its extent.
[[noreturn]] void fault_index(const Group& group, const Step& step, const Cell& pointer,
                              std::int64_t index);
[[noreturn]] void fault_race(const Group& group, const Access& access, const History::Race& race);
/// `effect` completes "an uninitialised value".
[[noreturn]] void fault_unset(const Group& group, const Step& step, Shadow value,
                              std::string_view effect);
/// The value lies `displacement` bytes into the access.
[[noreturn]] void fault_unset_stored(const Group& group, const Access& access, int displacement,
                                     Shadow value);

/// `other` has finished, waits elsewhere, or waits in another round of `loop`.
Fault divergence(const Group& group, const Item& waiting, const Item& other, const Loop* loop);
Fault endless_loop(const Group& group, const Item& item, std::int64_t limit);

/// The whole report, a line for the error and for each note.
std::string report(const Group& group, const Item& item, const Fault& fault);

}  // namespace lanefuse::check
