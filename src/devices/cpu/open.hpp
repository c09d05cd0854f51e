#pragma once

#include <memory>

#include "backend/kind.hpp"
#include "devices/cpu/target.hpp"

namespace lanefuse::cpu {

backend::Kinds kinds();

/// The host's cores, running code for `target`, which the host must be able to run. Throws
/// DeviceUnavailable.
std::unique_ptr<backend::Device> open_cpu(const Target& target = host_target());

}  // namespace lanefuse::cpu
