#pragma once

#include "ir/function.hpp"
#include "qpulib/survey.hpp"

namespace lanefuse::detail::qpu {

/// Tells a QPU not to run in this launch.
inline constexpr int stays_stopped = -1;

struct Translation {
  ir::Function kernel;
  /// How many vectors a QPU keeps from one launch to the next.
  int saved_vectors = 0;
};

/// The parameters are those of Memory. No device need run its groups at once, so a QPU does not
/// wait at a semaphore: it saves its variables and stops, to be launched again when it may go on. A
/// kernel that has semaphores so takes three more buffers. For each QPU, they hold the number of
/// the request that it resumes after (0 to start), the one that it stopped at (0 at the end), and
/// its variables.
Translation translate(const Source& source, const Survey& survey);

}  // namespace lanefuse::detail::qpu
