#pragma once

#include "passes/wide_values.hpp"

namespace lanefuse::passes {

/// Whether `instruction`, which is not control flow, may be widened with no lane running: it then
/// has no effect and costs little.
bool is_harmless_when_idle(const ir::Instruction& instruction, const WideValues& values);

/// Records an instruction other than control flow for the lanes of `mask`.
void widen_instruction(const ir::Instruction& instruction, Mask mask, WideValues& values);

}  // namespace lanefuse::passes
