#pragma once

#include <memory>

#include "backend/kind.hpp"

namespace lanefuse::cuda {

backend::Kinds kinds();

/// The GPU that the driver numbers `index`. Throws DeviceUnavailable with the reason.
std::unique_ptr<backend::Device> open_cuda(int index);

/// For an H100.
extern const backend::Toolchain toolchain;

}  // namespace lanefuse::cuda
