#pragma once

#include <atomic>
#include <cstdint>

#include "support/function_ref.hpp"

namespace lanefuse::cpu {

/// Shares out work among the calling thread and workers that start on first use. Any number of
/// threads may call it at once, and the child of a fork starts workers of its own.
class ThreadPool {
 public:
  /// Does tasks `begin` up to `end`, and must not throw. Threads in one run have different `seat`s,
  /// all below both `threads()` and the number of tasks.
  using Work = FunctionRef<void(int seat, std::int64_t begin, std::int64_t end)>;

  /// Counting the caller.
  explicit ThreadPool(int threads) : threads_(threads) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] int threads() const { return threads_; }
  /// Returns when all tasks are done, or throws Interrupted. They are handed out in rising order.
  void run(std::int64_t tasks, Work work);

 private:
  class Crew;

  Crew& crew();

  int threads_;
  std::atomic<Crew*> crew_ = nullptr;
};

}  // namespace lanefuse::cpu
