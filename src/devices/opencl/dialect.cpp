#include "devices/opencl/dialect.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "backend/c_emitter.hpp"
#include "devices/opencl/ptx.hpp"
#include "ir/evaluate.hpp"
#include "support/bit_types.hpp"
#include "support/fail.hpp"

namespace lanefuse::opencl {

namespace {

using backend::Operands;
using fmt::format;
using ir::Op;

constexpr std::string_view both_memories = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";

std::string_view atomic_name(const ir::Instruction& instruction) {
  if (instruction.op == Op::AtomicCas) return "cmpxchg";
  const ir::Combine combine = instruction.attributes.combine;
  return combine == ir::Combine::Exchange ? "xchg" : info(ir::combining_op(combine)).name;
}

}  // namespace

std::string_view builtin_name(DType type) {
  switch (type) {
    case DType::Int8: return "char";
    case DType::Int16: return "short";
    case DType::Int32: return "int";
    case DType::Int64: return "long";
    case DType::Float16:
    case DType::UInt16: return "ushort";
    case DType::UInt32: return "uint";
    case DType::UInt64: return "ulong";
    case DType::Float32: return "float";
    case DType::Float64: return "double";
    default: return "uchar";
  }
}

/// Constant memory is global memory that the kernel does not write.
std::string Dialect::pointer_to(std::string_view pointee, ir::Space space) {
  if (space == ir::Space::Private) return format("{}*", pointee);
  return format("{} {}*", space == ir::Space::Local ? "__local" : "__global", pointee);
}

std::string Dialect::vector_of(DType element, int lanes) {
  return format("{}{}", builtin_name(element), lanes);
}

std::string Dialect::loop_hint() { return has_ptx_ && !may_unroll_ ? "#pragma unroll 1" : ""; }

std::string Dialect::reinterpret(DType to, const std::string& value) {
  if (!is_floating(to)) return format("as_{}({})", builtin_name(to), value);
  return format("as_{}(({})({}))", builtin_name(to), builtin_name(unsigned_of_size(itemsize(to))),
                value);
}

/// Plain C, since the saturating conversions are among the built-ins that drivers get wrong.
std::string Dialect::convert(DType to, DType from, const std::string& value) {
  if (to == float16 || from == float16) return ptx::convert_half(to, from, value);
  const backend::CExpressions c(*this);
  const double beyond = std::ldexp(1, 8 * itemsize(to) - (is_signed_integer(to) ? 1 : 0));
  const auto real = [&](double number) { return c.literal(from, ir::float_bits(from, number)); };
  const std::string least = c.literal(to, ir::lowest_bits(to));
  return format("({0} >= {1} ? {2} : {0} > {3} ? ({4}){0} : {0} != {0} ? {5} : {6})", value,
                real(beyond), c.literal(to, ir::highest_bits(to)),
                real(is_signed_integer(to) ? -beyond : 0), c.type_name(to), c.literal(to, 0),
                least);
}

/// NVIDIA's driver has NVRTC's optimiser, which takes a constant over zero to equal itself.
std::string Dialect::divide(DType type, const std::string& a, const std::string& b) {
  return format("{} / {}", a, has_ptx_ ? ptx::opaque(type, b) : b);
}

std::string Dialect::call(Op op, DType type, Operands operands) {
  if (type == float16) return ptx::fma_half(operands);
  if (op == Op::Min || op == Op::Max) return extreme(op, type, operands[0], operands[1]);
  std::string_view name = info(op).name;
  if (op == Op::Rem) name = "fmod";
  if (op == Op::Abs) name = "fabs";
  if (op == Op::Mad) name = "fma";
  return format("{}({})", name, fmt::join(operands, ", "));
}

/// Equal numbers differ at most in the sign of a zero.
std::string Dialect::extreme(Op op, DType type, const std::string& a, const std::string& b) {
  if (has_ptx_ && type == float32) return ptx::extreme(op, a, b);
  const DType bits = unsigned_of_size(itemsize(type));
  const std::string equal = reinterpret(
      type,
      format("{} {} {}", reinterpret(bits, a), op == Op::Min ? '|' : '&', reinterpret(bits, b)));
  return format("{0} == {1} ? {2} : {0} {3} {1} || {0} != {0} ? {0} : {1}", a, b, equal,
                op == Op::Min ? '<' : '>');
}

std::string Dialect::special(const ir::Instruction& instruction, Operands operands) {
  const ir::Attributes& attributes = instruction.attributes;
  switch (instruction.op) {
    case Op::LocalId:
    case Op::GroupId:
    case Op::LocalSize: return format("get_{}({})", info(instruction.op).name, attributes.imm);
    case Op::Alloc: return allocate(instruction);
    // OpenCL's own `prefetch` is not promised to be harmless outside a buffer.
    case Op::Prefetch: return has_ptx_ ? ptx::prefetch(operands[0]) : "(void)0";
    case Op::Fence:
      if (has_ptx_) return ptx::fence(attributes.scope);
      return format("mem_fence({})", both_memories);
    case Op::Barrier:
      if (has_ptx_ && (attributes.flags & ir::AllItems) == 0) return ptx::barrier();
      return format("barrier({})", both_memories);
    case Op::Shuffle: return ptx::shuffle(subgroup_size_, operands[0], operands[1]);
    case Op::SubgroupReduce: return ptx::reduce(subgroup_size_, instruction, operands[0]);
    case Op::AtomicLoad:
    case Op::AtomicStore:
    case Op::Atomic:
    case Op::AtomicCas: return atomic(instruction, operands);
    default: bug("an operation was left that OpenCL C cannot spell");
  }
}

std::string Dialect::allocate(const ir::Instruction& instruction) {
  const ir::Attributes& attributes = instruction.attributes;
  const ir::Space space = instruction.result().type.space;
  const std::string name = format("a{}_{}", array_count_++, backend::c_identifier(attributes.text));
  arrays_ += format("  {}char {}[{}] __attribute__((aligned({})));\n",
                    space == ir::Space::Local ? "__local " : "", name,
                    std::max<std::uint64_t>(attributes.imm, 1), attributes.align);
  return name;
}

/// Only PTX has atomic loads and stores, which are the volatile ones, and atomics on floats.
std::string Dialect::atomic(const ir::Instruction& instruction, Operands operands) {
  const bool stores = instruction.op == Op::AtomicStore;
  const DType type = (stores ? instruction.operands[1] : instruction.result()).type.element;
  const ir::Space space = instruction.operands[0].type.space;
  const std::string place =
      format("({}){}", pointer_to("volatile " + to_string(ir::Type(type)), space), operands[0]);
  if (stores) return format("*{} = {}", place, operands[1]);
  if (instruction.op == Op::AtomicLoad) return "*" + place;
  if (is_floating(type)) return ptx::atomic_add(type, space, operands[0], operands[1]);
  return format("{}_{}({}, {})", itemsize(type) == 8 ? "atom" : "atomic", atomic_name(instruction),
                place, fmt::join(operands.subspan(1), ", "));
}

}  // namespace lanefuse::opencl
