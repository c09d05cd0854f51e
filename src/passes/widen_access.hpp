#pragma once

#include "passes/wide_values.hpp"

namespace lanefuse::passes {

/// Records a load or a store for the lanes of `mask`, in the cheapest way that the shape of its
/// address allows. If the address is uniform, some lane must be running.
void widen_access(const ir::Instruction& access, Mask mask, WideValues& values);

}  // namespace lanefuse::passes
