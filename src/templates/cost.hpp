#pragma once

// The cost model. Its times are modelled, and only good for comparing one plan with another.

#include <map>

#include "templates/routine.hpp"
#include "templates/row_steps.hpp"

namespace lanefuse::templates {

/// The bytes that a launch moves to and from memory, by slot.
std::map<int, Traffic> traffic(const Instance& launch);

/// What all the items of a team do for one row, idle ones included.
double operations_per_row(const FusedKernel& kernel, const RowSteps& steps,
                          const Structure& structure);

/// How many items it takes to keep a device busy.
double items_to_fill(const backend::Traits& traits);

struct Cost {
  std::int64_t bytes = 0;
  double operations = 0;
  /// A launch takes its overhead, plus the longer of its memory and its arithmetic time.
  double seconds = 0;
};

/// For a launch that moves `cost.bytes` and does `cost.operations`.
double seconds_for(const Cost& cost, const Instance& launch, const backend::Traits& traits);

Cost estimate(const Instance& launch, const backend::Traits& traits);
/// For all the launches that the kernel would take.
Cost estimate(FusedKernel kernel, const backend::Traits& traits);

}  // namespace lanefuse::templates
