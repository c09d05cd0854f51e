#pragma once

#include "backend/limits.hpp"
#include "lang/expr.hpp"

namespace lanefuse::vc4::compiler {

/// The parts of a load or a store.
struct Access {
  explicit Access(const ir::Instruction& access)
      : pointer(access.operands[0]),
        value(access.op == ir::Op::Load ? access.result() : access.operands[1]),
        type(value.type()),
        bytes(type.scalar().bytes(32)) {
    if (access.operands.size() == (access.op == ir::Op::Load ? 2U : 3U))
      mask = access.operands.back();
  }

  /// Every lane moves, through one pointer.
  [[nodiscard]] bool is_whole_row() const { return !mask.exists() && !pointer.type().is_vector(); }

  lang::Expr pointer;
  lang::Expr value;
  /// It may not exist.
  lang::Expr mask;
  ir::Type type;
  /// Of one element.
  int bytes;
};

inline bool is_volatile(const ir::Instruction& each) {
  return (each.attributes.flags & ir::Volatile) != 0;
}
using backend::is_atomic;
inline bool writes_memory(ir::Op op) {
  return op == ir::Op::Store || (is_atomic(op) && op != ir::Op::AtomicLoad);
}
/// Whether other items may learn from it how far this one has come, or it from them.
inline bool synchronises(const ir::Instruction& each) {
  return is_atomic(each.op) || each.op == ir::Op::Fence || each.op == ir::Op::Barrier ||
         is_volatile(each);
}

/// Between any type and a u32 for each of its lanes, of which only as many low bits count.
lang::Expr to_words(lang::Expr value);
lang::Expr from_words(ir::Type type, lang::Expr words);

}  // namespace lanefuse::vc4::compiler
