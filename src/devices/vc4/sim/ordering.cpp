#include "devices/vc4/sim/ordering.hpp"

#include <algorithm>

#include "devices/vc4/sim/fault.hpp"

namespace lanefuse::vc4::sim {

namespace {

constexpr int largest_semaphore = 15;

void join(Ordering::Clock& into, const Ordering::Clock& other) {
  for (int qpu = 0; qpu < qpu_count; ++qpu) into[qpu] = std::max(into[qpu], other[qpu]);
}

}  // namespace

void Ordering::acquire(int qpu, const Clock& released) { join(clocks_[qpu], released); }

void Ordering::release(int qpu, Clock& released) {
  join(released, clocks_[qpu]);
  ++clocks_[qpu][qpu];
}

bool Ordering::try_lock(int qpu) {
  if (owner_ >= 0) return false;
  owner_ = qpu;
  acquire(qpu, unlocked_);
  return true;
}

void Ordering::unlock(int qpu) {
  if (owner_ != qpu) fault("the mutex is released by a QPU that does not hold it");
  owner_ = -1;
  release(qpu, unlocked_);
}

bool Ordering::try_semaphore(int qpu, int number, bool decrements) {
  Semaphore& semaphore = semaphores_[number];
  if (semaphore.value == (decrements ? 0 : largest_semaphore)) return false;
  if (decrements) {
    --semaphore.value;
    acquire(qpu, semaphore.released);
  } else {
    ++semaphore.value;
    release(qpu, semaphore.released);
  }
  return true;
}

}  // namespace lanefuse::vc4::sim
