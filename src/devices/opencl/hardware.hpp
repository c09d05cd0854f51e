#pragma once

#include <string>

#include "backend/traits.hpp"

namespace lanefuse::opencl {

/// What a driver says about one of its devices. The defaults are a modest GPU of OpenCL 1.1.
struct Hardware {
  enum class Kind : std::uint8_t { Gpu, Accelerator, Processor, Simulator };

  std::string name = "an OpenCL 1.1 device";
  /// The platform and every version that it gives.
  std::string driver;
  Kind kind = Kind::Gpu;
  /// Of the API and of the language: 110 for 1.1.
  int version = 110;
  int language_version = 110;
  int max_parameter_bytes = 1024;
  bool can_round_divide_and_sqrt = false;
  /// PoCL has a cache of its own, and compiles a kernel a second time if asked for its binary.
  bool keeps_binaries = false;
  /// Its driver says of any kernel that it can have 256 items, and fits the code to a required
  /// size.
  bool is_nvidia = false;
  /// NVIDIA's, from sm_80: inline PTX reaches warps, float atomics and fences between groups.
  bool has_ptx = false;
  backend::Traits traits = {.max_group_size = 256,
                            .local_memory_bytes = 32 << 10,
                            .has_float_atomics = false,
                            .has_device_fences = false,
                            .has_forward_progress = false};
};

}  // namespace lanefuse::opencl
