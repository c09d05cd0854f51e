#pragma once

#include "passes/pipeline.hpp"

namespace lanefuse::cpu {

/// From a kernel as it was written to one that LLVM has only to lower, for vectors of `lanes`.
passes::Pipeline pipeline(int lanes);

}  // namespace lanefuse::cpu
