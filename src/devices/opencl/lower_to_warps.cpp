#include "backend/words.hpp"
#include "devices/opencl/lowering.hpp"
#include "ir/evaluate.hpp"
#include "passes/rewrite.hpp"

namespace lanefuse::opencl {

using namespace lang;
using ir::Combine;
using ir::Op;

namespace {

Expr shuffle_words(Expr value, Expr lane) {
  Exprs words = backend::to_words(value);
  for (Expr& word : words) word = shuffle(word, lane);
  return backend::from_words(value.type(), words);
}

/// A bit for every `step`th lane of a warp.
std::uint32_t spaced(int step) { return 0xffffffffU / ((std::uint64_t{1} << step) - 1); }

/// After the step for `half`, the lanes that are equal modulo `half` hold the same partial result,
/// so any of them can stand in for a missing partner.
Expr butterfly(Op join, Expr value, bool all_lanes_stay) {
  const Expr lane = query(Op::LaneId, uint32);
  const Expr live =
      all_lanes_stay ? Expr() : subgroup_reduce(Combine::Or, constant(uint32, 1) << lane);
  for (int half = builder().function().subgroup_size / 2; half > 0; half /= 2) {
    if (all_lanes_stay) {
      value = apply(join, {value, shuffle_words(value, lane ^ half)});
      continue;
    }
    const Expr partners = live & (spaced(2 * half) << ((lane ^ half) & (2 * half - 1)));
    const Expr partner = select(partners != 0, 31 - apply(Op::Clz, {partners}), lane);
    value = select(partners != 0, apply(join, {value, shuffle_words(value, partner)}), value);
  }
  return value;
}

Expr reduce(Combine combine, Expr value, bool all_lanes_stay) {
  const ir::Type type = value.type();
  if (type.is_float() || itemsize(type.element) > 4 || combine == Combine::Mul) {
    return butterfly(ir::combining_op(combine), value, all_lanes_stay);
  }
  const bool compares = combine == Combine::Min || combine == Combine::Max;
  const DType word = compares && type.is_signed() ? int32 : uint32;
  return cast(type, subgroup_reduce(combine, cast(word, value)));
}

}  // namespace

void lower_to_warps(ir::Function& kernel, bool all_lanes_stay) {
  passes::rewrite(kernel, [&](const ir::Instruction& instruction) -> passes::Replacement {
    const std::vector<ir::Value>& in = instruction.operands;
    switch (instruction.op) {
      case Op::Shuffle: return shuffle_words(in[0], in[1]);
      case Op::Rotate: return shuffle_words(in[0], query(Op::LaneId, int32) + Expr(in[1]));
      case Op::SubgroupReduce: return reduce(instruction.attributes.combine, in[0], all_lanes_stay);
      default: return std::nullopt;
    }
  });
}

}  // namespace lanefuse::opencl
