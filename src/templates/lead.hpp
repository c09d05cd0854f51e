#pragma once

// A core, or a GPU whose registers are full, cannot wait for memory and compute at once. So a
// kernel that streams much memory asks for it some way ahead of its accesses.

#include "templates/instance.hpp"

namespace lanefuse::templates {

/// How many elements ahead of access `at` of the main stage to prefetch, or 0. `along` is the
/// dimension that its lanes lie along.
std::int64_t lead_of(const Instance& instance, int at, int along, const backend::Traits& traits);

}  // namespace lanefuse::templates
