#include "passes/widen_instruction.hpp"

#include <algorithm>
#include <optional>

#include "lang/flow.hpp"
#include "passes/rebuild.hpp"
#include "passes/swizzles.hpp"
#include "passes/widen_access.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Combine;
using ir::Instruction;
using ir::Op;

namespace {

ir::Bits neutral(Combine combine, DType type) {
  switch (combine) {
    case Combine::Add: return is_floating(type) ? ir::float_bits(type, -0.0) : 0;
    case Combine::Mul: return ir::integer_bits(type, 1);
    case Combine::Min: return ir::highest_bits(type);
    case Combine::Max: return ir::lowest_bits(type);
    case Combine::And: return ir::integer_bits(type, -1);
    default: return 0;
  }
}

Expr reduce_subgroup(const Instruction& reduction, Mask mask, const WideValues& values) {
  const Combine combine = reduction.attributes.combine;
  const Expr lanes = values.vector(reduction.operands[0]);
  if (!mask.exists()) return reduce_lanes(combine, lanes);
  return reduce_lanes(
      combine, select(mask, lanes, from_bits(lanes.type(), neutral(combine, lanes.dtype()))));
}

/// Folding turns a constant pattern into a swizzle.
Expr exchange(const Instruction& instruction, const WideValues& values) {
  const ir::Value source = instruction.operands[0];
  const ir::Value lane = instruction.operands[1];
  if (values.shape(source).is_uniform()) return values.uniform(source);
  const Expr lanes = values.vector(source);
  if (values.shape(instruction.result()).is_uniform()) return lane_at(lanes, values.uniform(lane));
  Expr pattern = values.vector(lane);
  if (instruction.op == Op::Rotate) pattern = pattern + lane_numbers(int32, values.width());
  return builder().emit(Op::Permute, lanes.type(), {lanes.value(), pattern.value()});
}

/// One hint for each cache line that neighbouring lanes reach. Scattered lanes get none.
void prefetch_lines(ir::Value pointer, const WideValues& values) {
  constexpr std::int64_t line = 64;
  const std::int64_t stride = values.shape(pointer).stride;
  if (stride == 0) return;
  const std::int64_t lanes_per_line = std::max<std::int64_t>(1, line / std::abs(stride));
  for (std::int64_t lane = 0; lane < values.width(); lane += lanes_per_line) {
    prefetch(advance_bytes(values.base(pointer), lane * stride));
  }
}

void run_lane_by_lane(const Instruction& instruction, Mask mask, WideValues& values) {
  std::optional<Var> results;
  if (!instruction.results.empty()) {
    results.emplace(from_bits(instruction.result().type.with_lanes(values.width()), 0));
  }
  for_(constant(int32, 0), values.width(), 1, [&](Expr lane) {
    if_(mask.exists() ? lane_at(mask, lane) : constant(bool_, 1), [&] {
      Instruction one = instruction;
      for (ir::Value& operand : one.operands) operand = values.of_item(operand, lane).value();
      builder().append(std::move(one));
      if (!results) return;
      const Expr before = results->get();
      results->set(Expr(builder().emit(Op::Insert, before.type(),
                                       {before.value(), lane.value(), instruction.result()})));
    });
  });
  if (results) values.define(instruction.result(), results->get());
}

/// Whether running it once does for the whole subgroup.
bool runs_once(const Instruction& instruction, const WideValues& values) {
  const auto is_uniform = [&](ir::Value value) { return values.shape(value).is_uniform(); };
  if (instruction.op == Op::Print || instruction.op == Op::AtomicStore) return false;
  return std::ranges::all_of(instruction.operands, is_uniform) &&
         std::ranges::all_of(instruction.results, is_uniform);
}

}  // namespace

bool is_harmless_when_idle(const Instruction& instruction, const WideValues& values) {
  if (instruction.op == Op::Prefetch) return true;
  if (instruction.op == Op::Load || instruction.op == Op::Store) {
    return !values.shape(instruction.operands[0]).is_uniform();
  }
  return has(instruction.op, ir::Pure) && !has(instruction.op, ir::Library);
}

void widen_instruction(const Instruction& instruction, Mask mask, WideValues& values) {
  const Op op = instruction.op;
  if (op == Op::SubgroupReduce) {
    values.define(instruction.result(), reduce_subgroup(instruction, mask, values));
  } else if (op == Op::Shuffle || op == Op::Rotate) {
    values.define(instruction.result(), exchange(instruction, values));
  } else if (runs_once(instruction, values)) {
    Instruction once = instruction;
    for (ir::Value& operand : once.operands) operand = values.uniform(operand).value();
    once.attributes.flags &= ~ir::Streaming;
    builder().append(std::move(once));
  } else if (has(op, ir::Pure)) {
    values.compute(instruction);
  } else if (op == Op::Load || op == Op::Store) {
    widen_access(instruction, mask, values);
  } else if (op == Op::Prefetch) {
    prefetch_lines(instruction.operands[0], values);
  } else {
    run_lane_by_lane(instruction, mask, values);
  }
}

}  // namespace lanefuse::passes
