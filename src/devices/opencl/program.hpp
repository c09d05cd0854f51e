#pragma once

#include <optional>
#include <string>

#include "devices/opencl/queue.hpp"

namespace lanefuse::opencl {

/// The name in OpenCL C of the kernel that users know as `name`.
std::string entry_name(std::string_view name);

/// One kernel, as the driver built it.
class Program {
 public:
  /// Throws CompileError with the driver's whole log, having saved the source in a file.
  static Program build(Queue& queue, std::string_view name, const std::string& source,
                       const std::string& options);
  /// Nothing if the driver refuses it.
  static std::optional<Program> try_build(Queue& queue, std::string_view name,
                                          const std::string& source, const std::string& options);
  /// Throws CompileError if the driver refuses it.
  static Program load(Queue& queue, std::string_view name, std::string_view binary,
                      const std::string& options);

  [[nodiscard]] cl_kernel kernel() const { return kernel_.get(); }
  /// Empty if the driver gives none.
  [[nodiscard]] std::string binary() const;
  [[nodiscard]] int max_group_size() const { return max_group_size_; }

 private:
  struct Failure {
    std::string_view step;
    cl_int status = CL_SUCCESS;
  };

  Failure from_source(Queue& queue, std::string_view name, const std::string& source,
                      const std::string& options);
  Failure finish(Queue& queue, std::string_view name, const std::string& options);

  Owned<cl_program> program_;
  Owned<cl_kernel> kernel_;
  int max_group_size_ = 0;
};

}  // namespace lanefuse::opencl
