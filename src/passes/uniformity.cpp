#include "passes/uniformity.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace lanefuse::passes {

using namespace ir;

namespace {

/// Keeps the distance across the widest subgroup within an i32.
constexpr int max_stride_bits = 24;
constexpr std::int64_t max_stride = std::int64_t{1} << max_stride_bits;
constexpr Shape varying = {Uniformity::Varying};

bool is_small(std::int64_t factor) { return factor >= -max_stride && factor <= max_stride; }

/// What an instruction adds to the differences among its operands.
Uniformity own_uniformity(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::GroupId: return Uniformity::Group;
    case Op::SubgroupId: return Uniformity::Subgroup;
    case Op::Alloc: {
      const Space space = instruction.result().type.space;
      if (space == Space::Private) return Uniformity::Subgroup;
      return space == Space::Local ? Uniformity::Group : Uniformity::Launch;
    }
    case Op::Load:
      // The lanes of a subgroup read at one moment, but other subgroups at others.
      return instruction.operands[0].type.space == Space::Constant ? Uniformity::Launch
                                                                   : Uniformity::Subgroup;
    case Op::GlobalId:
    case Op::LocalId: return Uniformity::Varying;
    default: return has(instruction.op, Pure) ? Uniformity::Launch : Uniformity::Varying;
  }
}

}  // namespace

UniformityAnalysis::UniformityAnalysis(const Function& function)
    : address_bytes_(function.address_bits / 8),
      shapes_(function.value_count),
      reached_(function.value_count),
      factors_(function.value_count),
      flows_(function.label_count) {
  for (const Parameter& parameter : function.parameters) {
    if (parameter.kind == Parameter::Kind::Local) shapes_[parameter.value.id] = {Uniformity::Group};
  }
  std::vector<std::array<bool, 2>> jumped(function.label_count);
  survey(function.body, jumped);
  do {
    changed_ = false;
    visit(function.body);
  } while (changed_);
}

/// Collects what does not depend on shapes. `jumped` says for each label whether an exit and
/// whether a repeat has been seen.
void UniformityAnalysis::survey(const Region& region, std::vector<std::array<bool, 2>>& jumped) {
  for (const Instruction& instruction : region.body) {
    if (instruction.op == Op::Const && instruction.result().type.is_int()) {
      const Value result = instruction.result();
      const std::int64_t factor = integer_value(result.type.element, instruction.attributes.imm);
      if (is_small(factor)) factors_[result.id] = factor;
    }
    open_.push_back(&instruction);
    for (const Region& nested : instruction.regions) survey(nested, jumped);
    open_.pop_back();
  }
  const Instruction& jump = region.body.back();
  if (jump.op == Op::Return) return;
  const Label target = jump.attributes.label;
  const bool repeats = jump.op == Op::Repeat;
  bool differs = std::exchange(jumped[target][repeats ? 1 : 0], true);
  for (const Instruction* construct : std::views::reverse(open_)) {
    const bool is_target = construct->attributes.label == target;
    differs |= construct->op == Op::Loop && !(is_target && repeats);
    if (is_target) break;
    flows_[construct->attributes.label].escaped = true;
  }
  (repeats ? flows_[target].repeats_differ : flows_[target].exits_differ) |= differs;
}

void UniformityAnalysis::visit(const Region& region) {
  for (const Instruction& instruction : region.body) {
    if (has(instruction.op, Structured)) {
      visit_construct(instruction);
    } else if (instruction.op == Op::Exit || instruction.op == Op::Repeat) {
      visit_jump(instruction);
    } else if (!instruction.results.empty()) {
      shapes_[instruction.result().id] = result_shape(instruction);
    }
  }
}

void UniformityAnalysis::visit_construct(const Instruction& construct) {
  if (construct.op == Op::If) {
    lower(construct.attributes.label, shape(construct.operands[0]).uniformity);
  }
  const std::vector<Value>& arguments = construct.regions[0].arguments;
  for (std::size_t i = 0; i < arguments.size(); ++i)
    join(arguments[i], shape(construct.operands[i]));
  open_.push_back(&construct);
  for (const Region& region : construct.regions) visit(region);
  open_.pop_back();
}

/// The constructs that a jump leaves share one fate: if items may have parted in any of them, the
/// others may hold items that wait, and cannot be left by a plain branch either.
void UniformityAnalysis::visit_jump(const Instruction& jump) {
  const auto label_of = [](const Instruction* construct) { return construct->attributes.label; };
  const auto found = std::ranges::find(open_, jump.attributes.label, label_of);
  const auto left = std::ranges::subrange(found, open_.end()) | std::views::transform(label_of);
  Uniformity control = Uniformity::Launch;
  for (const Label label : left) control = std::max(control, flows_[label].uniformity);
  for (const Label label : left) lower(label, control);

  const Instruction& target = **found;
  const Flow& flow = flows_[jump.attributes.label];
  const bool repeats = jump.op == Op::Repeat;
  const bool differs = repeats ? flow.repeats_differ : flow.exits_differ;
  const std::vector<Value>& receivers = repeats ? target.regions[0].arguments : target.results;
  for (std::size_t i = 0; i < receivers.size(); ++i) {
    Shape incoming = shape(jump.operands[i]);
    if (differs) incoming.uniformity = std::max(incoming.uniformity, control);
    join(receivers[i], differs && flow.diverges() ? varying : incoming);
  }
}

void UniformityAnalysis::join(Value receiver, Shape incoming) {
  Shape& current = shapes_[receiver.id];
  Shape joined = incoming.guarded ? varying : incoming;
  if (reached_[receiver.id]) {
    joined.uniformity = std::max(joined.uniformity, current.uniformity);
    joined.wraps |= current.wraps;
    if (joined.stride != current.stride) joined = varying;
  }
  reached_[receiver.id] = true;
  changed_ |= joined != current;
  current = joined;
}

void UniformityAnalysis::lower(Label label, Uniformity uniformity) {
  if (uniformity <= flows_[label].uniformity) return;
  flows_[label].uniformity = uniformity;
  changed_ = true;
}

Shape UniformityAnalysis::result_shape(const Instruction& instruction) const {
  const Op op = instruction.op;
  const std::vector<Value>& operands = instruction.operands;
  if (op == Op::LaneId) {
    const bool fits = itemsize(instruction.result().type.element) <= address_bytes_;
    return {Uniformity::Varying, fits ? 1 : 0};
  }
  if (has(op, Convergent)) {
    const bool agree = op == Op::SubgroupReduce || shape(operands[0]).is_uniform() ||
                       (op == Op::Shuffle && shape(operands[1]).is_uniform());
    return {agree ? Uniformity::Subgroup : Uniformity::Varying};
  }
  Uniformity uniformity = own_uniformity(instruction);
  for (const Value operand : operands) uniformity = std::max(uniformity, shape(operand).uniformity);
  return uniformity == Uniformity::Varying ? strided_shape(instruction) : Shape{uniformity};
}

std::optional<std::int64_t> UniformityAnalysis::stride_of(const Instruction& instruction) const {
  const auto stride = [&](int i) { return shape(instruction.operands[i]).stride; };
  const auto by = [&](int i) { return factor(instruction.operands[i]); };
  const auto scale = static_cast<std::int64_t>(instruction.attributes.imm);
  switch (instruction.op) {
    case Op::Add: return stride(0) + stride(1);
    case Op::Sub: return stride(0) - stride(1);
    case Op::Neg: return -stride(0);
    case Op::Cast: return stride(0);
    case Op::Mul: return stride(0) * by(1).value_or(0) + stride(1) * by(0).value_or(0);
    case Op::Shl: {
      const int limit = std::min(max_stride_bits, 8 * itemsize(instruction.result().type.element));
      const std::int64_t count = by(1).value_or(-1);
      return count >= 0 && count < limit ? std::optional(stride(0) << count) : std::nullopt;
    }
    case Op::PtrAdd:
      return is_small(scale) ? std::optional(stride(0) + stride(1) * scale) : std::nullopt;
    default: return std::nullopt;
  }
}

Shape UniformityAnalysis::strided_shape(const Instruction& instruction) const {
  const Type type = instruction.result().type;
  const int bytes = type.bytes(8 * address_bytes_);
  const std::int64_t stride = stride_of(instruction).value_or(0);
  if (stride == 0 || !is_small(stride) || bytes > address_bytes_) return varying;
  if (instruction.op != Op::PtrAdd && !type.is_int()) return varying;

  Shape result = {Uniformity::Varying, stride};
  for (const Value operand : instruction.operands) {
    const Shape& source = shape(operand);
    if (!source.is_uniform() && !source.is_strided()) return varying;
    const bool widened = operand.type.bytes(8 * address_bytes_) < bytes;
    result.guarded |= source.guarded || (source.wraps && widened);
    result.wraps |= source.wraps && !widened;
  }
  const Type from = instruction.operands[0].type;
  if (instruction.op == Op::Cast && from.is_pointer()) return varying;
  const bool keeps_value = instruction.op == Op::Cast && itemsize(from.element) < bytes &&
                           (type.is_signed() || !from.is_signed());
  result.wraps |= !keeps_value && (instruction.attributes.flags & NoWrap) == 0;
  // Addresses wrap just as the widest integers do.
  result.wraps &= bytes < address_bytes_;
  return result;
}

}  // namespace lanefuse::passes
