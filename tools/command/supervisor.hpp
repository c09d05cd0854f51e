#pragma once

// Kernels are unchecked, and on `cpu` a bad one takes its process with it. So the work is done in a
// child, and the parent is left to explain and to tidy up.

#include <functional>

#include "commands.hpp"

namespace command {

struct Ending {
  Status status = Failure;
  /// What ended the child, or 0 if it ended by itself.
  int signal = 0;
  /// Whether it had said that a kernel was about to run.
  bool had_launched = false;
};

/// Runs `work` in a child process, which prints what it throws. `work` sets its argument before
/// the launch. No device may be open yet. Requests to stop this process go to the child.
Ending supervise(const std::function<void(volatile bool& has_launched)>& work);

}  // namespace command
