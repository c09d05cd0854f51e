#pragma once

#include <string>

#include "backend/device.hpp"
#include "devices/opencl/hardware.hpp"
#include "devices/opencl/interface.hpp"

namespace lanefuse::opencl {

/// The whole OpenCL C file for a kernel that has been lowered.
std::string spell_kernel(const ir::Function& kernel, Launching launching, const Hardware& hardware,
                         const backend::CompileOptions& options);

/// What the driver is to build it with.
std::string build_options(const ir::Function& kernel, const Hardware& hardware,
                          const backend::CompileOptions& options);

}  // namespace lanefuse::opencl
