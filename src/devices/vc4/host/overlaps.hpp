#pragma once

#include <span>
#include <vector>

#include "backend/device.hpp"

namespace lanefuse::vc4 {

/// As `compile` takes them: for each parameter the first of those that it overlaps, directly or
/// through others. Two that are both only read do not count as overlapping.
std::vector<int> find_overlaps(std::span<const ir::Parameter> parameters,
                               std::span<const backend::Argument> arguments);

}  // namespace lanefuse::vc4
