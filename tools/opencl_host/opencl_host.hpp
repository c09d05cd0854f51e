#pragma once

// Just enough of the OpenCL host API to run kernels on another implementation, for comparison.
// Failures are std::runtime_error.

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

// What the handles of <CL/cl.h> point at.
struct _cl_command_queue;
struct _cl_context;
struct _cl_device_id;
struct _cl_kernel;
struct _cl_mem;
struct _cl_program;

namespace opencl_host {

using Buffer = std::shared_ptr<_cl_mem>;
using Kernel = std::shared_ptr<_cl_kernel>;
using Program = std::shared_ptr<_cl_program>;

/// So many bytes of local memory; or, for a global pointer, null.
struct Unfilled {
  std::size_t bytes = 0;
};
using Argument = std::variant<Buffer, std::vector<std::byte>, Unfilled>;

/// `local` and `offset` may be empty.
struct Range {
  std::vector<std::size_t> global;
  std::vector<std::size_t> local;
  std::vector<std::size_t> offset;
};

/// Holds the compiler's log.
struct BuildError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// PoCL's first device, with an in-order queue.
class Pocl {
 public:
  Pocl();

  [[nodiscard]] std::string version() const;
  [[nodiscard]] std::string extensions() const;

  [[nodiscard]] Program build(const std::string& source, const std::string& options) const;
  [[nodiscard]] static Kernel kernel(const Program& program, const std::string& name);

  [[nodiscard]] Buffer buffer(std::span<const std::byte> contents) const;
  void write(const Buffer& to, std::span<const std::byte> from) const;
  void read(std::span<std::byte> to, const Buffer& from) const;

  /// Returns when the kernel has run.
  void run(const Kernel& kernel, const Range& range, std::span<const Argument> arguments) const;

 private:
  _cl_device_id* device_;
  std::shared_ptr<_cl_context> context_;
  std::shared_ptr<_cl_command_queue> queue_;
};

}  // namespace opencl_host
