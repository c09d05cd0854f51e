#pragma once

// The orders and distances that the operations of a block must keep.

#include <array>
#include <vector>

#include "devices/vc4/compiler/machine/code.hpp"

namespace lanefuse::vc4::compiler {

struct Dependence {
  int later = 0;
  /// In instructions; at 0 the two may share one.
  int distance = 0;
  /// Any closer than this, the QPU would stall.
  int wanted_distance = 0;
};

/// How many lookups wait in each TMU.
using Lookups = std::array<int, 2>;

/// For each operation, those that depend on it. `waiting` goes from the block's start to its end.
std::vector<std::vector<Dependence>> find_dependences(const Block& block, Lookups& waiting);

}  // namespace lanefuse::vc4::compiler
