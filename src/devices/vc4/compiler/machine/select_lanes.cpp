// Values change lanes only by rotating a whole vector, or by spreading lane 0 through r5.

#include <algorithm>
#include <bit>

#include "devices/vc4/compiler/machine/selector.hpp"
#include "ir/evaluate.hpp"

namespace lanefuse::vc4::compiler {

using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

constexpr int last_lane = lane_count - 1;

Operation rotation(Operand vector, int by) {
  return {.kind = Operation::Kind::Rotate, .a = vector, .bits = static_cast<std::uint32_t>(by)};
}

}  // namespace

void Selector::select_lanes(const Instruction& instruction) {
  const Value result = instruction.result();
  const std::vector<Value>& operands = instruction.operands;
  const Value first = operands[0];
  std::vector<Source> sources;
  switch (instruction.op) {
    case Op::Splat: forms_[result] = Forms(forms_[first]); return;
    case Op::Extract:
      return define(result, broadcast(get(first), lane_index(operands[1], first.type.lanes)),
                    width(first));
    case Op::Insert: {
      emit_.test(
          alu(AddOp::Xor, {}, emit_.lane_numbers(), lane_index(operands[1], first.type.lanes)));
      const Operand changed = emit_.copy(get(first));
      emit_.move_if(Condition::Zero, changed, get(operands[2]));
      return define(result, changed);
    }
    case Op::Permute: return define(result, permute(first, operands[1]), width(first));
    case Op::Reduce:
      return define_from_low_bits(result, reduce(first, instruction.attributes.combine));
    case Op::Pack:
      for (const Value operand : operands) sources.push_back(trace({operand}));
      break;
    default:
      for (const int lane : instruction.attributes.lanes) {
        sources.push_back(trace({operands[lane / first.type.lanes], lane % first.type.lanes}));
      }
  }
  int widest = 0;
  for (const Value operand : operands) widest = std::max(widest, width(operand));
  define(result, assemble(sources), widest);
}

Operand Selector::rotate(Operand vector, int by) {
  by &= last_lane;
  return by == 0 || vector.is_immediate() ? vector : emit_.value(rotation(vector, by));
}

Operand Selector::broadcast(Operand vector, Operand lane) {
  if (vector.is_immediate()) return vector;
  Operation to_first =
      lane == immediate(0) ? move({}, vector) : rotation(vector, -lane.index & last_lane);
  if (!lane.is_immediate()) {
    emit_.append(alu(AddOp::Sub, r5, immediate(0), lane));
    to_first = rotation(vector, 0);
    to_first.b = r5;
  }
  to_first.result = r5;
  emit_.append(to_first);
  return emit_.copy(r5);
}

/// A vector of three is only ever indexed by a constant.
Operand Selector::lane_index(Value index, int lanes) {
  if (get(index).is_immediate()) return immediate(get(index).index % lanes);
  if (width(index) < static_cast<int>(std::bit_width<unsigned>(lanes))) return get(index);
  return emit_.apply(AddOp::And, get(index), immediate(lanes - 1));
}

/// Looks through what only moves lanes about.
Selector::Source Selector::trace(Source source) const {
  const Instruction* by = definitions_.of(source.value);
  if (by == nullptr) return source;
  const std::vector<Value>& operands = by->operands;
  if (by->op == Op::Splat) return trace({operands[0]});
  if (by->op == Op::Pack && definitions_.uses(source.value) <= source.value.type.lanes &&
      !get(operands[source.lane]).is_immediate()) {
    return trace({operands[source.lane]});
  }
  if (by->op == Op::Swizzle) {
    const int lane = by->attributes.lanes[source.lane];
    return trace({operands[lane / operands[0].type.lanes], lane % operands[0].type.lanes});
  }
  if (by->op != Op::Extract || !get(operands[1]).is_immediate()) return source;
  return trace({operands[0], static_cast<int>(get(operands[1]).index % operands[0].type.lanes)});
}

/// Two bits of every lane can be loaded at once. Nothing if the lanes have no such short form.
Operand Selector::constant_lanes(std::span<const std::uint32_t> lanes) {
  const std::uint32_t step = lanes[1] - lanes[0];
  const auto plus = [&](Operand vector, std::uint32_t base) {
    return base == 0 ? vector : emit_.apply(AddOp::Add, vector, immediate(base));
  };
  const auto breaks_step = [&](std::uint32_t a, std::uint32_t b) { return b - a != step; };
  if (step != 0 && std::ranges::adjacent_find(lanes, breaks_step) == lanes.end()) {
    const Factor by = {immediate(step), static_cast<int>(std::bit_width(step))};
    return plus(multiply({emit_.lane_numbers(), 4}, by), lanes[0]);
  }
  const auto breaks_halving = [](std::uint32_t a, std::uint32_t b) { return b != a >> 1; };
  if (std::ranges::adjacent_find(lanes, breaks_halving) == lanes.end()) {
    return emit_.apply(AddOp::Shr, immediate(lanes[0]), emit_.lane_numbers());
  }
  const auto [least, most] = std::ranges::minmax(lanes);
  if (most - least > 0xff) return {};
  Operand sum;
  for (int shift = 0; shift == 0 || (most - least) >> shift != 0; shift += 2) {
    std::uint32_t payload = 0;
    for (std::size_t k = 0; k < lanes.size(); ++k) {
      const std::uint32_t digit = (lanes[k] - least) >> shift;
      payload |= (digit & 1) << k | (digit >> 1 & 1) << (lane_count + k);
    }
    const Operand digits = emit_.value(load_immediate({}, payload, LoadMode::UnsignedLanes));
    sum = shift == 0
              ? digits
              : emit_.apply(AddOp::Or, sum, emit_.apply(AddOp::Shl, digits, immediate(shift)));
  }
  return plus(sum, least);
}

Operand Selector::assemble(std::span<const Source> sources) {
  std::vector<std::uint32_t> constants;
  for (const Source& source : sources) {
    if (get(source.value).is_immediate()) constants.push_back(get(source.value).index);
  }
  if (constants.size() == sources.size()) {
    if (const Operand vector = constant_lanes(constants); vector.exists()) return vector;
  }

  // One conditional move serves all the lanes that have one value, or come the same distance.
  struct Piece {
    Operand from;
    int rotation = 0;
    std::optional<int> spread_lane;
    unsigned lanes = 0;
  };
  std::vector<Piece> pieces;
  for (int k = 0; k < std::ssize(sources); ++k) {
    const Source& source = sources[k];
    Piece wanted = {get(source.value)};
    if (source.value.type.is_vector() && !wanted.from.is_immediate()) {
      const auto is_same = [&](Source each) {
        return each.value == source.value && each.lane == source.lane;
      };
      if (std::ranges::count_if(sources, is_same) > 2) {
        wanted.spread_lane = source.lane;
      } else {
        wanted.rotation = (k - source.lane) & last_lane;
      }
    }
    const auto piece = std::ranges::find_if(pieces, [&](const Piece& each) {
      return each.from == wanted.from && each.rotation == wanted.rotation &&
             each.spread_lane == wanted.spread_lane;
    });
    (piece == pieces.end() ? pieces.emplace_back(wanted) : *piece).lanes |= 1U << k;
  }
  Operand vector;
  for (const Piece& piece : pieces) {
    const Operand moved = piece.spread_lane ? broadcast(piece.from, immediate(*piece.spread_lane))
                                            : rotate(piece.from, piece.rotation);
    if (pieces.size() == 1) return moved;
    if (vector.exists()) {
      emit_.move_if(emit_.test_lanes(piece.lanes), vector, moved);
    } else {
      vector = emit_.copy(moved);
    }
  }
  return vector;
}

Operand Selector::permute(Value vector, Value pattern) {
  const Operand wanted = lane_index(pattern, vector.type.lanes);
  const Operand distance = emit_.apply(
      AddOp::And, emit_.apply(AddOp::Sub, emit_.lane_numbers(), wanted), immediate(last_lane));
  const Operand result = emit_.copy(get(vector));
  for (int by = 1; by < lane_count; ++by) {
    const Operand moved = rotate(get(vector), by);
    emit_.test(alu(AddOp::Xor, {}, distance, immediate(by)));
    emit_.move_if(Condition::Zero, result, moved);
  }
  return result;
}

Operand Selector::reduce(Value vector, ir::Combine how) {
  Operand partial = get(vector);
  for (int half = vector.type.lanes / 2; half > 0; half /= 2) {
    partial = combine(ir::combining_op(how), vector.type, partial, rotate(partial, -half));
  }
  // Floats can come out differently in each lane, by the order of two infinities.
  const bool is_spread = vector.type.lanes == lane_count && !vector.type.is_float();
  return is_spread ? partial : broadcast(partial, immediate(0));
}

}  // namespace lanefuse::vc4::compiler
