#pragma once

#include "ir/function.hpp"

namespace lanefuse::passes {

/// An undefined constant whose text is a phrase that says where it comes from, and not just the
/// name of an unset variable. A device may follow it through compiled code and report its use, so
/// it is not folded, and keeps its own line.
inline bool is_tracked_undefined(const ir::Instruction& instruction) {
  return instruction.op == ir::Op::Const && (instruction.attributes.flags & ir::Undefined) != 0 &&
         instruction.attributes.text.find(' ') != std::string::npos;
}

}  // namespace lanefuse::passes
