#pragma once

#include <memory>

#include "backend/device.hpp"
#include "backend/toolchain.hpp"

namespace lanefuse::cuda {

/// The GPU that the driver numbers `index`. Throws DeviceUnavailable with the reason.
std::unique_ptr<backend::Device> open_cuda(int index);

/// For an H100.
extern const backend::Toolchain toolchain;

}  // namespace lanefuse::cuda
