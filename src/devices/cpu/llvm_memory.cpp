#include <bit>

#include "devices/cpu/llvm_emitter.hpp"
#include "ir/evaluate.hpp"

namespace lanefuse::cpu {

using ir::Combine;
using ir::Op;
using llvm::AtomicOrdering;
using llvm::AtomicRMWInst;
using llvm::Value;

namespace {

/// A load or a store. Values are in the form that they have in memory.
class Access {
 public:
  Access(Emitter& out, const ir::Instruction& access, Operands in)
      : out_(out),
        attributes_(access.attributes),
        moved_((access.op == Op::Store ? access.operands[1] : access.result()).type),
        type_(out.type(moved_.is_bool() ? ir::Type(uint8, moved_.lanes) : moved_)),
        align_(attributes_.align),
        pointer_(in[0]),
        stored_(access.op == Op::Store ? out.CreateZExt(in[1], type_) : nullptr),
        mask_(in.size() == (access.op == Op::Store ? 3U : 2U) ? in.back() : nullptr) {}

  Value* emit() {
    Value* loaded = choose();
    if (stored_ != nullptr) return nullptr;
    return moved_.is_bool() ? out_.CreateIsNotNull(loaded) : loaded;
  }

 private:
  [[nodiscard]] bool is_scattered() const { return pointer_->getType()->isVectorTy(); }
  [[nodiscard]] int element_bytes() const { return moved_.scalar().bytes(64); }
  [[nodiscard]] Value* zero() const { return llvm::Constant::getNullValue(type_); }

  Value* choose() {
    if (mask_ == nullptr) return is_scattered() ? scattered() : whole();
    if (!moved_.is_vector()) {
      return out_.branch(mask_, [&] { return whole(); }, [&] { return zero(); });
    }
    const Target& target = out_.target();
    const bool is_constant = llvm::isa<llvm::Constant>(mask_);
    if (is_scattered()) {
      const bool native = element_bytes() >= 4 && target.simd == Simd::Avx512;
      return native || is_constant ? scattered() : lane_by_lane();
    }
    const bool native = target.has_masked_access(element_bytes());
    // AVX2's masked stores are slow on some processors even when every lane is set, or none.
    if (is_constant || (native && (stored_ == nullptr || target.simd == Simd::Avx512))) {
      return masked();
    }
    Value* bits = out_.mask_bits(mask_);
    const auto some = [&] {
      if (!native) return lane_by_lane();
      return out_.branch(
          out_.CreateIsNull(bits), [] { return static_cast<Value*>(nullptr); },
          [&] { return masked(); });
    };
    return out_.branch(out_.CreateIsNull(out_.CreateNot(bits)), [&] { return whole(); }, some);
  }

  Value* whole() {
    const bool is_volatile = (attributes_.flags & ir::Volatile) != 0;
    if (stored_ == nullptr) return out_.CreateAlignedLoad(type_, pointer_, align_, is_volatile);
    llvm::StoreInst* store = out_.CreateAlignedStore(stored_, pointer_, align_, is_volatile);
    const unsigned bytes = moved_.bytes(64);
    if ((attributes_.flags & ir::Streaming) != 0 && std::has_single_bit(bytes)) {
      store->setAlignment(llvm::Align(bytes));
      llvm::Metadata* one = llvm::ConstantAsMetadata::get(out_.getInt32(1));
      store->setMetadata(llvm::LLVMContext::MD_nontemporal,
                         llvm::MDNode::get(out_.getContext(), one));
    }
    return nullptr;
  }

  Value* masked() {
    // With no lane set the address may be far outside its array, and x86 takes hundreds of cycles
    // to ignore a page that is not there. The entry's arguments are always there.
    Value* harmless = out_.GetInsertBlock()->getParent()->getArg(1);
    Value* pointer =
        out_.CreateSelect(out_.CreateIsNull(out_.mask_bits(mask_)), harmless, pointer_);
    const llvm::Align align = llvm::commonAlignment(align_, element_bytes());
    if (stored_ == nullptr) return out_.CreateMaskedLoad(type_, pointer, align, mask_, zero());
    out_.CreateMaskedStore(stored_, pointer, align, mask_);
    return nullptr;
  }

  Value* scattered() {
    if (stored_ == nullptr) return out_.CreateMaskedGather(type_, pointer_, align_, mask_, zero());
    out_.CreateMaskedScatter(stored_, pointer_, align_, mask_);
    return nullptr;
  }

  /// A loop, where LLVM would make a branch for every lane and take long over it.
  Value* lane_by_lane() {
    llvm::Type* element = type_->getScalarType();
    const llvm::Align slot_align(out_.target().vector_bytes());
    const llvm::Align align = llvm::commonAlignment(align_, element_bytes());
    Value* slot = out_.stack_slot(moved_.bytes(64), slot_align.value());
    out_.CreateAlignedStore(stored_ != nullptr ? stored_ : zero(), slot, slot_align);
    out_.for_each_lane(mask_, [&](Value* lane) {
      Value* to = out_.CreateGEP(element, slot, lane);
      Value* from = is_scattered() ? out_.CreateExtractElement(pointer_, lane)
                                   : out_.CreateGEP(element, pointer_, lane);
      if (stored_ != nullptr) std::swap(from, to);
      out_.CreateAlignedStore(out_.CreateAlignedLoad(element, from, align), to, align);
    });
    return stored_ != nullptr ? nullptr : out_.CreateAlignedLoad(type_, slot, slot_align);
  }

  Emitter& out_;
  const ir::Attributes& attributes_;
  ir::Type moved_;
  llvm::Type* type_;
  llvm::Align align_;
  Value* pointer_;
  /// Null for a load.
  Value* stored_;
  Value* mask_;
};

AtomicOrdering ordering(ir::Order order, bool reads, bool writes) {
  if (order == ir::Order::Sequential) return AtomicOrdering::SequentiallyConsistent;
  const bool both = order == ir::Order::AcquireRelease;
  const bool acquires = reads && (both || order == ir::Order::Acquire);
  const bool releases = writes && (both || order == ir::Order::Release);
  if (acquires) return releases ? AtomicOrdering::AcquireRelease : AtomicOrdering::Acquire;
  return releases ? AtomicOrdering::Release : AtomicOrdering::Monotonic;
}

/// BAD_BINOP where LLVM has nothing with the IR's meaning.
AtomicRMWInst::BinOp native_update(Combine combine, ir::Type type) {
  if (combine == Combine::Exchange) return AtomicRMWInst::Xchg;
  if (type.is_float()) return AtomicRMWInst::BAD_BINOP;
  switch (combine) {
    case Combine::Add: return AtomicRMWInst::Add;
    case Combine::Min: return type.is_signed() ? AtomicRMWInst::Min : AtomicRMWInst::UMin;
    case Combine::Max: return type.is_signed() ? AtomicRMWInst::Max : AtomicRMWInst::UMax;
    case Combine::And: return AtomicRMWInst::And;
    case Combine::Or: return AtomicRMWInst::Or;
    case Combine::Xor: return AtomicRMWInst::Xor;
    default: return AtomicRMWInst::BAD_BINOP;
  }
}

class Atomic {
 public:
  Atomic(Emitter& out, const ir::Instruction& atomic, Operands in)
      : out_(out),
        atomic_(atomic),
        in_(in),
        type_((atomic.op == Op::AtomicStore ? atomic.operands[1] : atomic.result()).type),
        word_(out.getIntNTy(8 * itemsize(type_.element))) {}

  Value* emit() {
    // One thread runs a whole group, so only global memory is ever contended.
    const bool contended = atomic_.operands[0].type.space == ir::Space::Global;
    if (atomic_.op == Op::AtomicStore) {
      out_.CreateStore(in_[1], in_[0])->setAtomic(order(false, true));
      return nullptr;
    }
    if (atomic_.op == Op::AtomicLoad) return load(order(true, false));
    if (!contended) return update_alone();
    if (atomic_.op == Op::AtomicCas) return old_value(compare_and_swap(in_[1], in_[2]));
    const AtomicRMWInst::BinOp native = native_update(atomic_.attributes.combine, type_);
    if (native == AtomicRMWInst::BAD_BINOP) return update_by_retrying();
    return out_.CreateAtomicRMW(native, in_[0], in_[1], {}, order(true, true));
  }

 private:
  [[nodiscard]] AtomicOrdering order(bool reads, bool writes) const {
    return ordering(atomic_.attributes.order, reads, writes);
  }

  Value* bits(Value* value) { return out_.CreateBitCast(value, word_); }

  Value* load(AtomicOrdering how) {
    llvm::LoadInst* load = out_.CreateLoad(out_.type(type_), in_[0]);
    load->setAtomic(how);
    return load;
  }

  Value* compare_and_swap(Value* expected, Value* desired) {
    return out_.CreateAtomicCmpXchg(in_[0], bits(expected), bits(desired), {}, order(true, true),
                                    order(true, false));
  }

  Value* old_value(Value* outcome) {
    return out_.CreateBitCast(out_.CreateExtractValue(outcome, 0), out_.type(type_));
  }

  Value* updated(Value* old) {
    if (atomic_.op == Op::AtomicCas) {
      return out_.CreateSelect(out_.CreateICmpEQ(bits(old), bits(in_[1])), in_[2], old);
    }
    const Combine combine = atomic_.attributes.combine;
    if (combine == Combine::Exchange) return in_[1];
    return emit_arithmetic(out_, ir::combining_op(combine), type_, {old, in_[1]});
  }

  Value* update_alone() {
    Value* old = load(AtomicOrdering::NotAtomic);
    out_.CreateStore(updated(old), in_[0]);
    return old;
  }

  Value* update_by_retrying() {
    Value* first = load(AtomicOrdering::Monotonic);
    llvm::BasicBlock* before = out_.GetInsertBlock();
    llvm::BasicBlock* attempt = out_.new_block();
    llvm::BasicBlock* done = out_.new_block();
    out_.CreateBr(attempt);
    out_.SetInsertPoint(attempt);
    llvm::PHINode* old = out_.CreatePHI(first->getType(), 2);
    Value* outcome = compare_and_swap(old, updated(old));
    old->addIncoming(first, before);
    old->addIncoming(old_value(outcome), attempt);
    out_.CreateCondBr(out_.CreateExtractValue(outcome, 1), done, attempt);
    out_.SetInsertPoint(done);
    return old;
  }

  Emitter& out_;
  const ir::Instruction& atomic_;
  Operands in_;
  ir::Type type_;
  llvm::Type* word_;
};

}  // namespace

Value* emit_access(Emitter& out, const ir::Instruction& instruction, Operands in) {
  const ir::Attributes& attributes = instruction.attributes;
  if (instruction.op == Op::Load || instruction.op == Op::Store) {
    return Access(out, instruction, in).emit();
  }
  if (instruction.op == Op::Prefetch) {
    constexpr int for_reading = 0;
    constexpr int into_first_level = 3;
    constexpr int of_data = 1;
    out.CreateIntrinsic(
        llvm::Intrinsic::prefetch, {in[0]->getType()},
        {in[0], out.getInt32(for_reading), out.getInt32(into_first_level), out.getInt32(of_data)});
    return nullptr;
  }
  if (instruction.op != Op::Fence) return Atomic(out, instruction, in).emit();
  if (attributes.scope == ir::Scope::Device && attributes.order != ir::Order::Relaxed) {
    out.CreateFence(ordering(attributes.order, true, true));
  }
  return nullptr;
}

}  // namespace lanefuse::cpu
