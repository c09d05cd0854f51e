#pragma once

#include <array>
#include <cstdint>

#include "backend/device.hpp"
#include "devices/check/memory.hpp"
#include "devices/check/program.hpp"

namespace lanefuse::check {

using Coordinates = std::array<std::int64_t, 3>;

/// What the items of the running group share.
struct Group {
  const Program& program;
  const backend::Grid& grid;
  Memory& memory;
  int subgroup_size = 1;
  Coordinates id = {};
};

/// A work-item that can stop and be resumed.
struct Item {
  enum class State : std::uint8_t { Ready, AtBarrier, AtSubgroupOperation, Returned };

  State state = State::Returned;
  /// The step to run next, or the one at which the item waits or has faulted.
  const Step* step = nullptr;
  ir::Bits* slots = nullptr;
  Coordinates local_id = {};
  int index_in_group = 0;
};

std::int64_t global_id(const Group& group, const Item& item, int dimension);

/// Runs `item` until it returns, must wait for others, or has looped for a while. Throws Fault.
void resume(const Group& group, Item& item);

}  // namespace lanefuse::check
