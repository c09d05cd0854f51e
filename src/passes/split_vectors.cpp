#include <algorithm>
#include <numeric>
#include <optional>

#include "ir/evaluate.hpp"
#include "passes/fold_in_halves.hpp"
#include "passes/rebuild.hpp"
#include "passes/substitution.hpp"
#include "passes/vectorize_steps.hpp"
#include "support/bit_types.hpp"

namespace lanefuse::passes {

using namespace lang;
using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

bool any_vector(const std::vector<Value>& values) {
  return std::ranges::any_of(values, [](Value value) { return value.type.is_vector(); });
}

bool touches_vectors(const Instruction& instruction) {
  return any_vector(instruction.operands) || any_vector(instruction.results);
}

DType unsigned_like(ir::Type type) { return unsigned_of_size(itemsize(type.element)); }

Exprs take_apart(Expr vector) {
  Exprs lanes(vector.type().lanes);
  for (int k = 0; k < vector.type().lanes; ++k) lanes[k] = extract(vector, k);
  return lanes;
}

/// Memory is little-endian on every device.
Exprs regroup_bytes(const Exprs& from, ir::Type to) {
  const DType narrow_or_wide = unsigned_like(from[0].type());
  const DType word = unsigned_like(to);
  const int from_bits = 8 * itemsize(narrow_or_wide);
  const int to_bits = 8 * itemsize(word);
  Exprs lanes(to.lanes, constant(word, 0));
  for (int bit = 0; bit < to.lanes * to_bits; bit += std::min(from_bits, to_bits)) {
    const Expr piece = bitcast(narrow_or_wide, from[bit / from_bits]) >> bit % from_bits;
    lanes[bit / to_bits] = lanes[bit / to_bits] | cast(word, piece) << bit % to_bits;
  }
  for (Expr& lane : lanes) lane = bitcast(to.scalar(), lane);
  return lanes;
}

Expr reduce(Exprs lanes, ir::Combine combine) {
  const Op op = ir::combining_op(combine);
  return fold_in_halves(std::move(lanes), [&](Expr a, Expr b) { return apply(op, {a, b}); });
}

class Splitter {
 public:
  void run(ir::Region& body) {
    for (const ir::Parameter& parameter : builder().function().parameters) {
      if (parameter.value.type.is_vector()) lanes_[parameter.value] = take_apart(parameter.value);
    }
    for (Instruction& instruction : body.body) split(instruction);
  }

 private:
  [[nodiscard]] Exprs lanes(Value value) const {
    return lanes_[value].empty() ? Exprs{value} : lanes_[value];
  }

  /// A scalar serves every lane.
  [[nodiscard]] Expr lane(Value value, int k) const {
    return lanes_[value].empty() ? value : lanes_[value][value.type.is_vector() ? k : 0];
  }

  [[nodiscard]] std::vector<Value> flatten(const std::vector<Value>& values) const {
    std::vector<Value> scalars;
    for (const Value value : values) {
      for (int k = 0; k < value.type.lanes; ++k) scalars.push_back(lane(value, k).value());
    }
    return scalars;
  }

  std::vector<Value> define(const std::vector<Value>& values) {
    for (const Value value : values) {
      for (int k = 0; value.type.is_vector() && k < value.type.lanes; ++k) {
        lanes_[value].emplace_back(builder().function().new_value(value.type.scalar()));
      }
    }
    return flatten(values);
  }

  void split(Instruction& instruction) {
    builder().set_location(instruction.location);
    if (instruction.op == Op::Const) constants_[instruction.result()] = instruction.attributes.imm;
    if (has(instruction.op, ir::Structured) || has(instruction.op, ir::Terminator) ||
        !touches_vectors(instruction)) {
      return pass_on(instruction);
    }
    if (instruction.op == Op::Print || moves_whole(instruction)) return keep_whole(instruction);
    Exprs results = rearranged(instruction);
    if (results.empty()) results = lane_by_lane(instruction);
    if (!instruction.results.empty()) lanes_[instruction.result()] = std::move(results);
  }

  void pass_on(Instruction& instruction) {
    instruction.operands = flatten(instruction.operands);
    instruction.results = define(instruction.results);
    for (ir::Region& region : instruction.regions) {
      region = builder().region(define(region.arguments), [&] {
        for (Instruction& nested : region.body) split(nested);
      });
    }
    builder().append(std::move(instruction));
  }

  static bool moves_whole(const Instruction& instruction) {
    const std::size_t count = instruction.operands.size();
    return ((instruction.op == Op::Load && count == 1) ||
            (instruction.op == Op::Store && count == 2)) &&
           !instruction.operands[0].type.is_vector();
  }

  void keep_whole(Instruction& instruction) {
    for (Value& operand : instruction.operands) operand = pack(lanes(operand)).value();
    builder().append(instruction);
    for (const Value result : instruction.results) lanes_[result] = take_apart(result);
  }

  Exprs lane_by_lane(const Instruction& whole) {
    const bool is_access = whole.op == Op::Load || whole.op == Op::Store;
    const ir::Type type = (whole.op == Op::Store ? whole.operands[1] : whole.result()).type;
    const int bytes = type.scalar().bytes(builder().function().address_bits);
    Exprs results;
    for (int k = 0; k < type.lanes; ++k) {
      Instruction part = whole;
      for (Value& operand : part.operands) operand = lane(operand, k).value();
      if (is_access && !whole.operands[0].type.is_vector()) {
        part.operands[0] = advance_bytes(part.operands[0], k * bytes).value();
        part.attributes.align = std::gcd(whole.attributes.align, bytes);
        part.attributes.flags &= ~ir::Streaming;
      }
      for (Value& result : part.results) {
        results.emplace_back(result = builder().function().new_value(type.scalar()));
      }
      builder().append(std::move(part));
    }
    return results;
  }

  /// Whether `index` names lane `k` of `count`.
  static Expr names(Expr index, int k, std::size_t count) {
    return cast(uint32, index) % count == k;
  }

  [[nodiscard]] Expr choose(const Exprs& from, Expr index) const {
    if (const std::optional<ir::Bits> known = constants_[index.value()]) {
      return from[*known % from.size()];
    }
    Expr chosen = from[0];
    for (int k = 1; k < std::ssize(from); ++k) {
      chosen = select(names(index, k, from.size()), from[k], chosen);
    }
    return chosen;
  }

  /// Empty for an operation that works lane by lane.
  [[nodiscard]] Exprs rearranged(const Instruction& instruction) const {
    if (instruction.operands.empty() || instruction.results.empty()) return {};
    const std::vector<Value>& operands = instruction.operands;
    const ir::Type type = instruction.result().type;
    const Exprs first = lanes(operands[0]);
    const auto each_lane = [&](FunctionRef<Expr(int)> make) {
      Exprs made(type.lanes);
      for (int k = 0; k < type.lanes; ++k) made[k] = make(k);
      return made;
    };
    switch (instruction.op) {
      case Op::Bitcast:
        return operands[0].type.lanes == type.lanes ? Exprs{} : regroup_bytes(first, type);
      case Op::Splat: return each_lane([&](int) { return first[0]; });
      case Op::Pack: return each_lane([&](int k) { return lane(operands[k], 0); });
      case Op::Extract:
      case Op::Permute:
        return each_lane([&](int k) { return choose(first, lane(operands[1], k)); });
      case Op::Insert:
        return each_lane([&](int k) {
          return select(names(lane(operands[1], 0), k, type.lanes), lane(operands[2], 0), first[k]);
        });
      case Op::Swizzle:
        return each_lane([&](int k) {
          const int from = instruction.attributes.lanes[k];
          return lane(operands[from / first.size()], from % first.size());
        });
      case Op::Reduce: return {reduce(first, instruction.attributes.combine)};
      default: return {};
    }
  }

  /// Empty for a scalar that stays as it is.
  ValueMap<Exprs> lanes_;
  ValueMap<std::optional<ir::Bits>> constants_;
};

}  // namespace

void split_vectors(ir::Function& kernel) {
  bool needed = false;
  ir::walk(kernel.body, [&](const Instruction& each) { needed |= touches_vectors(each); });
  if (needed) rebuild(kernel, [](ir::Region& body) { Splitter().run(body); });
}

}  // namespace lanefuse::passes
