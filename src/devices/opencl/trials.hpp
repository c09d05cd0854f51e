#pragma once

// The operands on which a built-in is tried, and what it must make of them.

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "devices/opencl/compiler.hpp"

namespace lanefuse::opencl {

struct Trial {
  std::array<ir::Bits, 3> operands = {};
  ir::Bits result = 0;
};

inline constexpr int trials_per_builtin = 2048;

/// Every pair of some special values, then numbers of all sizes.
void add_trials(Builtin builtin, const backend::Traits& traits, std::vector<Trial>& trials);

/// Describes the first result that is outside OpenCL's limits, or the IR's where those are tighter.
std::optional<std::string> judge(Builtin builtin, const backend::Traits& traits,
                                 std::span<const Trial> trials);

}  // namespace lanefuse::opencl
