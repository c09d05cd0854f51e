#include "devices/cpu/llvm_emitter.hpp"

namespace lanefuse::cpu {

using llvm::BasicBlock;
using llvm::Value;

namespace {

unsigned lanes_of(Value* vector) {
  return llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
}

}  // namespace

llvm::Type* Emitter::type(ir::Type type) {
  if (type.is_vector()) return llvm::FixedVectorType::get(this->type(type.scalar()), type.lanes);
  if (type.is_pointer()) return getPtrTy();
  if (type == float32) return getFloatTy();
  if (type == float64) return getDoubleTy();
  return getIntNTy(type.is_bool() ? 1 : 8 * itemsize(type.element));
}

Value* Emitter::constant(ir::Type type, ir::Bits bits) {
  llvm::Type* wanted = this->type(type);
  if (bits == 0) return llvm::Constant::getNullValue(wanted);
  llvm::Type* integers = wanted->getWithNewType(getIntNTy(wanted->getScalarSizeInBits()));
  return CreateBitCast(llvm::ConstantInt::get(integers, bits), wanted);
}

BasicBlock* Emitter::new_block() {
  return BasicBlock::Create(getContext(), "", GetInsertBlock()->getParent());
}

Value* Emitter::stack_slot(std::uint64_t bytes, std::uint64_t alignment) {
  BasicBlock& entry = GetInsertBlock()->getParent()->getEntryBlock();
  llvm::AllocaInst* slot =
      IRBuilder(&entry, entry.begin()).CreateAlloca(llvm::ArrayType::get(getInt8Ty(), bytes));
  slot->setAlignment(llvm::Align(alignment));
  return slot;
}

Value* Emitter::call(llvm::StringRef name, llvm::Type* result, Operands arguments) {
  llvm::SmallVector<llvm::Type*> parameters;
  for (Value* argument : arguments) parameters.push_back(argument->getType());
  llvm::CallInst* call = CreateCall(
      module_.getOrInsertFunction(name, llvm::FunctionType::get(result, parameters, false)),
      arguments);
  call->setDoesNotThrow();
  return call;
}

Value* Emitter::slice(Value* vector, int first, int count) {
  llvm::SmallVector<int> lanes(count);
  for (int k = 0; k < count; ++k) lanes[k] = (first + k) % lanes_of(vector);
  return CreateShuffleVector(vector, lanes);
}

Value* Emitter::mask_bits(Value* mask) { return CreateBitCast(mask, getIntNTy(lanes_of(mask))); }

Value* Emitter::branch(Value* condition, FunctionRef<Value*()> then,
                       FunctionRef<Value*()> otherwise) {
  const std::array starts = {new_block(), new_block()};
  BasicBlock* after = new_block();
  CreateCondBr(condition, starts[0], starts[1]);
  std::array<Value*, 2> values = {};
  std::array<BasicBlock*, 2> ends = {};
  for (const int side : {0, 1}) {
    SetInsertPoint(starts[side]);
    values[side] = side == 0 ? then() : otherwise();
    ends[side] = CreateBr(after)->getParent();
  }
  SetInsertPoint(after);
  if (values[0] == nullptr) return nullptr;
  llvm::PHINode* joined = CreatePHI(values[0]->getType(), 2);
  for (const int side : {0, 1}) joined->addIncoming(values[side], ends[side]);
  return joined;
}

void Emitter::for_each_lane(Value* mask, FunctionRef<void(Value*)> body) {
  Value* all = CreateZExt(mask_bits(mask), getIntNTy(std::max(lanes_of(mask), 64U)));
  BasicBlock* before = GetInsertBlock();
  BasicBlock* loop = new_block();
  BasicBlock* after = new_block();
  CreateCondBr(CreateIsNull(all), after, loop);
  SetInsertPoint(loop);
  llvm::PHINode* left = CreatePHI(all->getType(), 2);
  body(CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left, getTrue()));
  Value* rest = CreateAnd(left, CreateSub(left, llvm::ConstantInt::get(all->getType(), 1)));
  left->addIncoming(all, before);
  left->addIncoming(rest, GetInsertBlock());
  CreateCondBr(CreateIsNull(rest), after, loop);
  SetInsertPoint(after);
}

}  // namespace lanefuse::cpu
