#pragma once

#include "ir/function.hpp"

namespace lanefuse::ir {

/// Throws CompileError, naming the instruction and the broken rule, unless `function` is legal IR.
void verify(const Function& function);

}  // namespace lanefuse::ir
