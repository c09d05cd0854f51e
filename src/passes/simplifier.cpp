#include "passes/simplifier.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/evaluate.hpp"
#include "passes/fold_in_halves.hpp"
#include "passes/tracked_undefined.hpp"

namespace lanefuse::passes {

using namespace ir;

namespace {

bool is_identity_swizzle(const Instruction& swizzle) {
  const std::vector<int>& lanes = swizzle.attributes.lanes;
  for (int k = 0; k < std::ssize(lanes); ++k) {
    if (lanes[k] != k) return false;
  }
  return swizzle.result().type == swizzle.operands[0].type;
}

/// Whether every value of `from` is also one of `to`, both being integers.
bool widens(Type from, Type to) {
  return from.is_int() && to.is_int() && itemsize(to.element) > itemsize(from.element) &&
         (to.is_signed() || !from.is_signed());
}

}  // namespace

Value Simplifier::add(Instruction instruction) {
  if (is_tracked_undefined(instruction)) {
    const Value result = instruction.result();
    builder_.append(std::move(instruction));
    return result;
  }
  std::vector<Value>& operands = instruction.operands;
  if (has(instruction.op, Commutative) && constant(operands[0]))
    std::swap(operands[0], operands[1]);
  if (const Value simpler = simplify(instruction); simpler.exists()) return simpler;

  const Value result = instruction.result();
  const auto is_constant = [&](Value operand) { return constant(operand).has_value(); };
  const bool known = instruction.op == Op::Const ||
                     (instruction.op == Op::Pack && std::ranges::all_of(operands, is_constant));
  const int bits = bits_needed(instruction);
  definitions_[result] = {instruction.op, instruction.attributes.flags,
                          known,          instruction.attributes.imm,
                          operands,       bits};
  builder_.append(std::move(instruction));
  return result;
}

Value Simplifier::make(Op op, Type type, std::vector<Value> operands, Attributes attributes) {
  const Value result = builder_.function().new_value(type);
  return add({op, {result}, std::move(operands), std::move(attributes)});
}

std::optional<Bits> Simplifier::constant(Value value) const {
  const Definition& source = definition(value);
  return source.op == Op::Const ? std::optional(source.imm) : std::nullopt;
}

Bits Simplifier::constant_lane(Value value, int lane) const {
  const Definition& source = definition(value);
  return source.op == Op::Const ? source.imm : definition(source.operands[lane]).imm;
}

std::optional<Simplifier::Offset> Simplifier::as_offset(Value value) const {
  const Definition& source = definition(value);
  if (source.op != Op::Add || !value.type.is_int()) return std::nullopt;
  const std::optional<Bits> by = constant(source.operands[1]);
  if (!by) return std::nullopt;
  return Offset{source.operands[0], integer_value(value.type.element, *by),
                (source.flags & NoWrap) != 0};
}

int Simplifier::bits_needed(const Instruction& instruction) const {
  const Type type = instruction.result().type;
  if (!type.is_int() || instruction.operands.empty()) return 0;
  const Value first = instruction.operands[0];
  // In an unsigned type, a negative number is no longer small.
  if (instruction.op == Op::Cast && (first.type.is_bool() || widens(first.type, type))) {
    return itemsize(first.type.element) < 4 ? 8 * itemsize(first.type.element) + 1
                                            : definition(first).bits;
  }
  if (instruction.op != Op::Add || itemsize(type.element) != 4) return 0;
  const auto [least, most] =
      std::minmax(definition(first).bits, definition(instruction.operands[1]).bits);
  return least > 0 && most < 32 ? most + 1 : 0;
}

Value Simplifier::make_constant(Type type, Bits bits) {
  return make(Op::Const, type, {}, {.imm = bits});
}

Value Simplifier::make_constant(Type type, const std::vector<Bits>& lanes) {
  if (std::ranges::count(lanes, lanes[0]) == type.lanes) return make_constant(type, lanes[0]);
  std::vector<Value> scalars;
  scalars.reserve(lanes.size());
  for (const Bits bits : lanes) scalars.push_back(make_constant(type.scalar(), bits));
  return make(Op::Pack, type, std::move(scalars));
}

Value Simplifier::with_integer(Op op, Value value, std::int64_t number, std::uint8_t flags) {
  const Value right = make_constant(value.type, integer_bits(value.type.element, number));
  return make(op, value.type, {value, right}, {.flags = flags});
}

Value Simplifier::simplify(const Instruction& instruction) {
  const std::vector<Value>& operands = instruction.operands;
  if (operands.empty()) return query(instruction);
  if (std::ranges::all_of(operands, [&](Value v) { return definition(v).is_constant; })) {
    if (const Value known = evaluate(instruction); known.exists()) return known;
  }
  const Type type = instruction.result().type;
  switch (instruction.op) {
    case Op::Select: return select(instruction);
    case Op::Cast: return cast(instruction);
    case Op::Extract: return extract(instruction);
    case Op::Permute: return permute(instruction);
    case Op::Swizzle: return is_identity_swizzle(instruction) ? operands[0] : Value{};
    case Op::Bitcast: return operands[0].type == type ? operands[0] : Value{};
    case Op::PtrAdd:
      return constant(operands[1]) == 0 && operands[0].type == type ? operands[0] : Value{};
    case Op::Neg:
    case Op::Not: {
      const Definition& source = definition(operands[0]);
      return source.op == instruction.op ? source.operands[0] : Value{};
    }
    default: break;
  }
  if (operands.size() != 2 || info(instruction.op).rule > Rule::Bitwise) return {};
  return type.is_float() ? float_identity(instruction) : integer_identity(instruction);
}

Value Simplifier::evaluate(const Instruction& instruction) {
  const Op op = instruction.op;
  const std::vector<Value>& operands = instruction.operands;
  const Type from = operands[0].type;
  const Type to = instruction.result().type;
  if (op == Op::Splat || (op == Op::Bitcast && from.lanes == to.lanes && constant(operands[0]))) {
    return make_constant(to, *constant(operands[0]));
  }
  if (from.is_pointer() || to.is_pointer() || has(op, Library)) return {};
  if (op == Op::Reduce) return reduce(instruction);
  const LaneFunction function =
      op == Op::Cast ? cast_function(from.element, to.element) : lane_function(op, from.element);
  if (function == nullptr) return {};
  std::vector<Bits> lanes(to.lanes);
  for (int lane = 0; lane < to.lanes; ++lane) {
    std::array<Bits, 3> in = {};
    for (std::size_t i = 0; i < operands.size(); ++i) in[i] = constant_lane(operands[i], lane);
    lanes[lane] = function(in[0], in[1], in[2]);
  }
  return make_constant(to, lanes);
}

Value Simplifier::reduce(const Instruction& instruction) {
  const Value vector = instruction.operands[0];
  const LaneFunction join =
      lane_function(combining_op(instruction.attributes.combine), vector.type.element);
  std::vector<Bits> lanes(vector.type.lanes);
  for (int k = 0; k < vector.type.lanes; ++k) lanes[k] = constant_lane(vector, k);
  return make_constant(vector.type.scalar(), fold_in_halves(std::move(lanes), [&](Bits a, Bits b) {
                         return join(a, b, 0);
                       }));
}

Value Simplifier::query(const Instruction& instruction) {
  if (instruction.op == Op::Const) return {};
  const Function& function = builder_.function();
  const int extent = function.group_size[instruction.attributes.imm];
  const auto known_if = [&](bool known, int answer) {
    return known ? make_constant(instruction.result().type, answer) : Value{};
  };
  switch (instruction.op) {
    case Op::LocalSize: return known_if(extent != 0, extent);
    case Op::LocalId: return known_if(extent == 1, 0);
    case Op::GlobalOffset: return known_if(function.whole_groups, 0);
    case Op::SubgroupSize: return known_if(function.subgroup_size != 0, function.subgroup_size);
    case Op::LaneId: return known_if(function.subgroup_size == 1, 0);
    default: return {};
  }
}

/// Bools count as integers of one bit.
Value Simplifier::integer_identity(const Instruction& instruction) {
  const Op op = instruction.op;
  const Value left = instruction.operands[0];
  const Value right = instruction.operands[1];
  if (left == right) {
    if (op == Op::And || op == Op::Or || op == Op::Min || op == Op::Max) return left;
    if (op == Op::Sub || op == Op::Xor) return make_constant(left.type, 0);
  }
  const std::optional<Bits> bits = constant(right);
  const Bits ones = integer_bits(left.type.element, -1);
  switch (op) {
    case Op::Add:
      if (const Value narrow = add_narrowly(instruction); narrow.exists()) return narrow;
      return bits == 0 ? left : gather_offsets(instruction);
    case Op::Sub:
    case Op::Xor:
    case Op::Shl:
    case Op::Shr: return bits == 0 ? left : Value{};
    case Op::Mul: return bits == 0 ? right : bits == 1 ? left : Value{};
    case Op::And: return bits == 0 ? right : bits == ones ? left : Value{};
    case Op::Or: return bits == 0 ? left : bits == ones ? right : Value{};
    case Op::Div:
    case Op::Rem: return bits ? divide(op, left, *bits) : Value{};
    default: return {};
  }
}

Value Simplifier::float_identity(const Instruction& instruction) {
  const Value left = instruction.operands[0];
  const std::optional<Bits> bits = constant(instruction.operands[1]);
  if (!bits) return {};
  const DType type = left.type.element;
  const double right = float_value(type, *bits);
  if (instruction.op == Op::Mul && right == 1) return left;
  if (instruction.op == Op::Add && right == 0 && std::signbit(right)) return left;
  if (instruction.op == Op::Sub && *bits == 0) return left;
  int exponent = 0;
  if (instruction.op != Op::Div || std::abs(std::frexp(right, &exponent)) != 0.5) return {};
  // Within this range the reciprocal is a normal number of every floating type.
  if (std::abs(exponent) > (type == float16 ? 14 : 126)) return {};
  return make(Op::Mul, left.type, {left, make_constant(left.type, float_bits(type, 1 / right))});
}

/// Moves constants to the end of a sum, so that unrolled addresses differ by a displacement alone.
Value Simplifier::gather_offsets(const Instruction& sum) {
  const Type type = sum.result().type;
  for (const int side : {0, 1}) {
    const std::optional<Offset> offset = as_offset(sum.operands[side]);
    if (!offset) continue;
    const Value other = sum.operands[1 - side];
    if (const std::optional<Bits> more = constant(other)) {
      const auto total = static_cast<std::int64_t>(static_cast<Bits>(offset->by) +
                                                   integer_value(type.element, *more));
      const bool fits = integer_value(type.element, integer_bits(type.element, total)) == total;
      const bool no_wrap = fits && offset->no_wrap && itemsize(type.element) < 8;
      return with_integer(Op::Add, offset->from, total, no_wrap ? sum.attributes.flags : 0);
    }
    // A narrower sum would lose its promise not to wrap, which addresses need.
    if (itemsize(type.element) == 8) {
      return with_integer(Op::Add, make(Op::Add, type, {offset->from, other}), offset->by);
    }
  }
  return {};
}

/// Sums of small integers are 64 bits wide, but a few terms of one fit in half the lanes.
Value Simplifier::add_narrowly(const Instruction& sum) {
  const Type type = sum.result().type;
  const auto is_small = [&](Value term) {
    return definition(term).bits > 0 && definition(term).bits < 32;
  };
  if (itemsize(type.element) != 8 || !std::ranges::all_of(sum.operands, is_small)) return {};
  const Type half(type.is_signed() ? int32 : uint32, type.lanes);
  const Value left = make(Op::Cast, half, {sum.operands[0]});
  const Value right = make(Op::Cast, half, {sum.operands[1]});
  return make(Op::Cast, type, {make(Op::Add, half, {left, right})});
}

Value Simplifier::divide(Op op, Value dividend, Bits divisor) {
  const Type type = dividend.type;
  if (!std::has_single_bit(divisor) || divisor > highest_bits(type.element)) return {};
  if (divisor == 1) return op == Op::Div ? dividend : make_constant(type, 0);
  const int shift = std::countr_zero(divisor);
  const auto low_bits = static_cast<std::int64_t>(divisor - 1);
  if (!type.is_signed()) {
    return op == Op::Div ? with_integer(Op::Shr, dividend, shift)
                         : with_integer(Op::And, dividend, low_bits);
  }
  // A shift rounds down, so a negative dividend is first raised to round towards zero.
  const Value sign = with_integer(Op::Shr, dividend, 8 * itemsize(type.element) - 1);
  const Value raised = make(Op::Add, type, {dividend, with_integer(Op::And, sign, low_bits)});
  if (op == Op::Div) return with_integer(Op::Shr, raised, shift);
  return make(Op::Sub, type, {dividend, with_integer(Op::And, raised, ~low_bits)});
}

Value Simplifier::select(const Instruction& instruction) {
  const Value condition = instruction.operands[0];
  const Value yes = instruction.operands[1];
  const Value no = instruction.operands[2];
  if (const std::optional<Bits> bits = constant(condition)) return *bits != 0 ? yes : no;
  if (yes == no) return yes;
  if (condition.type == yes.type && constant(yes) == 1 && constant(no) == 0) return condition;
  if (const Definition& inner = definition(yes);
      inner.op == Op::Select && inner.operands[0] == condition) {
    return make(Op::Select, yes.type, {condition, inner.operands[1], no});
  }
  if (definition(condition).op != Op::Not) return {};
  return make(Op::Select, yes.type, {definition(condition).operands[0], no, yes});
}

Value Simplifier::cast(const Instruction& instruction) {
  const Value operand = instruction.operands[0];
  const Type type = instruction.result().type;
  if (operand.type == type) return operand;
  if (definition(operand).op == Op::Cast && type.is_int()) {
    const Value source = definition(operand).operands[0];
    if (widens(source.type, operand.type) || (source.type.is_bool() && operand.type.is_int())) {
      return make(Op::Cast, type, {source}, instruction.attributes);
    }
  }
  const std::optional<Offset> offset = as_offset(operand);
  if (!offset || !offset->no_wrap || type.is_vector() || !widens(operand.type, type)) return {};
  return with_integer(Op::Add, make(Op::Cast, type, {offset->from}), offset->by, NoWrap);
}

Value Simplifier::extract(const Instruction& instruction) {
  const Value vector = instruction.operands[0];
  const Definition& source = definition(vector);
  if (source.op == Op::Splat) return source.operands[0];
  if (source.op == Op::Const) return make_constant(vector.type.scalar(), source.imm);
  const std::optional<Bits> lane = constant(instruction.operands[1]);
  if (!lane || *lane >= vector.type.lanes) return {};
  if (source.op == Op::Pack) return source.operands[*lane];
  const bool was_inserted = source.op == Op::Insert && constant(source.operands[1]) == lane;
  return was_inserted ? source.operands[2] : Value{};
}

Value Simplifier::permute(const Instruction& instruction) {
  const Value vector = instruction.operands[0];
  const Value pattern = instruction.operands[1];
  if (!definition(pattern).is_constant) return {};
  std::vector<int> lanes(pattern.type.lanes);
  for (int k = 0; k < pattern.type.lanes; ++k) {
    lanes[k] = static_cast<int>(constant_lane(pattern, k) % vector.type.lanes);
  }
  return make(Op::Swizzle, instruction.result().type, {vector, vector},
              {.lanes = std::move(lanes)});
}

}  // namespace lanefuse::passes
