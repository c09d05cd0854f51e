#include "devices/cpu/llvm_lower.hpp"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/MDBuilder.h>

#include "devices/cpu/llvm_emitter.hpp"
#include "devices/cpu/llvm_long_code.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::cpu {

using ir::Instruction;
using ir::Op;
using llvm::BasicBlock;
using llvm::Value;

namespace {

/// Small arrays go on the stack, where LLVM may keep them in registers. The caller's thread runs
/// groups too, and its stack may be small.
constexpr std::uint64_t max_stack_bytes = 16384;
/// Each scope lists all the others, so their cost is quadratic.
constexpr std::size_t max_alias_scopes = 64;

std::size_t query_offset(Op op) {
  switch (op) {
    case Op::GroupId: return offsetof(GroupState, group_id);
    case Op::GroupCount: return offsetof(GroupState, group_count);
    case Op::GlobalSize: return offsetof(GroupState, global_size);
    case Op::LocalSize: return offsetof(GroupState, local_size);
    case Op::GlobalOffset: return offsetof(GroupState, global_offset);
    default: bug("a query that varies within a group");
  }
}

/// Without mask registers, LLVM packs a vector of bools into 16-bit lanes whenever it crosses a
/// block, and unpacks it at each use. Holding masks as lanes of 32 bits, all set or all clear,
/// avoids that, but costs more where the values that are compared have another width.
bool gains_from_wide_masks(const ir::Function& kernel, const Target& target) {
  bool gains = target.simd != Simd::Avx512;
  ir::walk(kernel.body, [&](const Instruction& each) {
    if (info(each.op).rule != ir::Rule::Compare || !each.result().type.is_vector()) return;
    gains &= each.operands[0].type.scalar().bytes(kernel.address_bits) == 4;
  });
  return gains;
}

class Lowering {
 public:
  Lowering(const ir::Function& kernel, Emitter& out)
      : kernel_(kernel),
        out_(out),
        values_(kernel.value_count),
        aliasing_(kernel.value_count),
        targets_(kernel.label_count),
        wide_masks_(gains_from_wide_masks(kernel, out.target())) {}

  ScratchNeeds run() {
    define_entry();
    for (std::size_t i = 0; i < kernel_.parameters.size(); ++i) {
      const ir::Value parameter = kernel_.parameters[i].value;
      values_[parameter.id] = to_held(parameter.type, argument(i));
    }
    separate_parameters();
    ir::walk(kernel_.body, [&](const Instruction& instruction) {
      streams_ |= (instruction.attributes.flags & ir::Streaming) != 0;
    });
    lower_region(kernel_.body);
    bound_compile_time(*entry_);
    return scratch_;
  }

 private:
  /// Where jumps to a construct go. Each block starts with a phi for each value that they carry.
  struct JumpTargets {
    BasicBlock* end = nullptr;
    BasicBlock* start = nullptr;
  };
  struct Aliasing {
    llvm::MDNode* own = nullptr;
    llvm::MDNode* others = nullptr;
  };

  [[nodiscard]] Value* arguments() const { return entry_->getArg(0); }
  [[nodiscard]] Value* group() const { return entry_->getArg(1); }
  [[nodiscard]] Value* scratch() const { return entry_->getArg(2); }

  Value* at(Value* base, std::uint64_t offset) {
    return out_.CreateConstGEP1_64(out_.getInt8Ty(), base, offset);
  }

  void define_entry() {
    llvm::Type* pointer = out_.getPtrTy();
    auto* type = llvm::FunctionType::get(out_.getVoidTy(), {pointer, pointer, pointer}, false);
    entry_ =
        llvm::Function::Create(type, llvm::Function::ExternalLinkage, entry_symbol, out_.module());
    entry_->setDoesNotThrow();
    for (llvm::Argument& each : entry_->args()) each.addAttr(llvm::Attribute::NoAlias);
    const std::string vector_bits = std::to_string(8 * out_.target().vector_bytes());
    entry_->addFnAttr("prefer-vector-width", vector_bits);
    entry_->addFnAttr("min-legal-vector-width", vector_bits);
    out_.SetInsertPoint(BasicBlock::Create(out_.getContext(), "", entry_));
  }

  Value* argument(std::size_t index) {
    const ir::Parameter& parameter = kernel_.parameters[index];
    const ir::Type type = parameter.value.type;
    Value* word = at(arguments(), index * sizeof(std::uint64_t));
    if (parameter.kind == ir::Parameter::Kind::Local) {
      return out_.CreateGEP(out_.getInt8Ty(), scratch(), out_.CreateLoad(out_.getInt64Ty(), word));
    }
    if (type.is_vector()) word = out_.CreateLoad(out_.getPtrTy(), word);
    return emit_access(out_, {Op::Load, {parameter.value}, {}, {.align = 1}}, word);
  }

  /// Tells LLVM that accesses through different `no_alias` parameters are independent.
  void separate_parameters() {
    llvm::MDBuilder metadata(out_.getContext());
    llvm::MDNode* domain = metadata.createAnonymousAliasScopeDomain();
    std::vector<ir::Value> pointers;
    std::vector<llvm::Metadata*> scopes;
    for (const ir::Parameter& parameter : kernel_.parameters) {
      if (!parameter.no_alias || scopes.size() == max_alias_scopes) continue;
      pointers.push_back(parameter.value);
      scopes.push_back(metadata.createAnonymousAliasScope(domain));
    }
    for (std::size_t i = 0; i < scopes.size(); ++i) {
      std::vector<llvm::Metadata*> others = scopes;
      others.erase(others.begin() + i);
      aliasing_[pointers[i].id] = {llvm::MDNode::get(out_.getContext(), scopes[i]),
                                   llvm::MDNode::get(out_.getContext(), others)};
    }
  }

  void lower_region(const ir::Region& region) {
    llvm::SmallVector<Value*, 16> in;
    for (const Instruction& instruction : region.body) {
      in.clear();
      for (const ir::Value operand : instruction.operands) in.push_back(values_[operand.id]);
      if (has(instruction.op, ir::Structured)) {
        lower_construct(instruction, in);
      } else if (has(instruction.op, ir::Terminator)) {
        lower_terminator(instruction, in);
      } else if (Value* result = lower_on_held(instruction, in)) {
        values_[instruction.result().id] = result;
      }
    }
  }

  [[nodiscard]] bool is_held_wide(ir::Type type) const {
    return wide_masks_ && type == ir::Type(bool_, out_.target().float_lanes());
  }

  llvm::Type* held_type(ir::Type type) {
    return out_.type(is_held_wide(type) ? ir::Type(int32, type.lanes) : type);
  }

  Value* to_held(ir::Type type, Value* value) {
    return is_held_wide(type) ? out_.CreateSExt(value, held_type(type)) : value;
  }

  Value* lower_on_held(const Instruction& instruction, llvm::MutableArrayRef<Value*> in) {
    const Op op = instruction.op;
    const bool is_logic = op == Op::And || op == Op::Or || op == Op::Xor || op == Op::Not;
    if (is_logic && is_held_wide(instruction.result().type)) {
      return emit_arithmetic(out_, op, {int32, instruction.result().type.lanes}, in);
    }
    for (std::size_t i = 0; i < in.size(); ++i) {
      if (is_held_wide(instruction.operands[i].type)) in[i] = out_.CreateIsNeg(in[i]);
    }
    Value* result = lower_simple(instruction, in);
    return result == nullptr ? nullptr : to_held(instruction.result().type, result);
  }

  BasicBlock* junction(const std::vector<ir::Value>& receivers) {
    BasicBlock* block = out_.new_block();
    for (const ir::Value receiver : receivers) {
      values_[receiver.id] = llvm::PHINode::Create(held_type(receiver.type), 2, "", block);
    }
    return block;
  }

  void jump(BasicBlock* junction, Operands carried) {
    const auto* next = carried.begin();
    for (llvm::PHINode& phi : junction->phis()) phi.addIncoming(*next++, out_.GetInsertBlock());
    out_.CreateBr(junction);
  }

  void lower_construct(const Instruction& construct, Operands in) {
    std::vector<BasicBlock*> starts;
    starts.reserve(construct.regions.size());
    for (const ir::Region& region : construct.regions) starts.push_back(junction(region.arguments));
    BasicBlock* end = junction(construct.results);
    targets_[construct.attributes.label] = {end, starts[0]};
    if (construct.op == Op::If) {
      out_.CreateCondBr(in[0], starts[0], starts[1]);
    } else {
      jump(starts[0], in);
    }
    for (std::size_t i = 0; i < starts.size(); ++i) {
      continue_in(starts[i]);
      lower_region(construct.regions[i]);
    }
    continue_in(end);
  }

  /// Keeps blocks in the order of the source, which is a good first guess at their layout.
  void continue_in(BasicBlock* block) {
    block->moveAfter(out_.GetInsertBlock());
    out_.SetInsertPoint(block);
  }

  void lower_terminator(const Instruction& terminator, Operands in) {
    if (terminator.op != Op::Return) {
      const JumpTargets& target = targets_[terminator.attributes.label];
      return jump(terminator.op == Op::Exit ? target.end : target.start, in);
    }
    // On x86, the release that ends a launch does not order non-temporal stores.
    if (streams_ && out_.target().simd != Simd::Neon) {
      out_.CreateIntrinsic(llvm::Intrinsic::x86_sse_sfence, {}, {});
    }
    out_.CreateRetVoid();
  }

  Value* lower_simple(const Instruction& instruction, Operands in) {
    const Op op = instruction.op;
    if (info(op).rule == ir::Rule::Query) return query(instruction);
    if (op == Op::PtrAdd)
      aliasing_[instruction.result().id] = aliasing_[instruction.operands[0].id];
    if (has(op, ir::Pure)) return emit_pure(out_, instruction, in);
    if (op == Op::Alloc) return allocate(instruction);
    if (op == Op::Print) return print(instruction, in);
    Value* result = emit_access(out_, instruction, in);
    if (op == Op::Load || op == Op::Store) mark_last_access(instruction.operands[0], in[0]);
    return result;
  }

  void mark_last_access(ir::Value pointer, Value* lowered) {
    const Aliasing& aliasing = aliasing_[pointer.id];
    if (aliasing.own == nullptr || out_.GetInsertBlock()->empty()) return;
    llvm::Instruction& last = out_.GetInsertBlock()->back();
    if (!last.mayReadOrWriteMemory() || !llvm::is_contained(last.operands(), lowered)) return;
    last.setMetadata(llvm::LLVMContext::MD_alias_scope, aliasing.own);
    last.setMetadata(llvm::LLVMContext::MD_noalias, aliasing.others);
  }

  Value* query(const Instruction& query) {
    const ir::Type type = query.result().type;
    if (query.op == Op::SubgroupSize) return out_.constant(type, kernel_.subgroup_size);
    const std::size_t offset =
        query.op == Op::Dimensions
            ? offsetof(GroupState, dimensions)
            : query_offset(query.op) + query.attributes.imm * sizeof(std::int64_t);
    return out_.CreateTrunc(out_.CreateLoad(out_.getInt64Ty(), at(group(), offset)),
                            out_.type(type));
  }

  Value* constant_bytes(const void* data, std::size_t count, std::uint64_t alignment) {
    llvm::Constant* bytes = llvm::ConstantDataArray::get(
        out_.getContext(), llvm::ArrayRef(static_cast<const std::uint8_t*>(data), count));
    auto* global = new llvm::GlobalVariable(out_.module(), bytes->getType(), true,
                                            llvm::GlobalValue::PrivateLinkage, bytes);
    global->setAlignment(llvm::Align(alignment));
    return global;
  }

  Value* allocate(const Instruction& alloc) {
    const std::uint64_t bytes = alloc.attributes.imm;
    const std::int64_t alignment = alloc.attributes.align;
    if (alloc.result().type.space == ir::Space::Constant) {
      return constant_bytes(alloc.attributes.data.data(), bytes, alignment);
    }
    if (stack_bytes_ + bytes + alignment <= max_stack_bytes) {
      stack_bytes_ += bytes + alignment;
      return out_.stack_slot(bytes, alignment);
    }
    const std::int64_t offset = round_up(scratch_.bytes, alignment);
    scratch_ = {offset + static_cast<std::int64_t>(bytes), std::max(scratch_.alignment, alignment)};
    return at(scratch(), offset);
  }

  Value* print(const Instruction& print, Operands in) {
    std::vector<ir::Type> types;
    std::size_t lanes = 0;
    for (const ir::Value operand : print.operands) lanes += types.emplace_back(operand.type).lanes;
    Value* words = out_.stack_slot(lanes * sizeof(ir::Bits), alignof(ir::Bits));
    std::size_t offset = 0;
    for (std::size_t i = 0; i < in.size(); ++i) {
      llvm::Type* type = in[i]->getType();
      const unsigned bits = types[i].is_pointer() ? 64 : type->getScalarSizeInBits();
      Value* raw = out_.CreateBitOrPointerCast(in[i], type->getWithNewType(out_.getIntNTy(bits)));
      out_.CreateAlignedStore(out_.CreateZExt(raw, out_.type({uint64, types[i].lanes})),
                              at(words, offset), llvm::Align(alignof(ir::Bits)));
      offset += types[i].lanes * sizeof(ir::Bits);
    }
    const std::string& text = print.attributes.text;
    out_.call(print_symbol, out_.getVoidTy(),
              {constant_bytes(text.data(), text.size(), 1), out_.getInt64(text.size()),
               constant_bytes(types.data(), types.size() * sizeof(ir::Type), alignof(ir::Type)),
               out_.getInt64(types.size()), words});
    return nullptr;
  }

  const ir::Function& kernel_;
  Emitter& out_;
  llvm::Function* entry_ = nullptr;
  std::vector<Value*> values_;
  std::vector<Aliasing> aliasing_;
  std::vector<JumpTargets> targets_;
  bool wide_masks_;
  bool streams_ = false;
  std::uint64_t stack_bytes_ = 0;
  ScratchNeeds scratch_;
};

}  // namespace

ScratchNeeds lower(const ir::Function& kernel, const Target& target, bool fast_math,
                   llvm::Module& module) {
  Emitter out(module, target);
  llvm::FastMathFlags flags;
  flags.setAllowContract(fast_math);
  flags.setAllowReciprocal(fast_math);
  out.setFastMathFlags(flags);
  return Lowering(kernel, out).run();
}

}  // namespace lanefuse::cpu
