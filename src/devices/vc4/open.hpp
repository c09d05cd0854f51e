#pragma once

#include <memory>

#include "backend/kind.hpp"
#include "devices/vc4/machine.hpp"

namespace lanefuse::vc4 {

backend::Kinds kinds();

std::unique_ptr<backend::Device> device_on(std::unique_ptr<Machine> machine);

extern const backend::Toolchain toolchain;

}  // namespace lanefuse::vc4
