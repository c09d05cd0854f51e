#pragma once

// Long work asks here whether to stop; see ScopedInterruption.

#include <lanefuse/interruption.hpp>

namespace lanefuse {

/// A clock that takes nanoseconds to read, and ticks every few milliseconds.
double coarse_seconds();

/// Whether anything could ask this thread to stop.
bool is_interruptible();
/// Takes a few nanoseconds. Once true, it stays so.
bool interruption_requested();
/// Throws Interrupted if so.
void check_interruption();

}  // namespace lanefuse
