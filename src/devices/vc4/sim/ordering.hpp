#pragma once

// The mutex and the semaphores, and which accesses of different QPUs they put in order.

#include "devices/vc4/sim/lanes.hpp"

namespace lanefuse::vc4::sim {

inline constexpr int semaphore_count = 16;

class Ordering {
 public:
  /// For each QPU, the last of its epochs that is known to be over. One ends with each release.
  using Clock = std::array<Word, qpu_count>;

  Ordering() {
    for (int qpu = 0; qpu < qpu_count; ++qpu) clocks_[qpu][qpu] = 1;
  }

  [[nodiscard]] const Clock& clock(int qpu) const { return clocks_[qpu]; }
  /// -1 if none has it.
  [[nodiscard]] int mutex_owner() const { return owner_; }
  [[nodiscard]] int semaphore(int number) const { return semaphores_[number].value; }

  /// Each is false, with nothing done, if the QPU must wait.
  bool try_lock(int qpu);
  bool try_semaphore(int qpu, int number, bool decrements);
  /// Throws Fault unless this QPU has the mutex.
  void unlock(int qpu);

 private:
  struct Semaphore {
    int value = 0;
    Clock released = {};
  };

  void acquire(int qpu, const Clock& released);
  void release(int qpu, Clock& released);

  std::array<Clock, qpu_count> clocks_ = {};
  std::array<Semaphore, semaphore_count> semaphores_;
  int owner_ = -1;
  Clock unlocked_ = {};
};

}  // namespace lanefuse::vc4::sim
