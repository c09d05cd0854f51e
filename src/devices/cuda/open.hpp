#pragma once

#include <memory>

#include "backend/device.hpp"

namespace lanefuse::cuda {

/// The GPU that the driver numbers `index`. Throws DeviceUnavailable with the reason.
std::unique_ptr<backend::Device> open_cuda(int index);

}  // namespace lanefuse::cuda
