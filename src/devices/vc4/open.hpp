#pragma once

#include <memory>

#include "backend/device.hpp"
#include "backend/toolchain.hpp"
#include "devices/vc4/machine.hpp"

namespace lanefuse::vc4 {

std::unique_ptr<backend::Device> device_on(std::unique_ptr<Machine> machine);
/// Throws DeviceUnavailable.
std::unique_ptr<backend::Device> open_pi();
std::unique_ptr<backend::Device> open_emulator();

extern const backend::Toolchain toolchain;

}  // namespace lanefuse::vc4
