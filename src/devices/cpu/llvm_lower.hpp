#pragma once

#include "devices/cpu/abi.hpp"
#include "devices/cpu/target.hpp"
#include "ir/function.hpp"

namespace llvm {
class Module;
}

namespace lanefuse::cpu {

/// Defines the Entry in `module`, from a `per_group` function without variables.
ScratchNeeds lower(const ir::Function& kernel, const Target& target, bool fast_math,
                   llvm::Module& module);

}  // namespace lanefuse::cpu
