#pragma once

#include "devices/cpu/target.hpp"
#include "passes/pipeline.hpp"

namespace lanefuse::cpu {

/// From a kernel as it was written to one that LLVM has only to lower.
passes::Pipeline pipeline(const Target& target, bool prescheduled);

}  // namespace lanefuse::cpu
