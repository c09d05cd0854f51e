#include "devices/cuda/collectives.hpp"

#include <array>

#include <fmt/ranges.h>

#include "ir/evaluate.hpp"

namespace lanefuse::cuda {

namespace {

using backend::CExpressions;
using backend::Operands;
using fmt::format;
using ir::Combine;
using ir::Op;

/// Null if the hardware has no such atomic.
const char* atomic_function(Combine combine, ir::Type type) {
  switch (combine) {
    case Combine::Add: return "atomicAdd";
    case Combine::Exchange: return "atomicExch";
    case Combine::And: return "atomicAnd";
    case Combine::Or: return "atomicOr";
    case Combine::Xor: return "atomicXor";
    case Combine::Min: return type.is_int() ? "atomicMin" : nullptr;
    case Combine::Max: return type.is_int() ? "atomicMax" : nullptr;
    default: return nullptr;
  }
}

/// The bits that an atomic leaves in place of the bits `old`.
std::string updated_bits(const CExpressions& c, const ir::Instruction& instruction, Operands in) {
  const ir::Type type = instruction.result().type;
  const Combine combine = instruction.attributes.combine;
  if (instruction.op == Op::AtomicCas) {
    return format("old == {} ? {} : old", c.to_bits(type, in[1]), c.to_bits(type, in[2]));
  }
  if (combine == Combine::Exchange) return c.to_bits(type, in[1]);
  const std::array pair = {c.from_bits(type, "old"), in[1]};
  return c.to_bits(type, format("({})", c.apply(ir::combining_op(combine), type, pair)));
}

std::string read_modify_write(const CExpressions& c, const ir::Instruction& instruction,
                              Operands in) {
  const ir::Type type = instruction.result().type;
  const Combine combine = instruction.attributes.combine;
  const std::string bits = c.type_name(unsigned_of_size(itemsize(type.element)));
  const std::string place = format("({}*){}", bits, in[0]);
  const bool is_private = instruction.operands[0].type.space == ir::Space::Private;
  const char* function =
      instruction.op == Op::AtomicCas ? "atomicCAS" : atomic_function(combine, type);

  if (is_private || function == nullptr) {
    return c.from_bits(type, format("{0}_update({1}, [&]({2} old) -> {2} {{ return {3}; }})",
                                    is_private ? "private" : "atomic", place, bits,
                                    updated_bits(c, instruction, in)));
  }
  const bool typed =
      instruction.op == Op::Atomic && (combine == Combine::Min || combine == Combine::Max ||
                                       (combine == Combine::Add && type.is_float()));
  if (typed) return format("{}(({}*){}, {})", function, c.type_name(type), in[0], in[1]);
  std::string arguments = place;
  for (const std::string& value : in.subspan(1)) arguments += ", " + c.to_bits(type, value);
  return c.from_bits(type, format("{}({})", function, arguments));
}

std::string pair_atomic(const ir::Instruction& instruction, Operands in) {
  const bool is_local = instruction.operands[0].type.space == ir::Space::Local;
  return format("{}_pair<{}>({})", instruction.op == Op::AtomicLoad ? "load" : "cas", is_local,
                fmt::join(in, ", "));
}

/// CUDA's volatile accesses are relaxed atomic ones, up to 64 bits.
std::string relaxed_atomic(const CExpressions& c, const ir::Instruction& instruction, Operands in) {
  if (!instruction.results.empty() && instruction.result().type.is_vector()) {
    return pair_atomic(instruction, in);
  }
  if (instruction.op == Op::AtomicLoad) {
    return format("*(volatile {}*){}", c.type_name(instruction.result().type), in[0]);
  }
  if (instruction.op == Op::AtomicStore) {
    return format("*(volatile {}*){} = {}", c.type_name(instruction.operands[1].type), in[0],
                  in[1]);
  }
  return read_modify_write(c, instruction, in);
}

/// What a shuffle moves `type` as.
std::string shuffle_word(const CExpressions& c, ir::Type type) {
  if (type.is_pointer()) return "u64";
  return itemsize(type.element) < 4 ? "i32" : c.type_name(type);
}

std::string vote(Combine combine, const std::string& mask, const std::string& value) {
  if (combine == Combine::Xor)
    return format("__popc(__ballot_sync({0}, {1}) & {0}) & 1", mask, value);
  return format("__{}_sync({}, {})", combine == Combine::Or ? "any" : "all", mask, value);
}

std::string reduction(const CExpressions& c, const Geometry& geometry, int architecture,
                      const ir::Instruction& instruction, const std::string& value) {
  const ir::Type type = instruction.result().type;
  const Combine combine = instruction.attributes.combine;
  const Op op = ir::combining_op(combine);
  const std::string mask = geometry.subgroup_mask();
  if (type.is_bool()) return vote(combine, mask, value);
  if (architecture >= 80 && type.is_int() && itemsize(type.element) <= 4 && op != Op::Mul) {
    const bool is_signed = type.is_signed() && (op == Op::Min || op == Op::Max);
    return format("__reduce_{}_sync({}, ({}){})", info(op).name, mask, is_signed ? "i32" : "u32",
                  value);
  }
  const std::array<std::string, 2> pair = {"a", "b"};
  const std::string join = format("[]({0} a, {0} b) -> {0} {{ return {1}; }}", c.type_name(type),
                                  c.apply(op, type, pair));
  const std::string shape = format("{}, {}", geometry.subgroup_size(), shuffle_word(c, type));
  if (geometry.all_lanes_stay())
    return format("reduce_whole<{}>({}, {}, {})", shape, mask, value, join);
  return format("reduce_ragged<{}>({}, {}, {}, {})", shape, mask, geometry.lane_in_warp(), value,
                join);
}

}  // namespace

std::string spell_fence(ir::Scope scope) {
  return scope == ir::Scope::Group ? "__threadfence_block()" : "__threadfence()";
}

/// __syncthreads assumes that whole warps arrive together.
std::string spell_barrier(const Geometry& geometry) {
  return geometry.all_items_stay() ? "__syncthreads()" : "__barrier_sync(0)";
}

std::string spell_atomic(const CExpressions& c, const ir::Instruction& instruction, Operands in) {
  const ir::Order order = instruction.attributes.order;
  std::string relaxed = relaxed_atomic(c, instruction, in);
  if (order == ir::Order::Relaxed) return relaxed;
  const std::string fence = spell_fence(instruction.attributes.scope) + "; ";
  const std::string before = order == ir::Order::Acquire ? "" : fence;
  const std::string after = order == ir::Order::Release ? "" : fence;
  if (instruction.results.empty()) return format("[&] {{ {}{}; {}}}()", before, relaxed, after);
  return format("[&] {{ {}auto seen = {}; {}return seen; }}()", before, relaxed, after);
}

/// The masks name whole subgroups: the hardware does not wait for lanes that have exited.
std::string spell_subgroup_operation(const CExpressions& c, const Geometry& geometry,
                                     int architecture, const ir::Instruction& instruction,
                                     Operands in) {
  if (instruction.op == Op::SubgroupReduce) {
    return reduction(c, geometry, architecture, instruction, in[0]);
  }
  const ir::Type type = instruction.result().type;
  const std::string lane =
      instruction.op == Op::Rotate ? format("{} + {}", geometry.lane_in_warp(), in[1]) : in[1];
  return format("({})__shfl_sync({}, ({}){}, {}, {})", c.type_name(type), geometry.subgroup_mask(),
                shuffle_word(c, type), in[0], lane, geometry.subgroup_size());
}

}  // namespace lanefuse::cuda
