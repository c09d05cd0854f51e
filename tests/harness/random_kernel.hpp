#pragma once

#include "harness/run_ir.hpp"

namespace lanefuse::test {

/// A kernel with divergent control flow, and a launch of it. It has no races, and given a subgroup
/// size its results are defined to the bit.
Trial random_kernel(std::uint64_t seed, const backend::Traits& traits = {});

}  // namespace lanefuse::test
