#pragma once

// Records the two halves of a load through a TMU.

#include "devices/vc4/compiler/lowering/accesses.hpp"
#include "devices/vc4/compiler/lowering/resources.hpp"
#include "devices/vc4/compiler/ports.hpp"

namespace lanefuse::vc4::compiler {

void request(Port tmu, const Access& load, Resources& resources);
/// Lanes that the mask leaves out get some word of the kernel's constants.
lang::Expr receive(Port tmu, const Access& load);

}  // namespace lanefuse::vc4::compiler
