#pragma once

#include <memory>

#include "backend/kind.hpp"

namespace lanefuse::opencl {

backend::Kinds kinds();

/// Devices are numbered across all platforms, GPUs first. Throws DeviceUnavailable with the reason.
std::unique_ptr<backend::Device> open_opencl(int index, std::shared_ptr<backend::Memo> memo);

/// For any device of OpenCL 1.1 that has the types and the limits that a kernel needs.
extern const backend::Toolchain toolchain;

}  // namespace lanefuse::opencl
