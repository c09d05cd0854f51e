#include "devices/cuda/queue.hpp"

#include <mutex>

#include "support/fail.hpp"

namespace lanefuse::cuda {

Queue::Current::Current(const Queue& queue) : driver_(queue.driver) {
  ContextHandle current = nullptr;
  driver_.context_current(&current);
  if (current != queue.context_) pushed_ = driver_.context_push(queue.context_) == Status::Success;
}

Queue::Current::~Current() {
  ContextHandle popped = nullptr;
  if (pushed_) driver_.context_pop(&popped);
}

Queue::Queue(const Driver& driver, int device, std::string name)
    : driver(driver), device_(device), name_(std::move(name)) {
  Status status = driver.primary_context_retain(&context_, device);
  if (status == Status::Success) {
    const Current current(*this);
    // A blocking stream, so that it is ordered with an application's work on the default stream.
    status = driver.stream_create(&own_stream_, 0);
    if (status == Status::Success) status = driver.event_create(&handover_, event_without_timing);
  }
  if (status != Status::Success) {
    close();
    fail<DeviceUnavailable>("the driver cannot make a context on it: {}", driver.describe(status));
  }
  streams_.push_back(own_stream_);
}

Queue::~Queue() { close(); }

void Queue::close() noexcept {
  if (context_ == nullptr) return;
  {
    const Current current(*this);
    if (handover_ != nullptr) driver.event_destroy(handover_);
    if (own_stream_ != nullptr) driver.stream_destroy(own_stream_);
  }
  driver.primary_context_release(device_);
}

Queue::Use Queue::use() {
  require_alive();
  return Use(*this);
}

void Queue::require_alive() const {
  home_.require(name_);
  const Status fatal = fatal_.load(std::memory_order_relaxed);
  if (fatal == Status::Success) return;
  if (fatal == Status::Deinitialized) {
    fail<DeviceLost>(
        "{} has been shut down, since the process is ending; finish with it before main returns",
        name_);
  }
  fail<DeviceLost>(
      "{} is lost for the rest of this process: {}. To find a kernel's bad access, run the program "
      "with LANEFUSE_DEVICE=check",
      name_, driver.describe(fatal));
}

void Queue::report(Status status, std::string_view action) {
  // An error that has killed the context comes back from every call.
  const Status health = driver.stream_query(own_stream_);
  if (health != Status::Success && health != Status::NotReady) fatal_ = health;
  require_alive();
  if (status == Status::OutOfMemory) {
    fail<OutOfMemory>("{} has too little free memory to {}; free some arrays or buffers", name_,
                      action);
  }
  fail<Error>("{} could not {}: {}", name_, action, driver.describe(status));
}

Status Queue::hand_over(Stream from, Stream to) {
  if (from == to) return Status::Success;
  const Status status = driver.event_record(handover_, from);
  return status == Status::Success ? driver.stream_wait(to, handover_, 0) : status;
}

std::shared_ptr<void> Queue::borrow(Stream lent) {
  require_alive();
  if (address_of(lent) == per_thread_stream) {
    fail<InvalidArgument>(
        "borrow_stream: cudaStreamPerThread is a different stream on each thread; pass one that "
        "the application created");
  }
  std::unique_lock lock(mutex_);
  const Current current(*this);
  ContextHandle owner = nullptr;
  check(driver.stream_context(lent, &owner), "look at the borrowed stream");
  if (owner != context_) {
    fail<InvalidArgument>(
        "borrow_stream: the stream is not of the primary context of {}; create it with the CUDA "
        "runtime on that GPU",
        name_);
  }
  check(hand_over(stream(), lent), "switch to the borrowed stream");
  const auto loan = streams_.insert(streams_.end(), lent);
  lock.unlock();
  return {this, [this, loan](void*) { end_loan(loan); }};
}

void Queue::end_loan(std::list<Stream>::iterator loan) noexcept {
  const std::scoped_lock lock(mutex_);
  const Current current(*this);
  Stream before = stream();
  streams_.erase(loan);
  if (hand_over(before, stream()) != Status::Success) driver.stream_synchronize(before);
}

std::shared_ptr<void> Queue::lend_results(Stream consumer) {
  require_alive();
  const std::scoped_lock lock(mutex_);
  const bool is_ordered_with_ours =
      consumer == stream() || (address_of(consumer) <= legacy_stream && stream() == own_stream_);
  if (is_ordered_with_ours) return nullptr;
  const Current current(*this);
  check(hand_over(stream(), consumer), "make the application's stream wait");
  // By then the consumer's stream may have been destroyed, so all streams are waited for.
  return {this, [this](void*) {
            const Current current(*this);
            driver.context_synchronize();
          }};
}

void Queue::keep_until_done(const std::shared_ptr<const void>& owner) noexcept {
  {
    const Use use(*this);
    Event done = nullptr;
    if (driver.stream_query(use.stream) != Status::NotReady) {
      // Nothing is in flight, or nothing will ever run again.
    } else if (driver.event_create(&done, event_without_timing) != Status::Success) {
      driver.stream_synchronize(use.stream);
    } else {
      driver.event_record(done, use.stream);
      const std::scoped_lock lock(owners_mutex_);
      owners_.emplace_back(done, owner);
    }
  }
  drop_finished_owners();
}

void Queue::drop_finished_owners() noexcept {
  // Destroyed after the lock is let go, since an owner may hold arrays of its own.
  decltype(owners_) finished;
  const std::scoped_lock lock(owners_mutex_);
  if (owners_.empty()) return;
  const Current current(*this);
  while (!owners_.empty() && driver.event_query(owners_.front().first) != Status::NotReady) {
    driver.event_destroy(owners_.front().first);
    finished.splice(finished.end(), owners_, owners_.begin());
  }
}

}  // namespace lanefuse::cuda
