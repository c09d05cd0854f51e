#pragma once

// The driver's side of control.hpp.

#include "icd/control.hpp"

namespace lanefuse::test::icd {

/// Those in force, the environment's included.
Quirks quirks();

/// Counts a call against one of the planned failures, and gives its code if it is due, else 0.
int planned_failure(Failure Quirks::* which);

/// Gives the counter's new value.
std::int64_t count(std::int64_t Counters::* which, std::int64_t change = 1);

}  // namespace lanefuse::test::icd
