#pragma once

// The modes have their hardware numbers, and 0 is none.

#include "devices/vc4/sim/lanes.hpp"

namespace lanefuse::vc4::sim {

void unpack(Vector& out, const Vector& in, int mode, bool to_floats);

/// What a result is, which decides how it is packed.
enum class Packed : std::uint8_t { Integer, Sum, Difference, Float, Colour };

/// Leaves the packed result in every half or byte. `a` and `b` were the operands.
void pack(Vector& result, int mode, Packed kind, const Lanes& a, const Lanes& b);
/// The bits of the destination that a write with this mode changes.
Word packed_bits(int mode);

}  // namespace lanefuse::vc4::sim
