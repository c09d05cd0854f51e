#include "ops/reducing.hpp"

#include <map>
#include <mutex>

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

struct Monoid::Definition {
  /// The types of the parts, and whether they may swap.
  using Use = std::pair<std::vector<DType>, bool>;

  [[nodiscard]] graph::ReducerRef trace(const Call& call, const Values& parts,
                                        bool commutative) const {
    require_parts(call, neutral.size(), parts);
    Values a;
    Values b;
    std::vector<ir::Bits> bits;
    for (const Value& part : parts) {
      bits.push_back(graph::scalar_bits(call, neutral[a.size()], part.dtype()));
      a.push_back(graph::placeholder({}, part.dtype(), part.context()));
      b.push_back(graph::placeholder({}, part.dtype(), part.context()));
    }
    const Tracing tracing;
    Inputs results(combine(wrap(a), wrap(b)));
    return graph::traced_reducer(call, a, b, unwrap(call, results), std::move(bits), commutative);
  }

  std::vector<Scalar> neutral;
  Function combine;
  /// Held while tracing too, so the operator never runs twice at once.
  std::mutex mutex;
  std::map<Use, graph::ReducerRef> traces;
};

Monoid::Monoid(std::vector<Scalar> neutral, Function combine)
    : definition_(std::make_shared<Definition>()) {
  if (neutral.empty()) fail<InvalidArgument>("Monoid: the neutral element has no parts");
  if (!combine) fail<InvalidArgument>("Monoid: the operator is an empty function");
  definition_->neutral = std::move(neutral);
  definition_->combine = std::move(combine);
}

struct detail::MonoidAccess {
  static graph::ReducerRef reducer(const Call& call, const Monoid& monoid, const Values& parts) {
    if (monoid.builtin_ != BuiltinMonoid::None)
      return builtin_reducer(call, monoid.builtin_, parts);
    if (!monoid.definition_) call.fail<InvalidArgument>("the Monoid was moved from");
    Monoid::Definition& definition = *monoid.definition_;
    Monoid::Definition::Use use{{}, monoid.commutative_};
    for (const Value& part : parts) use.first.push_back(part.dtype());
    const std::scoped_lock lock(definition.mutex);
    graph::ReducerRef& reducer = definition.traces[use];
    if (!reducer) reducer = definition.trace(call, parts, monoid.commutative_);
    return reducer;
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
