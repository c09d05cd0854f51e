#include "devices/cuda/dialect.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "backend/c_emitter.hpp"
#include "backend/print.hpp"
#include "devices/cuda/collectives.hpp"
#include "support/integers.hpp"

namespace lanefuse::cuda {

namespace {

using backend::Operands;
using fmt::format;
using ir::Op;

constexpr std::int64_t max_static_local_bytes = 48 * 1024;
constexpr std::size_t max_printf_arguments = 32;

std::string_view cuda_name(DType type) {
  switch (type) {
    case DType::Int32: return "int";
    case DType::UInt32: return "uint";
    case DType::Int64: return "longlong";
    case DType::UInt64: return "ulonglong";
    case DType::Float32: return "float";
    default: return "double";
  }
}

std::string integer_call(Op op, DType type, Operands operands) {
  const bool wide = itemsize(type) == 8;
  if (op == Op::MulHi) {
    return format("__{}mul{}hi({})", is_signed_integer(type) ? "" : "u", wide ? "64" : "",
                  fmt::join(operands, ", "));
  }
  return format("__{}{}({})", op == Op::Clz ? "clz" : "popc", wide ? "ll" : "", operands[0]);
}

std::string print_argument(const backend::CExpressions& c, ir::Type type, char letter,
                           const std::string& value) {
  if (type.is_bool()) return value + R"( ? "true" : "false")";
  if (type.is_float()) return c.cast(float64, type, value);
  return (letter == 'c' ? "(int)" : "(u64)") + value;
}

}  // namespace

/// NVRTC works out address spaces by itself.
std::string Dialect::pointer_to(std::string_view pointee, ir::Space /*space*/) {
  return format("{}*", pointee);
}

std::string Dialect::vector_of(DType element, int lanes) {
  return format("{}{}", cuda_name(element), lanes);
}

std::string Dialect::reinterpret(DType to, const std::string& value) {
  switch (to) {
    case DType::Float32: return format("__uint_as_float({})", value);
    case DType::UInt32: return format("__float_as_uint({})", value);
    case DType::Float64: return format("__longlong_as_double({})", value);
    default: return format("((u64)__double_as_longlong({}))", value);
  }
}

std::string Dialect::convert(DType to, DType from, const std::string& value) {
  if (from == float16) return format("widen({})", value);
  if (to == float16) return format("to_half({})", value);
  const bool wide = itemsize(to) == 8;
  std::string converted = format("__{}2{}{}_rz({})", cuda_name(from),
                                 is_signed_integer(to) ? "" : "u", wide ? "ll" : "int", value);
  // The conversions all saturate, but only those among 32-bit types turn NaN into 0.
  if (!wide && from == float32) return converted;
  return format("({0} != {0} ? 0 : {1})", value, converted);
}

/// If NVRTC finds that `/` divides a constant by zero, it takes whatever follows from that to equal
/// itself, even a NaN. The intrinsics give the same instructions, and it leaves them alone.
std::string Dialect::divide(DType type, const std::string& a, const std::string& b) {
  if (type == float64) return format("__ddiv_rn({}, {})", a, b);
  if (fast_math_) return format("{} / {}", a, b);  // It makes this an intrinsic by itself.
  const bool is_reciprocal = a == expressions_.literal(type, ir::float_bits(type, 1));
  return is_reciprocal ? format("__frcp_rn({})", b) : format("__fdiv_rn({}, {})", a, b);
}

std::string Dialect::call(Op op, DType type, Operands operands) {
  if (is_integer(type)) return integer_call(op, type, operands);
  if (type == float16) return format("fma_half({})", fmt::join(operands, ", "));
  if (op == Op::Min || op == Op::Max) return extreme(op, type, operands);
  if (op == Op::Hypot && type == float64)
    return format("careful_hypot({})", fmt::join(operands, ", "));
  std::string_view name = info(op).name;
  if (op == Op::Rem) name = "fmod";
  if (op == Op::Mad) name = "fma";
  if (op == Op::Abs) name = "fabs";
  return format("{}{}({})", name, type == float32 ? "f" : "", fmt::join(operands, ", "));
}

/// The hardware puts -0 below +0 by itself.
std::string Dialect::extreme(Op op, DType type, Operands operands) const {
  const std::string_view name = info(op).name;
  if (type == float32 && architecture_ >= 80) {
    return format("nan_{}({}, {})", name, operands[0], operands[1]);
  }
  return format("{0} != {0} ? {0} : {1} != {1} ? {1} : f{2}{3}({0}, {1})", operands[0], operands[1],
                name, type == float32 ? "f" : "");
}

std::string Dialect::special(const ir::Instruction& instruction, Operands operands) {
  if (info(instruction.op).rule == ir::Rule::Query) return geometry_.query(instruction);
  switch (instruction.op) {
    case Op::Alloc: return allocate(instruction);
    case Op::Print: return print(instruction, operands);
    case Op::Prefetch:
      return format(R"(asm volatile("prefetch.L2 [%0];" :: "l"({})))", operands[0]);
    case Op::Fence: return spell_fence(instruction.attributes.scope);
    case Op::Barrier: return spell_barrier(geometry_);
    case Op::Shuffle:
    case Op::Rotate:
    case Op::SubgroupReduce:
      return spell_subgroup_operation(expressions_, geometry_, architecture_, instruction,
                                      operands);
    default: return spell_atomic(expressions_, instruction, operands);
  }
}

std::string Dialect::allocate(const ir::Instruction& instruction) {
  const ir::Attributes& attributes = instruction.attributes;
  const ir::Space space = instruction.result().type.space;
  const std::int64_t bytes = std::max<std::int64_t>(attributes.imm, 1);
  if (space == ir::Space::Local) {
    const std::int64_t end = round_up(static_local_bytes_, attributes.align) + bytes;
    if (end > max_static_local_bytes) {
      const std::int64_t offset = round_up(dynamic_local_bytes_, attributes.align);
      dynamic_local_bytes_ = offset + bytes;
      return format("dynamic_local + {}", offset);
    }
    static_local_bytes_ = end;
  }
  const std::string name = format("a{}_{}", arrays_++, backend::c_identifier(attributes.text));
  const std::string array = format("__align__({}) u8 {}[{}]", attributes.align, name, bytes);
  if (space == ir::Space::Constant) {
    constant_arrays_ +=
        format("__device__ const {} = {{{}}};\n", array, fmt::join(attributes.data, ","));
  } else {
    kernel_arrays_ += format("  {}{};\n", space == ir::Space::Local ? "__shared__ " : "", array);
  }
  return "(char*)" + name;
}

std::string Dialect::print(const ir::Instruction& instruction, Operands operands) {
  std::vector<ir::Type> types(instruction.operands.size());
  std::ranges::transform(instruction.operands, types.begin(), &ir::Value::type);
  // A call takes only so many arguments; a NUL in the format marks where the next one starts.
  std::vector<std::string> argument_lists(1);
  std::size_t next = 0;
  const std::string formats = backend::printf_format(
      instruction.attributes.text, types, [&](std::string& so_far, ir::Type type, char letter) {
        if (next > 0 && next % max_printf_arguments == 0) {
          so_far += '\0';
          argument_lists.emplace_back();
        }
        argument_lists.back() +=
            ", " + print_argument(expressions_, type, letter, operands[next++]);
      });

  std::vector<std::string> calls;
  const char* rest = formats.c_str();
  for (const std::string& arguments : argument_lists) {
    const std::string_view piece = rest;
    calls.push_back(format("printf({}{})", backend::c_string(piece), arguments));
    rest += piece.size() + 1;
  }
  return format("{}", fmt::join(calls, ", "));
}

}  // namespace lanefuse::cuda
