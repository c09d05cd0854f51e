#pragma once

// The passes that suit every device, each in the file of its name. All but the first need a
// function without variables.

#include "ir/function.hpp"

namespace lanefuse::passes {

/// Replaces variables by results of constructs and arguments of loops.
void promote_variables(ir::Function& function);

}  // namespace lanefuse::passes
