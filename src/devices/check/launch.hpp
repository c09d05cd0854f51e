#pragma once

#include <span>

#include "backend/device.hpp"
#include "devices/check/heap.hpp"
#include "devices/check/program.hpp"

namespace lanefuse::check {

/// Runs the groups one after another. Throws KernelFault at the first fault.
void run(const Program& program, const backend::Traits& traits, Heap& heap,
         const backend::Grid& grid, std::span<const backend::Argument> arguments);

}  // namespace lanefuse::check
