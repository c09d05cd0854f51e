#pragma once

// Devices open when they are first asked for, and then stay open.

#include <string_view>
#include <vector>

#include "runtime/context.hpp"

namespace lanefuse::runtime {

/// Throws DeviceUnavailable, with the reason and the names of the devices that are present.
Context& open_device(std::string_view name);
/// `check` only when there is nothing else.
Context& fastest_device();
/// Fastest first.
std::vector<Context*> present_devices();

}  // namespace lanefuse::runtime
