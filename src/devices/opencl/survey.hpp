#pragma once

#include <vector>

#include "devices/opencl/api.hpp"
#include "devices/opencl/hardware.hpp"
#include "support/fork.hpp"

namespace lanefuse::opencl {

struct Found {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  Hardware hardware;
  /// Where the driver started.
  HomeProcess home = {};
};

/// The devices of all platforms that can build programs, GPUs first. Throws DeviceUnavailable if
/// there is no loader.
const std::vector<Found>& survey();

/// Likewise throws. It does not start PoCL, which takes threads and memory.
bool has_only_pocl();

}  // namespace lanefuse::opencl
