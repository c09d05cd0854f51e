#pragma once

#include "ir/function.hpp"

namespace lanefuse::ir {

/// The rule on types and attributes that `instruction` breaks, or null. What depends on its
/// surroundings, such as visibility and labels, is left to the verifier.
const char* broken_type_rule(const Instruction& instruction, int address_bits);

}  // namespace lanefuse::ir
