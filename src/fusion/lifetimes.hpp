#pragma once

#include "fusion/plan.hpp"

namespace lanefuse::fusion {

/// Lets outputs take over the memory of inputs that they are the last to read, and empties kernels
/// that thereby become copies onto themselves. `expendable` slots are needed by nothing after the
/// plan. There is one kernel for each task.
void reuse_memory(Plan& plan, std::vector<templates::FusedKernel>& kernels,
                  const std::vector<bool>& expendable);

/// Allocates each slot before its first use and releases it after its last, outputs excepted.
void assign_lifetimes(Plan& plan, int first_own_slot);

}  // namespace lanefuse::fusion
