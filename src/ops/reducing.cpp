#include "ops/reducing.hpp"

#include "api/evaluate.hpp"
#include "array/primitives.hpp"
#include "array/reducers.hpp"
#include "array/types.hpp"

namespace lanefuse {

using namespace api;
using detail::BuiltinMonoid;

namespace {

void require_parts(const Call& call, std::size_t wanted, const Values& parts) {
  if (parts.size() != wanted) {
    call.fail<InvalidArgument>("the monoid works on tuples of {}, but {} arrays were given", wanted,
                               parts.size());
  }
}

ir::Combine combine_of(BuiltinMonoid builtin) {
  switch (builtin) {
    case BuiltinMonoid::Add: return ir::Combine::Add;
    case BuiltinMonoid::Mul: return ir::Combine::Mul;
    case BuiltinMonoid::Min: return ir::Combine::Min;
    case BuiltinMonoid::Max: return ir::Combine::Max;
    case BuiltinMonoid::And: return ir::Combine::And;
    case BuiltinMonoid::Or: return ir::Combine::Or;
    case BuiltinMonoid::Xor: return ir::Combine::Xor;
    default: bug("a monoid over pairs has no single operation");
  }
}

graph::ReducerRef builtin_reducer(const Call& call, BuiltinMonoid builtin, const Values& parts) {
  const DType type = parts.front().dtype();
  if (builtin == BuiltinMonoid::ArgMin || builtin == BuiltinMonoid::ArgMax) {
    require_parts(call, 2, parts);
    if (!is_integer(parts.back().dtype())) {
      call.fail<TypeError>("the indices are {}, not integers", to_string(parts.back().dtype()));
    }
    const bool least = builtin == BuiltinMonoid::ArgMin;
    return graph::arg_reducer(least ? graph::Extreme::Least : graph::Extreme::Greatest, type,
                              parts.back().dtype());
  }
  require_parts(call, 1, parts);
  const bool is_arithmetic = builtin == BuiltinMonoid::Add || builtin == BuiltinMonoid::Mul;
  const bool is_bitwise = builtin >= BuiltinMonoid::And;
  if ((is_arithmetic && type == bool_) || (is_bitwise && is_floating(type))) {
    call.fail<TypeError>("this monoid does not work on {}; convert with astype", to_string(type));
  }
  return graph::simple_reducer(combine_of(builtin), type);
}

}  // namespace

struct detail::MonoidAccess {
  static graph::ReducerRef reducer(const Call& call, const Monoid& monoid, const Values& parts) {
    if (monoid.builtin_ != BuiltinMonoid::None)
      return builtin_reducer(call, monoid.builtin_, parts);
    require_parts(call, monoid.neutral_.size(), parts);
    Values a;
    Values b;
    std::vector<ir::Bits> neutral;
    for (const Value& part : parts) {
      neutral.push_back(graph::scalar_bits(call, monoid.neutral_[a.size()], part.dtype()));
      a.push_back(graph::placeholder({}, part.dtype(), part.context()));
      b.push_back(graph::placeholder({}, part.dtype(), part.context()));
    }
    const Tracing tracing;
    Inputs results(monoid.combine_(wrap(a), wrap(b)));
    return graph::traced_reducer(call, a, b, unwrap(call, results), std::move(neutral),
                                 monoid.commutative_);
  }
};

graph::ReducerRef ops::reducer_for(const Call& call, const Monoid& monoid, const Values& parts) {
  return detail::MonoidAccess::reducer(call, monoid, parts);
}

Value ops::widened(Value x) {
  return x.dtype() == float16 ? graph::cast(std::move(x), float32) : x;
}

Value ops::accumulate(ir::Combine combine, Value x, graph::AxisSet axes) {
  x = widened(std::move(x));
  graph::ReducerRef reducer = graph::simple_reducer(combine, x.dtype());
  return graph::reduce(std::move(reducer), {std::move(x)}, axes).front();
}

}  // namespace lanefuse
