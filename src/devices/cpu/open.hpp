#pragma once

#include <memory>

#include "backend/device.hpp"
#include "devices/cpu/target.hpp"

namespace lanefuse::cpu {

/// The host's cores, running code for `target`, which the host must be able to run. Throws
/// DeviceUnavailable.
std::unique_ptr<backend::Device> open_cpu(const Target& target = host_target());

}  // namespace lanefuse::cpu
