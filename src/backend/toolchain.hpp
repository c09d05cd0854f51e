#pragma once

#include <string>

#include <lanefuse/system.hpp>

#include "backend/device.hpp"
#include "passes/pipeline.hpp"

namespace lanefuse::backend {

/// A kind of device's compiler, which works where the device is absent.
struct Toolchain {
  int address_bits = 8 * sizeof(void*);
  /// Each is null for a device that runs the IR as it is.
  passes::Pipeline (*pipeline)() = nullptr;
  /// Throws CompileError, or DeviceUnavailable if it needs a compiler that is not installed.
  std::string (*emit)(const ir::Function& kernel, const CompileOptions& options,
                      CodeForm form) = nullptr;
  bool has_float64 = true;
};

}  // namespace lanefuse::backend
