#include "support/fork.hpp"

#include <atomic>

#include <pthread.h>

#include "support/fail.hpp"

namespace lanefuse {

namespace {

/// Changes in the child of each fork. Reading it is cheaper than asking for the process's id.
std::atomic<int> process_generation = 0;

}  // namespace

HomeProcess::HomeProcess() : generation_(process_generation) {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++process_generation; });
}

bool HomeProcess::is_left() const { return generation_ != process_generation; }

void HomeProcess::require(std::string_view device) const {
  if (!is_left()) return;
  fail<DeviceLost>(
      "{} cannot be used in this process, which was forked after its driver had started; fork "
      "before the first use, spawn a fresh process, or use cpu",
      device);
}

}  // namespace lanefuse
