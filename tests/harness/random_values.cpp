#include "harness/random_values.hpp"

#include <bit>

#include "backend/limits.hpp"
#include "ir/evaluate.hpp"

namespace lanefuse::test {

using namespace lang;
using ir::Op;
using ir::Type;

namespace {

constexpr std::array unsigned_types = {uint8, uint16, uint32, uint64};

DType unsigned_of(int bytes) { return unsigned_types.at(std::countr_zero<unsigned>(bytes)); }

}  // namespace

Expr without_nan(Expr value) {
  return value.type().is_float() ? select(is_nan(value), 7, value) : value;
}

Expr fingerprint(Expr value) {
  Expr print = constant(uint32, 0);
  for (int k = 0; k < value.type().lanes; ++k) {
    Expr lane = without_nan(extract(value, k));
    if (lane.type().is_float()) lane = bitcast(unsigned_of(itemsize(lane.dtype())), lane);
    print = print * 31 + cast(uint32, lane);
    if (itemsize(lane.dtype()) == 8) print = print * 31 + cast(uint32, lane >> 32);
  }
  return print;
}

ir::Combine any_combine(Dice& dice, Type type) {
  const int first = type.is_bool() ? 4 : 0;
  const int end = type.is_float() ? 4 : 7;
  return static_cast<ir::Combine>(first + dice.below(end - first));
}

DType RandomValues::within_traits(DType type) const {
  if (is_floating(type) && (!backend::supports(traits_, type) || !has_ieee_floats(traits_))) {
    type = unsigned_of(itemsize(type));
  }
  return backend::supports(traits_, type) ? type : uint32;
}

Type RandomValues::any_type() {
  const auto element = dice_.one_in(3) ? int32 : within_traits(static_cast<DType>(dice_.below(12)));
  if (element == bool_ || !dice_.one_in(6)) return element;
  return {element, dice_.pick({2, 2, 3, 4, 4, 4, 8, 16})};
}

void RandomValues::scoped(FunctionRef<void()> region) {
  const std::size_t size = pool_.size();
  region();
  pool_.resize(size);
}

Expr RandomValues::constant(Type type) {
  if (dice_.one_in(6)) {
    const DType element = type.element;
    return from_bits(type, dice_.one_in(2) ? ir::lowest_bits(element) : ir::highest_bits(element));
  }
  if (type.is_float() && dice_.one_in(2)) return lang::constant(type, (dice_.below(9) - 4) * -0.25);
  return lang::constant(type, dice_.pick({0, 1, -1, 2, 3, 4, 7, 16, -8, 100, 1000003}));
}

Expr RandomValues::value(Type type) {
  if (dice_.one_in(6)) return constant(type);
  // Recent values make longer chains.
  const std::size_t reach = dice_.one_in(2) ? pool_.size() : std::min<std::size_t>(pool_.size(), 4);
  const Expr source = pool_[pool_.size() - 1 - dice_.below(reach)];
  if (type == bool_ && source.type() != bool_) {
    return (fingerprint(source) >> dice_.below(3) & dice_.pick({1, 1, 3})) != 0;
  }
  if (source.type().lanes == type.lanes) return cast(type, source);
  if (!type.is_vector()) return cast(type, extract(source, dice_.below(source.type().lanes)));
  Exprs lanes(type.lanes);
  for (Expr& lane : lanes) lane = value(type.scalar());
  return pack(lanes);
}

Expr RandomValues::arithmetic(Type type) {
  ir::OpInfo chosen = dice_.pick(ir::all_ops());
  while (has(chosen.op, ir::Library) || ir::lane_function(chosen.op, type.element) == nullptr ||
         (chosen.rule == ir::Rule::Compare && type.is_vector())) {
    chosen = dice_.pick(ir::all_ops());
  }
  Exprs operands(chosen.operands);
  for (Expr& operand : operands) operand = value(type);
  if (chosen.op == Op::Copysign) operands[1] = without_nan(operands[1]);
  return builder().apply(chosen.op, values_of(operands));
}

Expr RandomValues::rearrangement(Type type) {
  const ir::Value vector = value(type).value();
  const auto any = [&](Type wanted) { return value(wanted).value(); };
  switch (dice_.below(6)) {
    case 0: return builder().emit(Op::Extract, type.scalar(), {vector, any(int32)});
    case 1: return builder().emit(Op::Insert, type, {vector, any(int32), any(type.scalar())});
    case 2: return builder().emit(Op::Permute, type.with_lanes(2), {vector, any({int32, 2})});
    case 3: return builder().emit(Op::Splat, type, {any(type.scalar())});
    case 4:
      if (type.lanes == 3) break;
      return builder().emit(Op::Reduce, type.scalar(), {vector},
                            {.combine = any_combine(dice_, type)});
    default: break;
  }
  std::vector<int> lanes(dice_.pick({2, 3, 4}));
  for (int& lane : lanes) lane = dice_.below(2 * type.lanes);
  return builder().emit(Op::Swizzle, type.with_lanes(static_cast<int>(lanes.size())),
                        {vector, any(type)}, {.lanes = lanes});
}

Expr RandomValues::reinterpretation(Type type) {
  const auto element = within_traits(static_cast<DType>(1 + dice_.below(11)));
  const int lanes = type.bytes(64) / itemsize(element);
  const bool fits = !type.is_bool() && lanes * itemsize(element) == type.bytes(64) && lanes <= 16 &&
                    std::has_single_bit<unsigned>(lanes);
  return fits ? bitcast({element, lanes}, without_nan(value(type))) : arithmetic(type);
}

Expr RandomValues::compute() {
  const Type type = any_type();
  Expr result;
  if (dice_.one_in(8)) {
    const Expr condition = value(bool_);
    const Expr yes = value(type);
    result = select(condition, yes, value(type));
  } else if (dice_.one_in(10)) {
    result = reinterpretation(type);
  } else {
    result = type.is_vector() && dice_.one_in(2) ? rearrangement(type) : arithmetic(type);
  }
  offer(result);
  return result;
}

}  // namespace lanefuse::test
