#include "devices/cpu/llvm_long_code.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

namespace lanefuse::cpu {

namespace {

constexpr std::size_t max_hoisted_constants = 256;
constexpr std::size_t longest_block = 4096;
constexpr int piece_length = 512;

/// The number in each lane of an operand that would be loaded from memory, or null.
llvm::Constant* pooled_number(const llvm::Use& operand) {
  auto* number = llvm::dyn_cast<llvm::Constant>(operand.get());
  const auto* user = llvm::cast<llvm::Instruction>(operand.getUser());
  // A known divisor saves the division.
  if (number == nullptr || llvm::isa<llvm::PHINode>(user) || user->isIntDivRem() ||
      !llvm::canReplaceOperandWithVariable(user, operand.getOperandNo()))
    return nullptr;
  if (!number->getType()->isVectorTy()) return llvm::dyn_cast<llvm::ConstantFP>(number);
  number = number->getSplatValue();
  const bool is_number = llvm::isa_and_present<llvm::ConstantFP, llvm::ConstantInt>(number);
  return is_number && !number->getType()->isIntegerTy(1) ? number : nullptr;
}

/// The address of constant memory, as a value that LLVM knows nothing about.
llvm::Value* hidden_address(llvm::Function& kernel, llvm::Constant* contents) {
  auto* memory = new llvm::GlobalVariable(*kernel.getParent(), contents->getType(), true,
                                          llvm::GlobalValue::PrivateLinkage, contents);
  llvm::IRBuilder<> out(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  auto* identity = llvm::FunctionType::get(out.getPtrTy(), {out.getPtrTy()}, false);
  return out.CreateCall(llvm::InlineAsm::get(identity, "", "=r,0", false), {memory});
}

/// Registers cannot hold so many anyway, so the later ones are loaded where they are used.
void tabulate_constants(llvm::Function& kernel) {
  llvm::MapVector<llvm::Constant*, llvm::SmallVector<llvm::Use*, 1>> uses;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    for (llvm::Use& operand : instruction.operands()) {
      if (llvm::Constant* number = pooled_number(operand)) uses[number].push_back(&operand);
    }
  }
  if (uses.size() <= max_hoisted_constants) return;
  llvm::SmallVector<llvm::Constant*> numbers;
  for (const auto& each : llvm::drop_begin(uses, max_hoisted_constants))
    numbers.push_back(each.first);
  llvm::Constant* contents = llvm::ConstantStruct::getAnon(numbers);
  llvm::Value* table = hidden_address(kernel, contents);
  const llvm::StructLayout* layout =
      kernel.getDataLayout().getStructLayout(llvm::cast<llvm::StructType>(contents->getType()));
  for (const auto [field, number] : llvm::enumerate(numbers)) {
    for (llvm::Use* use : uses[number]) {
      llvm::IRBuilder<> out(llvm::cast<llvm::Instruction>(use->getUser()));
      llvm::Value* value = out.CreateLoad(
          number->getType(),
          out.CreateConstGEP1_64(out.getInt8Ty(), table, layout->getElementOffset(field)));
      if (const auto* vector = llvm::dyn_cast<llvm::VectorType>(use->get()->getType()))
        value = out.CreateVectorSplat(vector->getElementCount(), value);
      use->set(value);
    }
  }
}

void split_long_blocks(llvm::Function& kernel) {
  llvm::SmallVector<llvm::Instruction*> starts;
  for (llvm::BasicBlock& block : kernel) {
    if (block.size() <= longest_block) continue;
    int length = 0;
    for (auto at = block.getFirstNonPHIOrDbgOrAlloca(); at != block.end(); ++at) {
      if (++length % piece_length == 0) starts.push_back(&*at);
    }
  }
  // From the end, so that each instruction moves once. A block whose address is taken is never
  // merged again.
  for (llvm::Instruction* start : llvm::reverse(starts))
    llvm::BlockAddress::get(start->getParent()->splitBasicBlock(start));
}

}  // namespace

void bound_compile_time(llvm::Function& kernel) {
  tabulate_constants(kernel);
  split_long_blocks(kernel);
}

}  // namespace lanefuse::cpu
