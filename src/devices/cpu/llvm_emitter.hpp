#pragma once

// What the parts of lowering share. A bool is an i1, but a byte in memory. A float16 is an i16,
// since few processors compute in it.

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "devices/cpu/target.hpp"
#include "ir/function.hpp"
#include "support/function_ref.hpp"

namespace lanefuse::cpu {

using Operands = llvm::ArrayRef<llvm::Value*>;

class Emitter : public llvm::IRBuilder<> {
 public:
  Emitter(llvm::Module& module, const Target& target)
      : IRBuilder(module.getContext()), module_(module), target_(target) {}

  [[nodiscard]] llvm::Module& module() const { return module_; }
  [[nodiscard]] const Target& target() const { return target_; }

  llvm::Type* type(ir::Type type);
  llvm::Value* constant(ir::Type type, ir::Bits bits);
  llvm::BasicBlock* new_block();
  /// Memory in the function's frame.
  llvm::Value* stack_slot(std::uint64_t bytes, std::uint64_t alignment);
  llvm::Value* call(llvm::StringRef name, llvm::Type* result, Operands arguments);

  /// `count` lanes from `first` on, starting over at the vector's end.
  llvm::Value* slice(llvm::Value* vector, int first, int count);
  /// A mask as an integer with a bit for each lane.
  llvm::Value* mask_bits(llvm::Value* mask);
  /// Joins what the two branches give, if anything.
  llvm::Value* branch(llvm::Value* condition, FunctionRef<llvm::Value*()> then,
                      FunctionRef<llvm::Value*()> otherwise);
  /// Emits a loop over the lanes of `mask` that are set, lowest first.
  void for_each_lane(llvm::Value* mask, FunctionRef<void(llvm::Value* lane)> body);

 private:
  llvm::Module& module_;
  const Target& target_;
};

/// An operation whose rule is Number, Integer, Bitwise, Float or Compare, on operands of `type`.
llvm::Value* emit_arithmetic(Emitter& out, ir::Op op, ir::Type type, Operands in);
/// Any pure instruction but a query.
llvm::Value* emit_pure(Emitter& out, const ir::Instruction& instruction, Operands in);
/// A load, a store, an atomic or a fence. Gives its result, if it has one.
llvm::Value* emit_access(Emitter& out, const ir::Instruction& instruction, Operands in);

}  // namespace lanefuse::cpu
