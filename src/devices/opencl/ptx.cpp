#include "devices/opencl/ptx.hpp"

#include <fmt/ranges.h>

#include "ir/evaluate.hpp"

namespace lanefuse::opencl::ptx {

namespace {

using fmt::format;

constexpr int warp_size = 32;

std::string name_of(DType type) { return to_string(ir::Type(type)); }

char register_class(DType type) {
  if (type == float32) return 'f';
  if (type == float64) return 'd';
  return itemsize(type) == 2 ? 'h' : itemsize(type) == 4 ? 'r' : 'l';
}

std::string input(DType type, const std::string& value) {
  return format(R"("{}"(({})({})))", register_class(type), name_of(type), value);
}

enum class Effects : std::uint8_t { None, Ordered, Memory };

/// An expression for the %0 of `text`.
std::string assembly(DType result, std::string_view text, const std::vector<std::string>& inputs,
                     Effects effects = Effects::None) {
  return format(R"(({{ {} r; asm{}("{};" : "={}"(r) : {}{}); r; }}))", name_of(result),
                effects == Effects::None ? "" : " volatile", text, register_class(result),
                fmt::join(inputs, ", "), effects == Effects::Memory ? R"( : "memory")" : "");
}

/// It names a whole subgroup: the hardware does not wait for lanes that have exited.
std::string subgroup_mask(int width) {
  if (width == warp_size) return "0xffffffffu";
  const std::string lane = R"(({ u32 r; asm("mov.u32 %0, %%laneid;" : "=r"(r)); r; }))";
  return format("{:#x}u << ({} & {})", (1U << width) - 1, lane, warp_size - width);
}

}  // namespace

std::string convert_half(DType to, DType from, const std::string& value) {
  return assembly(
      to, format("cvt{}.{}.{} %0, %1", to == float16 ? ".rn" : "", name_of(to), name_of(from)),
      {input(from, value)});
}

std::string fma_half(backend::Operands operands) {
  const auto half = [&](int i) { return input(float16, operands[i]); };
  return assembly(float16, "fma.rn.f16 %0, %1, %2, %3", {half(0), half(1), half(2)});
}

std::string extreme(ir::Op op, const std::string& a, const std::string& b) {
  return assembly(float32, format("{}.NaN.f32 %0, %1, %2", info(op).name),
                  {input(float32, a), input(float32, b)});
}

std::string opaque(DType type, const std::string& value) {
  return assembly(type, format("mov.{} %0, %1", name_of(type)), {input(type, value)});
}

std::string atomic_add(DType type, ir::Space space, const std::string& pointer,
                       const std::string& value) {
  const std::string text = format("atom.{}.add.{} %0, [%1], %2",
                                  space == ir::Space::Local ? "shared" : "global", name_of(type));
  return assembly(type, text, {input(uint64, pointer), input(type, value)}, Effects::Memory);
}

std::string prefetch(const std::string& pointer) {
  return format(R"(asm volatile("prefetch.global.L2 [%0];" :: "l"((u64){})))", pointer);
}

std::string fence(ir::Scope scope) {
  return format(R"(asm volatile("membar.{};" ::: "memory"))",
                scope == ir::Scope::Group ? "cta" : "gl");
}

std::string barrier() { return R"(asm volatile("barrier.sync 0;" ::: "memory"))"; }

std::string shuffle(int width, const std::string& value, const std::string& lane) {
  const int segments = ((warp_size - width) << 8) | (warp_size - 1);
  return assembly(uint32, format("shfl.sync.idx.b32 %0, %1, %2, {}, %3", segments),
                  {input(uint32, value), input(uint32, lane), input(uint32, subgroup_mask(width))},
                  Effects::Ordered);
}

std::string reduce(int width, const ir::Instruction& instruction, const std::string& value) {
  const ir::Op op = ir::combining_op(instruction.attributes.combine);
  const DType type = instruction.result().type.element;
  const char kind = info(op).rule == ir::Rule::Bitwise ? 'b' : type == int32 ? 's' : 'u';
  return assembly(type, format("redux.sync.{}.{}32 %0, %1, %2", info(op).name, kind),
                  {input(type, value), input(uint32, subgroup_mask(width))}, Effects::Ordered);
}

}  // namespace lanefuse::opencl::ptx
