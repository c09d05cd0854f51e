#pragma once

#include "devices/vc4/sim/lanes.hpp"

namespace lanefuse::vc4::sim {

/// `out` is neither operand.
using LaneFunction = void (*)(Lanes& out, const Lanes& a, const Lanes& b);

struct Operation {
  /// Null for `nop` and for reserved codes.
  LaneFunction result = nullptr;
  /// All bits where it sets the carry flag; null if it never does.
  LaneFunction carry = nullptr;
};

Operation operation(AddOp op);
Operation operation(MulOp op);

/// Moves lane i to lane i + `by`, in the whole vector or within each quad.
Lanes rotated(const Lanes& lanes, int by, bool within_quads);

}  // namespace lanefuse::vc4::sim
