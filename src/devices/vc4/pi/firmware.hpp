#pragma once

#include "devices/vc4/machine.hpp"
#include "devices/vc4/pi/system.hpp"

namespace lanefuse::vc4::pi {

/// A Raspberry Pi's QPUs, run by its firmware. Throws DeviceUnavailable with the bare reason.
std::unique_ptr<Machine> open_firmware(std::shared_ptr<System> system);

}  // namespace lanefuse::vc4::pi
