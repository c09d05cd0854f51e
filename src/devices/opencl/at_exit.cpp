#include "devices/opencl/at_exit.hpp"

#include <cstdlib>
#include <map>
#include <mutex>

#include <unistd.h>

namespace lanefuse::opencl {

namespace {

struct Queues {
  std::mutex mutex;
  /// A forked child has none of the threads that would do the work.
  std::map<cl_command_queue, pid_t> owners;
};

Queues& queues() {
  static Queues& all = *new Queues;
  return all;
}

void finish_all() {
  const std::scoped_lock lock(queues().mutex);
  for (const auto& [queue, owner] : queues().owners) {
    if (owner == getpid()) Api::get().finish(queue);
  }
}

/// A driver's compiler makes statics as it goes, which `atexit` would come too late for. What
/// belongs to the exiting thread is destroyed before them all.
[[maybe_unused]] const bool watches_main_thread = [] {
  struct Finisher {
    ~Finisher() { finish_all(); }
  };
  thread_local const Finisher finisher;
  return true;
}();

}  // namespace

void finish_at_exit(cl_command_queue queue) {
  const std::scoped_lock lock(queues().mutex);
  queues().owners[queue] = getpid();
  // In case another thread is the one to exit.
  std::atexit(finish_all);
}

void forget_at_exit(cl_command_queue queue) {
  const std::scoped_lock lock(queues().mutex);
  queues().owners.erase(queue);
}

}  // namespace lanefuse::opencl
