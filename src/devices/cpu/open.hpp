#pragma once

#include <memory>

#include "backend/device.hpp"
#include "backend/toolchain.hpp"
#include "devices/cpu/target.hpp"

namespace lanefuse::cpu {

/// The host's cores, running code for `target`, which the host must be able to run. Throws
/// DeviceUnavailable.
std::unique_ptr<backend::Device> open_cpu(const Target& target = host_target());

/// For the host.
extern const backend::Toolchain toolchain;

}  // namespace lanefuse::cpu
