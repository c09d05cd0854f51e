#pragma once

#include <cstdint>
#include <vector>

#include "devices/check/cell.hpp"
#include "ir/function.hpp"

namespace lanefuse::check {

/// An index into an item's cells. A value takes one slot for each lane.
using Slot = std::uint32_t;

struct SlotPlan {
  /// By value id.
  std::vector<Slot> slot_of;
  /// Every slot, with the constants in place.
  std::vector<Cell> initial;
};

/// Values whose lives do not overlap share slots, which keeps a whole group's in the cache. A `get`
/// has its variable's own slots unless a `set` intervenes.
SlotPlan plan_slots(const ir::Function& kernel);

}  // namespace lanefuse::check
