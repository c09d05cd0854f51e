#pragma once

#include <array>
#include <cstdint>

#include "backend/device.hpp"
#include "devices/check/frames.hpp"
#include "devices/check/ordering.hpp"

namespace lanefuse::check {

using Coordinates = std::array<std::int64_t, 3>;

/// What the items of the running group share.
struct Group {
  const Program& program;
  const backend::Grid& grid;
  Memory& memory;
  Ordering& ordering;
  /// The items that a whole group runs as, and the groups of the launch.
  Coordinates shape = {};
  Coordinates count = {};
  int subgroup_size = 1;
  Coordinates id = {};
};

/// A work-item that can stop and be resumed.
struct Item {
  enum class State : std::uint8_t {
    Absent,  // a partial group lacks it
    Ready,
    AtBarrier,
    AtSubgroupOperation,
    Faulted,
    Finished,
  };

  State state = State::Absent;
  /// The step to run next, or the one at which the item waits or has finished.
  const Step* step = nullptr;
  Cell* cells = nullptr;
  const Frame* frame = nullptr;
  Coordinates local_id = {};
  int index_in_group = 0;
  /// The earliest of the loops that it has repeated since this was last reset.
  std::uint32_t repeated = Loop::none;
};

/// Runs `item` until it finishes, must wait for others, or has looped for a while, and gives the
/// number of steps that took. Throws Fault.
std::int64_t resume(const Group& group, Item& item);

}  // namespace lanefuse::check
