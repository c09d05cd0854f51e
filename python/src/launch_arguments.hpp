#pragma once

#include <lanefuse/program.hpp>

#include "arguments.hpp"
#include "kernel_buffer.hpp"

namespace lanefuse::python {

/// The arguments of one launch. An array in place of a Buffer is copied to one.
class LaunchArguments {
 public:
  LaunchArguments(const ProgramKernel& kernel, Device device, const nb::args& given);

  [[nodiscard]] const std::vector<KernelArgument>& list() const { return list_; }
  /// Gives the arrays that the kernel may have written to their new contents.
  void write_back() const;

 private:
  struct Copy {
    nb::object source;
    KernelBuffer buffer;
    bool is_written;
  };

  KernelArgument argument(nb::handle object, const KernelParameter& parameter);
  KernelArgument value(nb::handle object, const KernelParameter& parameter) const;
  detail::TypedBuffer buffer(nb::handle object, const KernelParameter& parameter);
  [[noreturn]] void refuse(nb::handle object, const KernelParameter& parameter,
                           const std::string& advice = "") const;

  std::string operation_;
  Device device_;
  std::vector<KernelArgument> list_;
  std::vector<Copy> copies_;
};

}  // namespace lanefuse::python
