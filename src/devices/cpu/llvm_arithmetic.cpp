#include <cmath>

#include "devices/cpu/llvm_emitter.hpp"
#include "ir/evaluate.hpp"
#include "mathlib/elementary.hpp"
#include "support/fail.hpp"

namespace lanefuse::cpu {

using ir::Op;
using llvm::CmpInst;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

namespace {

int bits_of(ir::Type type) { return 8 * itemsize(type.element); }
bool is_half(ir::Type type) { return type.scalar() == float16; }

Value* integer(Emitter& out, ir::Type type, std::int64_t value) {
  return out.constant(type, ir::integer_bits(type.element, value));
}

Value* real(Value* like, double value) { return llvm::ConstantFP::get(like->getType(), value); }

Value* from_half(Emitter& out, Value* bits) {
  llvm::Type* type = bits->getType();
  return out.CreateFPExt(out.CreateBitCast(bits, type->getWithNewType(out.getHalfTy())),
                         type->getWithNewType(out.getFloatTy()));
}

/// Keeps in the last bit whether anything was lost, so that a second rounding is as good as one.
Value* round_to_odd_float(Emitter& out, Value* exact) {
  llvm::Type* words = exact->getType()->getWithNewType(out.getInt32Ty());
  Value* nearest = out.CreateFPTrunc(exact, words->getWithNewType(out.getFloatTy()));
  Value* back = out.CreateFPExt(nearest, exact->getType());
  Value* grew = out.CreateFCmpOGT(out.CreateUnaryIntrinsic(intrinsic::fabs, back),
                                  out.CreateUnaryIntrinsic(intrinsic::fabs, exact));
  Value* cut = out.CreateSub(out.CreateBitCast(nearest, words), out.CreateZExt(grew, words));
  Value* lost = out.CreateZExt(out.CreateFCmpONE(back, exact), words);
  return out.CreateBitCast(out.CreateOr(cut, lost), nearest->getType());
}

Value* to_half(Emitter& out, Value* value) {
  llvm::Type* type = value->getType();
  if (type->getScalarType()->isDoubleTy()) value = round_to_odd_float(out, value);
  return out.CreateBitCast(out.CreateFPTrunc(value, type->getWithNewType(out.getHalfTy())),
                           type->getWithNewType(out.getInt16Ty()));
}

/// LLVM's own saturating conversion takes vectors apart.
Value* saturate(Emitter& out, Value* value, ir::Type to) {
  const double beyond = std::ldexp(1, bits_of(to) - (to.is_signed() ? 1 : 0));
  Value* result = to.is_signed() ? out.CreateFPToSI(value, out.type(to))
                                 : out.CreateFPToUI(value, out.type(to));
  result = out.CreateSelect(out.CreateFCmpOGE(value, real(value, beyond)),
                            out.constant(to, ir::highest_bits(to.element)), result);
  result = out.CreateSelect(out.CreateFCmpULE(value, real(value, to.is_signed() ? -beyond : 0)),
                            out.constant(to, ir::lowest_bits(to.element)), result);
  if (!to.is_signed()) return result;
  return out.CreateSelect(out.CreateFCmpUNO(value, value), integer(out, to, 0), result);
}

Value* convert(Emitter& out, Value* value, ir::Type from, ir::Type to) {
  if (from == to) return value;
  if (from.is_pointer() || to.is_pointer()) return out.CreateBitOrPointerCast(value, out.type(to));
  const ir::Type single(float32, to.lanes);
  if (is_half(from)) return convert(out, from_half(out, value), single, to);
  if (is_half(to)) return to_half(out, from.is_float() ? value : convert(out, value, from, single));
  if (to.is_bool()) return emit_arithmetic(out, Op::Ne, from, {value, out.constant(from, 0)});
  if (from.is_float()) {
    return to.is_float() ? out.CreateFPCast(value, out.type(to)) : saturate(out, value, to);
  }
  if (!to.is_float()) return out.CreateIntCast(value, out.type(to), from.is_signed());
  return from.is_signed() ? out.CreateSIToFP(value, out.type(to))
                          : out.CreateUIToFP(value, out.type(to));
}

Value* compare(Emitter& out, Op op, ir::Type type, Operands in) {
  using Row = std::array<CmpInst::Predicate, 4>;
  constexpr Row floats = {CmpInst::FCMP_OEQ, CmpInst::FCMP_UNE, CmpInst::FCMP_OLT,
                          CmpInst::FCMP_OLE};
  constexpr Row integers = {CmpInst::ICMP_EQ, CmpInst::ICMP_NE, CmpInst::ICMP_SLT,
                            CmpInst::ICMP_SLE};
  const int column = static_cast<int>(op) - static_cast<int>(Op::Eq);
  if (type.is_float()) return out.CreateFCmp(floats.at(column), in[0], in[1]);
  const CmpInst::Predicate predicate = integers.at(column);
  return out.CreateICmp(
      type.is_signed() ? predicate : llvm::ICmpInst::getUnsignedPredicate(predicate), in[0], in[1]);
}

/// For a divisor that cannot trap.
Value* quotient(Emitter& out, ir::Type type, Value* dividend, Value* divisor) {
  if (!type.is_vector() || bits_of(type) > 32 || llvm::isa<llvm::Constant>(divisor)) {
    return type.is_signed() ? out.CreateSDiv(dividend, divisor) : out.CreateUDiv(dividend, divisor);
  }
  // No vector unit divides integers, but a float of twice the width truncates to the same result.
  const ir::Type wide(bits_of(type) == 32 ? float64 : float32, type.lanes);
  Value* ratio = out.Insert(llvm::BinaryOperator::CreateFDiv(convert(out, dividend, type, wide),
                                                             convert(out, divisor, type, wide)));
  return type.is_signed() ? out.CreateFPToSI(ratio, out.type(type))
                          : out.CreateFPToUI(ratio, out.type(type));
}

Value* divide(Emitter& out, Op op, ir::Type type, Operands in) {
  Value* by_zero = out.CreateICmpEQ(in[1], integer(out, type, 0));
  Value* negates = type.is_signed() ? out.CreateICmpEQ(in[1], integer(out, type, -1))
                                    : out.constant({bool_, type.lanes}, 0);
  Value* divisor = out.CreateSelect(out.CreateOr(by_zero, negates), integer(out, type, 1), in[1]);
  Value* result = quotient(out, type, in[0], divisor);
  if (op == Op::Rem) return out.CreateSub(in[0], out.CreateMul(result, divisor));
  result = out.CreateSelect(negates, out.CreateNeg(in[0]), result);
  return out.CreateSelect(by_zero, integer(out, type, 0), result);
}

Value* high_product(Emitter& out, ir::Type type, Operands in) {
  llvm::Type* wide = out.type(type)->getExtendedType();
  Value* product = out.CreateMul(out.CreateIntCast(in[0], wide, type.is_signed()),
                                 out.CreateIntCast(in[1], wide, type.is_signed()));
  return out.CreateTrunc(out.CreateLShr(product, bits_of(type)), out.type(type));
}

Value* integer_arithmetic(Emitter& out, Op op, ir::Type type, Operands in) {
  const bool is_signed = type.is_signed();
  const auto count = [&] { return out.CreateAnd(in[1], bits_of(type) - 1); };
  const auto with = [&](intrinsic::ID id, Value* second) {
    return out.CreateBinaryIntrinsic(id, in[0], second);
  };
  switch (op) {
    case Op::Add: return out.CreateAdd(in[0], in[1]);
    case Op::Sub: return out.CreateSub(in[0], in[1]);
    case Op::Mul: return out.CreateMul(in[0], in[1]);
    case Op::Div:
    case Op::Rem: return divide(out, op, type, in);
    case Op::Neg: return out.CreateNeg(in[0]);
    case Op::Abs: return is_signed ? with(intrinsic::abs, out.getFalse()) : in[0];
    case Op::Min: return with(is_signed ? intrinsic::smin : intrinsic::umin, in[1]);
    case Op::Max: return with(is_signed ? intrinsic::smax : intrinsic::umax, in[1]);
    case Op::MulHi: return high_product(out, type, in);
    case Op::Shl: return out.CreateShl(in[0], count());
    case Op::Shr:
      return is_signed ? out.CreateAShr(in[0], count()) : out.CreateLShr(in[0], count());
    case Op::Popcount: return out.CreateUnaryIntrinsic(intrinsic::ctpop, in[0]);
    case Op::Clz: return with(intrinsic::ctlz, out.getFalse());
    case Op::And: return out.CreateAnd(in[0], in[1]);
    case Op::Or: return out.CreateOr(in[0], in[1]);
    case Op::Xor: return out.CreateXor(in[0], in[1]);
    case Op::Not: return out.CreateNot(in[0]);
    default: bug("not an integer operation");
  }
}

Value* call_libm(Emitter& out, Op op, ir::Type type, Operands in) {
  const std::string name = fmt::format("{}{}", info(op).name, type.element == float32 ? "f" : "");
  return out.call(name, in[0]->getType(), in);
}

std::string sleef_name(Op op, DType type, const Target& target) {
  constexpr std::array units = {"sse2", "avx2", "avx512f", "advsimd"};
  const char* ulps = op == Op::Hypot ? "05" : op == Op::Erfc ? "15" : "10";
  return fmt::format("Sleef_{}{}{}_u{}{}", info(op).name, type == float32 ? 'f' : 'd',
                     target.vector_bytes() / itemsize(type), ulps,
                     units.at(static_cast<int>(target.simd)));
}

/// Whether SLEEF gives infinity for some large arguments whose result is finite.
bool overflows_early(Op op) {
  constexpr std::array ops = {Op::Exp, Op::Exp10, Op::Tgamma, Op::Lgamma, Op::Expm1, Op::Log1p,
                              Op::Pow, Op::Sinh,  Op::Cosh,   Op::Asinh,  Op::Acosh};
  return llvm::is_contained(ops, op);
}

Value* call_sleef(Emitter& out, Op op, ir::Type type, Operands in) {
  const int native = out.target().vector_bytes() / itemsize(type.element);
  const std::string name = sleef_name(op, type.element, out.target());
  Value* result = llvm::PoisonValue::get(out.type(type));
  for (int first = 0; first < type.lanes; first += native) {
    llvm::SmallVector<Value*, 2> pieces;
    for (Value* operand : in) pieces.push_back(out.slice(operand, first, native));
    Value* piece = out.slice(out.call(name, pieces[0]->getType(), pieces), 0, type.lanes);
    llvm::SmallVector<int> lanes(type.lanes);
    for (int k = 0; k < type.lanes; ++k) lanes[k] = k < first ? k : type.lanes + k - first;
    result = out.CreateShuffleVector(result, piece, lanes);
  }
  return result;
}

/// Defines the function on its first use.
Value* call_mathlib(Emitter& out, Op op, ir::Type type, Value* argument) {
  const std::string name = fmt::format("{}.{}", info(op).name, to_string(type));
  Value* result = out.call(name, argument->getType(), argument);
  llvm::Function* callee = out.module().getFunction(name);
  if (!callee->empty()) return result;
  callee->setLinkage(llvm::Function::PrivateLinkage);
  callee->setDoesNotThrow();

  const ir::Function source = lang::record(name, [&] {
    return std::vector{mathlib::float32_function(op)(lang::parameter(type, {})).value()};
  });
  Emitter body(out.module(), out.target());
  body.SetInsertPoint(llvm::BasicBlock::Create(out.getContext(), "", callee));
  std::vector<Value*> values(source.value_count);
  values[source.parameters[0].value.id] = callee->getArg(0);
  for (const ir::Instruction& instruction : source.body.body) {
    llvm::SmallVector<Value*, 3> in;
    for (const ir::Value operand : instruction.operands) in.push_back(values[operand.id]);
    if (instruction.op == Op::Return) {
      body.CreateRet(in[0]);
    } else {
      values[instruction.result().id] = emit_pure(body, instruction, in);
    }
  }
  return result;
}

Value* elementary(Emitter& out, Op op, ir::Type type, Operands in) {
  if (type.element == float32 && mathlib::float32_function(op) != nullptr) {
    return call_mathlib(out, op, type, in[0]);
  }
  if (!type.is_vector()) return call_libm(out, op, type, in);
  Value* result = call_sleef(out, op, type, in);
  if (!overflows_early(op)) return result;
  Value* slot = out.stack_slot(type.bytes(64), out.target().vector_bytes());
  const llvm::Align align(itemsize(type.element));
  out.CreateAlignedStore(result, slot, align);
  Value* magnitude = out.CreateUnaryIntrinsic(intrinsic::fabs, result);
  out.for_each_lane(out.CreateFCmpOEQ(magnitude, real(magnitude, HUGE_VAL)), [&](Value* lane) {
    llvm::SmallVector<Value*, 2> scalars;
    for (Value* operand : in) scalars.push_back(out.CreateExtractElement(operand, lane));
    Value* right = call_libm(out, op, type, scalars);
    out.CreateStore(right, out.CreateGEP(right->getType(), slot, lane));
  });
  return out.CreateAlignedLoad(result->getType(), slot, align);
}

Value* extreme(Emitter& out, Op op, ir::Type type, Operands in) {
  const bool least = op == Op::Min;
  if (out.target().simd == Simd::Neon || !type.is_vector() || llvm::isa<llvm::Constant>(in[1])) {
    return out.CreateBinaryIntrinsic(least ? intrinsic::minimum : intrinsic::maximum, in[0], in[1]);
  }
  // x86 gives the second operand for two zeros or a NaN. Asking both ways round and joining the
  // bits has half the latency of what LLVM makes of it.
  const auto ask = [&](Value* a, Value* b) {
    Value* chosen =
        out.CreateSelect(least ? out.CreateFCmpOLT(a, b) : out.CreateFCmpOGT(a, b), a, b);
    return out.CreateBitCast(chosen, a->getType()->getWithNewType(out.getIntNTy(bits_of(type))));
  };
  Value* one = ask(in[0], in[1]);
  Value* other = ask(in[1], in[0]);
  if (least) return out.CreateBitCast(out.CreateOr(one, other), out.type(type));
  Value* nan = out.CreateSExt(out.CreateFCmpUNO(in[0], in[1]), one->getType());
  return out.CreateBitCast(out.CreateOr(out.CreateAnd(one, other), nan), out.type(type));
}

Value* float_arithmetic(Emitter& out, Op op, ir::Type type, Operands in) {
  const auto use = [&](intrinsic::ID id) { return out.CreateIntrinsic(id, {out.type(type)}, in); };
  switch (op) {
    case Op::Add: return out.CreateFAdd(in[0], in[1]);
    case Op::Sub: return out.CreateFSub(in[0], in[1]);
    case Op::Mul: return out.CreateFMul(in[0], in[1]);
    case Op::Div: return out.CreateFDiv(in[0], in[1]);
    case Op::Rem: return out.CreateFRem(in[0], in[1]);
    case Op::Neg: return out.CreateFNeg(in[0]);
    case Op::Abs: return use(intrinsic::fabs);
    case Op::Min:
    case Op::Max: return extreme(out, op, type, in);
    case Op::Fma: return use(intrinsic::fma);
    case Op::Mad: return use(intrinsic::fmuladd);
    case Op::Sqrt: return use(intrinsic::sqrt);
    case Op::Floor: return use(intrinsic::floor);
    case Op::Ceil: return use(intrinsic::ceil);
    case Op::Trunc: return use(intrinsic::trunc);
    case Op::Rint: return use(intrinsic::rint);
    case Op::Copysign: return use(intrinsic::copysign);
    default: return elementary(out, op, type, in);
  }
}

/// A float32 holds enough of any result but that of `fma` to be rounded again.
Value* half_arithmetic(Emitter& out, Op op, ir::Type type, Operands in) {
  const ir::Type working(op == Op::Fma || op == Op::Mad ? float64 : float32, type.lanes);
  llvm::SmallVector<Value*, 3> wide;
  for (Value* operand : in) wide.push_back(convert(out, operand, type, working));
  Value* result = emit_arithmetic(out, op, working, wide);
  return info(op).rule == ir::Rule::Compare ? result : to_half(out, result);
}

Value* reduce(Emitter& out, ir::Combine combine, ir::Type type, Value* vector) {
  if (type.is_bool() && combine != ir::Combine::Xor) {
    return combine == ir::Combine::Or ? out.CreateIsNotNull(out.mask_bits(vector))
                                      : out.CreateIsNull(out.CreateNot(out.mask_bits(vector)));
  }
  const Op op = ir::combining_op(combine);
  for (int half = type.lanes / 2; half > 1; half /= 2) {
    vector = emit_arithmetic(out, op, type.with_lanes(half),
                             {out.slice(vector, 0, half), out.slice(vector, half, half)});
  }
  return emit_arithmetic(out, op, type.scalar(),
                         {out.CreateExtractElement(vector, out.getInt32(0)),
                          out.CreateExtractElement(vector, out.getInt32(1))});
}

Value* offset_pointer(Emitter& out, const ir::Instruction& instruction, Operands in) {
  const ir::Type index_type = instruction.operands[1].type;
  const auto scale = static_cast<std::int64_t>(instruction.attributes.imm);
  Value* index = convert(out, in[1], index_type, {int64, index_type.lanes});
  // A scale in the element type lets a gather use its addressing mode.
  if (scale == 1 || scale == 2 || scale == 4 || scale == 8) {
    return out.CreateGEP(out.getIntNTy(8 * scale), in[0], index);
  }
  Value* bytes = out.CreateMul(index, llvm::ConstantInt::getSigned(index->getType(), scale));
  return out.CreateGEP(out.getInt8Ty(), in[0], bytes);
}

Value* build_vector(Emitter& out, ir::Type type, FunctionRef<Value*(int)> lane) {
  Value* vector = llvm::PoisonValue::get(out.type(type));
  for (int k = 0; k < type.lanes; ++k) vector = out.CreateInsertElement(vector, lane(k), k);
  return vector;
}

}  // namespace

Value* emit_arithmetic(Emitter& out, Op op, ir::Type type, Operands in) {
  if (is_half(type)) return half_arithmetic(out, op, type, in);
  if (info(op).rule == ir::Rule::Compare) return compare(out, op, type, in);
  return type.is_float() ? float_arithmetic(out, op, type, in)
                         : integer_arithmetic(out, op, type, in);
}

Value* emit_pure(Emitter& out, const ir::Instruction& instruction, Operands in) {
  const ir::Type to = instruction.result().type;
  if (instruction.op == Op::Const) return out.constant(to, instruction.attributes.imm);
  const ir::Type from = instruction.operands[0].type;
  const auto lane_index = [&] {
    return out.CreateURem(in[1], llvm::ConstantInt::get(in[1]->getType(), from.lanes));
  };
  switch (instruction.op) {
    case Op::Select: return out.CreateSelect(in[0], in[1], in[2]);
    case Op::Cast: return convert(out, in[0], from, to);
    case Op::Bitcast: return out.CreateBitCast(in[0], out.type(to));
    case Op::PtrAdd: return offset_pointer(out, instruction, in);
    case Op::Splat: return out.CreateVectorSplat(to.lanes, in[0]);
    case Op::Pack: return build_vector(out, to, [&](int k) { return in[k]; });
    case Op::Extract: return out.CreateExtractElement(in[0], lane_index());
    case Op::Insert: return out.CreateInsertElement(in[0], in[2], lane_index());
    case Op::Swizzle: return out.CreateShuffleVector(in[0], in[1], instruction.attributes.lanes);
    case Op::Permute: {
      Value* lanes = lane_index();
      return build_vector(out, to, [&](int k) {
        return out.CreateExtractElement(in[0], out.CreateExtractElement(lanes, k));
      });
    }
    case Op::Reduce: return reduce(out, instruction.attributes.combine, from, in[0]);
    default: return emit_arithmetic(out, instruction.op, from, in);
  }
}

}  // namespace lanefuse::cpu
