#pragma once

#include <llvm/IR/Function.h>

namespace lanefuse::cpu {

/// LLVM's code generator takes time in the square of a block's length, and of the constants that it
/// hoists from a loop. This bounds both, and leaves a kernel of a usual size as it is.
void bound_compile_time(llvm::Function& kernel);

}  // namespace lanefuse::cpu
