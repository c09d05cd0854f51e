#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "mathlib/longs.hpp"
#include "passes/emulation.hpp"
#include "passes/rebuild.hpp"
#include "passes/substitution.hpp"
#include "support/fail.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Combine;
using ir::Instruction;
using ir::Op;
using ir::Value;
using mathlib::Long;

namespace {

bool is_long(Value value) { return value.type.is_int() && itemsize(value.type.element) == 8; }

/// A copy of an instruction, for one word.
Expr like(Instruction instruction, ir::Type result, const Exprs& operands) {
  return builder().emit(instruction.op, result, values_of(operands),
                        std::move(instruction.attributes));
}

/// Lane by lane, since the words of a product depend on each other.
Long subgroup_product(Long value) {
  const Expr one = constant(uint32, 1);
  const Expr lane = query(Op::LaneId, int32);
  const Var low(one);
  const Var high(constant(uint32, 0));
  for_(0, query(Op::SubgroupSize, int32), 1, [&](Expr k) {
    const Long sofar = {low.get(), high.get()};
    const Long factor = {shuffle(value.low, k), shuffle(value.high, k)};
    const Long next = choose(subgroup_reduce(Combine::Or, lane == k),
                             long_arithmetic(Op::Mul, false, sofar, factor), sofar);
    low.set(next.low);
    high.set(next.high);
  });
  return {low.get(), high.get()};
}

Long reduce_over_subgroup(Combine combine, bool is_signed, Long value) {
  const auto reduced = [&](Expr word) { return subgroup_reduce(combine, word); };
  if (combine == Combine::Mul) return subgroup_product(value);
  if (combine == Combine::Add) {
    const Expr lowest = reduced(value.low & 0xffff);
    const Expr middle = reduced(value.low >> 16) + (lowest >> 16);
    return {(middle << 16) | (lowest & 0xffff), reduced(value.high) + (middle >> 16)};
  }
  if (combine != Combine::Min && combine != Combine::Max) {
    return {reduced(value.low), reduced(value.high)};
  }
  const Expr high = cast(uint32, reduced(cast(is_signed ? int32 : uint32, value.high)));
  return {reduced(select(value.high == high, value.low, combine == Combine::Min ? -1 : 0)), high};
}

class Splitter {
 public:
  void split(ir::Region& region) {
    for (Instruction& instruction : region.body) {
      values_.apply(instruction);
      builder().set_location(instruction.location);
      const bool is_flow =
          has(instruction.op, ir::Structured) || has(instruction.op, ir::Terminator);
      if (instruction.op == Op::Const)
        constants_[instruction.result()] = instruction.attributes.imm;
      if (!is_flow && std::ranges::any_of(instruction.results, is_long)) {
        lanes_[instruction.result()] = long_result(instruction);
      } else if (is_flow || std::ranges::none_of(instruction.operands, is_long)) {
        pass_on(instruction);
      } else if (instruction.op == Op::Store) {
        store_words(instruction);
      } else {
        values_.replace(instruction.result(), other_result(instruction).value());
      }
    }
  }

 private:
  [[nodiscard]] Long words(Value value) const { return lanes_[value].at(0); }

  [[nodiscard]] std::vector<Value> flatten(const std::vector<Value>& values) const {
    std::vector<Value> flat;
    for (const Value value : values) {
      if (!is_long(value)) flat.push_back(value);
      for (const Long lane : lanes_[value])
        flat.insert(flat.end(), {lane.low.value(), lane.high.value()});
    }
    return flat;
  }

  std::vector<Value> define(const std::vector<Value>& values) {
    const auto word = [] { return builder().function().new_value(uint32); };
    for (const Value value : values) {
      for (int k = 0; is_long(value) && k < value.type.lanes; ++k) {
        lanes_[value].push_back({word(), word()});
      }
    }
    return flatten(values);
  }

  void pass_on(Instruction& instruction) {
    instruction.operands = flatten(instruction.operands);
    instruction.results = define(instruction.results);
    for (ir::Region& region : instruction.regions) {
      region = builder().region(define(region.arguments), [&] { split(region); });
    }
    builder().append(std::move(instruction));
  }

  /// The same access, `offset` bytes further on. Its operands are left to the caller.
  static Instruction displaced(Instruction access, int offset) {
    access.attributes.flags &= ~ir::Streaming;
    if (offset == 0) return access;
    access.operands[0] = advance(access.operands[0], constant(int32, offset), uint8).value();
    access.attributes.align = std::gcd(access.attributes.align, offset);
    return access;
  }

  /// The two words of a lane move together, unless there is a mask.
  static std::vector<Long> load_words(const Instruction& load) {
    const auto part = [&](ir::Type type, int offset) {
      const Instruction moved = displaced(load, offset);
      return like(moved, type, {moved.operands.begin(), moved.operands.end()});
    };
    if (load.operands.size() == 2) return {{part(uint32, 0), part(uint32, 4)}};
    std::vector<Long> lanes(load.result().type.lanes);
    for (int k = 0; k < std::ssize(lanes); ++k) {
      const Expr both = part({uint32, 2}, 8 * k);
      lanes[k] = {extract(both, 0), extract(both, 1)};
    }
    return lanes;
  }

  void store_words(const Instruction& store) const {
    const auto part = [&](Expr value, int offset) {
      Instruction moved = displaced(store, offset);
      moved.operands[1] = value.value();
      builder().append(std::move(moved));
    };
    const std::vector<Long>& lanes = lanes_[store.operands[1]];
    if (store.operands.size() == 3) {
      part(lanes[0].low, 0);
      return part(lanes[0].high, 4);
    }
    for (int k = 0; k < std::ssize(lanes); ++k)
      part(pack(Exprs{lanes[k].low, lanes[k].high}), 8 * k);
  }

  static Long constant_words(Instruction constant) {
    const ir::Bits bits = std::exchange(constant.attributes.imm, constant.attributes.imm >> 32);
    const Expr high = like(constant, uint32, {});
    constant.attributes.imm = bits & 0xffffffff;
    return {like(constant, uint32, {}), high};
  }

  [[nodiscard]] std::vector<Long> long_result(const Instruction& each) const {
    const int count = each.result().type.lanes;
    switch (each.op) {
      case Op::Const: return std::vector(count, constant_words(each));
      case Op::Splat: return std::vector(count, words(each.operands[0]));
      case Op::Load: return load_words(each);
      case Op::Pack: {
        std::vector<Long> lanes(count);
        std::ranges::transform(each.operands, lanes.begin(), [&](Value v) { return words(v); });
        return lanes;
      }
      default:
        ensure(count == 1, "arithmetic on vectors of 64-bit integers");
        return {scalar(each)};
    }
  }

  [[nodiscard]] Long scalar(const Instruction& each) const {
    const std::vector<Value>& in = each.operands;
    const bool is_signed = each.result().type.is_signed();
    if (info(each.op).rule == ir::Rule::Query) {
      return {cast(uint32, like(each, int32, {})), constant(uint32, 0)};
    }
    switch (each.op) {
      case Op::Select: return choose(in[0], words(in[1]), words(in[2]));
      case Op::Cast:
      case Op::Bitcast: return is_long(in[0]) ? words(in[0]) : mathlib::to_long(in[0], is_signed);
      case Op::Extract: return lanes_[in[0]][constants_[in[1]].value() % in[0].type.lanes];
      case Op::Shuffle:
      case Op::Rotate:
        return {like(each, uint32, {words(in[0]).low, in[1]}),
                like(each, uint32, {words(in[0]).high, in[1]})};
      case Op::SubgroupReduce:
        return reduce_over_subgroup(each.attributes.combine, is_signed, words(in[0]));
      default:
        ensure(info(each.op).rule != ir::Rule::Special, "a 64-bit operation that cannot be split");
        return long_arithmetic(each.op, is_signed, words(in.front()), words(in.back()));
    }
  }

  [[nodiscard]] Expr other_result(const Instruction& each) const {
    const std::vector<Value>& in = each.operands;
    if (info(each.op).rule == ir::Rule::Compare) {
      return compare(each.op, in[0].type.is_signed(), words(in[0]), words(in[1]));
    }
    const ir::Type type = each.result().type;
    if (each.op == Op::PtrAdd) return like(each, type, {in[0], cast(int32, words(in[1]).low)});
    ensure(each.op == Op::Cast, "a 64-bit operand that cannot be split");
    if (type.is_pointer()) return cast(type, words(in[0]).low);
    return from_long(type.element, words(in[0]), in[0].type.is_signed());
  }

  Substitution values_;
  ValueMap<std::vector<Long>> lanes_;
  ValueMap<std::optional<ir::Bits>> constants_;
};

}  // namespace

void split_longs(ir::Function& kernel) {
  rebuild(kernel, [](ir::Region& body) { Splitter().split(body); });
}

}  // namespace lanefuse::passes
