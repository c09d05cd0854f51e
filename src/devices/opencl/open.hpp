#pragma once

#include <memory>
#include <optional>
#include <string>

#include "backend/device.hpp"
#include "backend/toolchain.hpp"

namespace lanefuse::opencl {

/// Where what is learnt about a driver outlives the process. It may forget anything.
class Memo {
 public:
  virtual ~Memo() = default;
  [[nodiscard]] virtual std::optional<std::string> read(std::string_view question) const = 0;
  virtual void write(std::string_view question, std::string_view answer) = 0;
};

/// Devices are numbered across all platforms, GPUs first. Throws DeviceUnavailable with the reason.
std::unique_ptr<backend::Device> open_opencl(int index, std::shared_ptr<Memo> memo);

/// Whether there is such a device and it is a better default than `cpu`: a GPU that has every type.
bool outranks_cpu(int index);

/// For any device of OpenCL 1.1 that has the types and the limits that a kernel needs.
extern const backend::Toolchain toolchain;

}  // namespace lanefuse::opencl
