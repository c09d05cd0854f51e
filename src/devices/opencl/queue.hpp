#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "backend/device.hpp"
#include "devices/opencl/survey.hpp"

namespace lanefuse::opencl {

inline cl_mem buffer_of(backend::Range range) { return static_cast<cl_mem>(range.allocation); }

/// A device's context and its one in-order queue, made on first use. Any thread may call anything.
class Queue {
 public:
  Queue(const Found& found, std::string name);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  /// As in "opencl:0".
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Hardware& hardware() const { return found_.hardware; }
  [[nodiscard]] cl_device_id device() const { return found_.device; }
  /// Both throw DeviceLost after a fault or a fork.
  cl_context context();
  cl_command_queue commands();

  /// Throws unless `status` is success, saying that the device could not do `action`.
  void check(cl_int status, std::string_view action) const;

  /// Null when memory is exhausted.
  Owned<cl_mem> try_allocate(std::int64_t bytes);
  /// Throws OutOfMemory, saying that the device could not do `action`.
  Owned<cl_mem> allocate(std::int64_t bytes, std::string_view action);

  /// As in backend::Device.
  void write(backend::Range to, const void* from);
  void read(void* to, backend::Range from);
  void copy(backend::Range to, backend::Range from);
  void zero(backend::Range range);
  void finish();

  /// A launch takes several calls, and shares `block` with the others.
  [[nodiscard]] std::unique_lock<std::mutex> begin_launch() { return std::unique_lock(launching_); }
  /// A buffer that will hold `bytes` by the time that the next kernel runs.
  cl_mem block(std::string_view bytes);

 private:
  void open();
  void lose_unless_success(cl_int status);

  const Found& found_;
  std::string name_;
  std::once_flag opened_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> commands_;
  std::atomic<cl_int> fault_ = CL_SUCCESS;

  /// Copies of what was written without waiting, kept until the queue has finished.
  std::mutex staging_;
  std::vector<std::vector<char>> staged_;
  std::int64_t staged_bytes_ = 0;

  std::mutex launching_;
  Owned<cl_mem> block_;
  std::int64_t block_bytes_ = 0;
};

}  // namespace lanefuse::opencl
