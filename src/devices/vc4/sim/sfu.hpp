#pragma once

#include "devices/vc4/sim/lanes.hpp"

namespace lanefuse::vc4::sim {

/// The estimate that a write of `x` to one of the SFU's addresses gives. No exact model is known,
/// so it has a made-up error of the chip's size: 2^-15 to 1e-4, relative but for log2.
Word sfu_estimate(std::uint8_t function, Word x);

}  // namespace lanefuse::vc4::sim
