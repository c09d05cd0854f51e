#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "devices/cuda/driver.hpp"
#include "support/fork.hpp"

namespace lanefuse::cuda {

/// A GPU's primary context, and the one stream on which all of Lanefuse's work for it is ordered.
class Queue {
 public:
  /// Throws DeviceUnavailable.
  Queue(const Driver& driver, int device, std::string name);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  /// Makes the context current on this thread, and puts back the application's afterwards.
  class Current {
   public:
    explicit Current(const Queue& queue);
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current();

   private:
    const Driver& driver_;
    bool pushed_ = false;
  };

  /// While it lives, the context is current and the stream does not change.
  class Use {
   public:
    explicit Use(Queue& queue) : lock_(queue.mutex_), current_(queue), stream(queue.stream()) {}

   private:
    std::shared_lock<std::shared_mutex> lock_;
    Current current_;

   public:
    Stream stream;
  };

  /// Throws DeviceLost if it has been.
  Use use();
  void require_alive() const;
  /// Throws unless the driver's answer to `action` was success.
  void check(Status status, std::string_view action) {
    if (status != Status::Success) report(status, action);
  }

  /// These three are as `borrow_stream`, `hand_over` and `keep_until_done` of a device.
  std::shared_ptr<void> borrow(Stream stream);
  std::shared_ptr<void> lend_results(Stream consumer);
  void keep_until_done(const std::shared_ptr<const void>& owner) noexcept;
  void drop_finished_owners() noexcept;

  const Driver& driver;

 private:
  [[nodiscard]] Stream stream() const { return streams_.back(); }
  [[noreturn]] void report(Status status, std::string_view action);
  Status hand_over(Stream from, Stream to);
  void end_loan(std::list<Stream>::iterator loan) noexcept;
  void close() noexcept;

  int device_;
  std::string name_;
  ContextHandle context_ = nullptr;
  Stream own_stream_ = nullptr;
  Event handover_ = nullptr;

  std::shared_mutex mutex_;
  /// Its own and then the borrowed ones; the newest is in use.
  std::list<Stream> streams_;
  HomeProcess home_;
  std::atomic<Status> fatal_ = Status::Success;

  std::mutex owners_mutex_;
  /// Those of borrowed memory, oldest first, each with the event after its last use.
  std::list<std::pair<Event, std::shared_ptr<const void>>> owners_;
};

}  // namespace lanefuse::cuda
