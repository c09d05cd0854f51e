#pragma once

#include <memory>

#include "backend/device.hpp"
#include "backend/toolchain.hpp"
#include "devices/vc4/machine.hpp"

namespace lanefuse::vc4 {

std::unique_ptr<backend::Device> open_vc4(std::unique_ptr<Machine> machine);
std::unique_ptr<backend::Device> open_emulator();

extern const backend::Toolchain toolchain;

}  // namespace lanefuse::vc4
