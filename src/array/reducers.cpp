#include "array/reducers.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "array/topology.hpp"

namespace lanefuse::graph {

using lang::Expr;
using lang::Exprs;

namespace {

struct SimpleReduction {
  std::string_view name;
  ir::Op op;
  ir::Bits neutral;
};

SimpleReduction describe(ir::Combine combine, DType type) {
  switch (combine) {
    case ir::Combine::Add: return {"sum", ir::Op::Add, 0};
    case ir::Combine::Mul: return {"prod", ir::Op::Mul, ir::integer_bits(type, 1)};
    case ir::Combine::Min: return {"min", ir::Op::Min, ir::highest_bits(type)};
    case ir::Combine::Max: return {"max", ir::Op::Max, ir::lowest_bits(type)};
    case ir::Combine::And: return {"all", ir::Op::And, ir::integer_bits(type, -1)};
    case ir::Combine::Or: return {"any", ir::Op::Or, 0};
    case ir::Combine::Xor: return {"xor", ir::Op::Xor, 0};
    case ir::Combine::Exchange: break;
  }
  bug("exchange is no reduction");
}

/// Whether `challenger` is strictly more extreme, NaN being the most extreme of all.
Expr beats(Extreme extreme, Expr challenger, Expr holder) {
  const Expr no_better = extreme == Extreme::Greatest ? challenger <= holder : challenger >= holder;
  return holder.type().is_float() ? (!no_better) & (holder == holder) : !no_better;
}

Exprs choose(Expr take_second, std::span<const Expr> pairs) {
  return {select(take_second, pairs[2], pairs[0]), select(take_second, pairs[3], pairs[1])};
}

Reducer pair_reducer(Extreme extreme, DType value, DType index) {
  const bool greatest = extreme == Extreme::Greatest;
  Reducer reducer{.name = greatest ? "argmax" : "argmin",
                  .types = {value, index},
                  .neutral = {greatest ? ir::lowest_bits(value) : ir::highest_bits(value),
                              ir::highest_bits(index)}};
  reducer.combine = reducer.append = builtin_function(
      reducer.name, std::array{value, index, value, index}, [&](std::span<const Expr> x) {
        const Expr wins_tie = (!beats(extreme, x[0], x[2])) & (x[3] < x[1]);
        return choose(beats(extreme, x[2], x[0]) | wins_tie, x);
      });
  return reducer;
}

/// Whether swapping the two halves of the parameters gives the same expressions, up to the order of
/// commutative operands.
bool is_symmetric(const ir::Function& code) {
  std::map<std::vector<std::uint64_t>, std::uint64_t> numbers;
  const auto number_results = [&](std::size_t rotation) {
    std::vector<std::uint64_t> number(code.value_count);
    const std::size_t count = code.parameters.size();
    for (std::size_t i = 0; i < count; ++i) {
      number[code.parameters[i].value.id] = (i + rotation) % count;
    }
    std::vector<std::uint64_t> key;
    for (const ir::Instruction& instruction : code.body.body) {
      key.clear();
      for (const ir::Value operand : instruction.operands) key.push_back(number[operand.id]);
      if (instruction.results.empty()) continue;
      if (has(instruction.op, ir::Commutative)) std::ranges::sort(key);
      key.insert(key.end(), {static_cast<std::uint64_t>(instruction.op), instruction.attributes.imm,
                             static_cast<std::uint64_t>(instruction.result().type.element)});
      number[instruction.result().id] = numbers.emplace(key, count + numbers.size()).first->second;
    }
    return key;
  };
  const bool is_plain = std::ranges::all_of(code.body.body, [](const ir::Instruction& instruction) {
    return instruction.op == ir::Op::Return ||
           (has(instruction.op, ir::Pure) && instruction.attributes.lanes.empty());
  });
  return is_plain && number_results(0) == number_results(code.parameters.size() / 2);
}

Exprs inline_graph(const Call& call, const Values& parameters, std::span<const Expr> arguments,
                   const Values& results) {
  const Topology graph(results);
  std::vector<Exprs> computed(graph.size());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (const int at = graph.find(*parameters[i].node); at >= 0) computed[at] = {arguments[i]};
  }
  for (int number = 0; number < graph.size(); ++number) {
    const Node& node = graph[number].node();
    if (!computed[number].empty()) continue;
    if (const auto* fill = node.as<Constant>(); fill != nullptr && node.shape.empty()) {
      computed[number] = {lang::from_bits(node.types.front(), fill->bits)};
      continue;
    }
    if (!node.is<Map>() || !node.shape.empty() || node.is_evaluated()) {
      call.fail<InvalidArgument>(
          "a monoid's operator may use only its arguments, host numbers and element-wise "
          "functions, but this one uses '{}' of shape {}",
          node.is_evaluated() ? "a captured array" : node.name(), to_string(node.shape));
    }
    Exprs inputs;
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      inputs.push_back(computed[graph[number].inputs[i]][node.inputs()[i].result]);
    }
    computed[number] = lang::call(node.as<Map>()->function->code, inputs);
  }
  Exprs outputs;
  for (const Value& result : results) {
    outputs.push_back(computed[graph.find(*result.node)][result.result]);
  }
  return outputs;
}

}  // namespace

ReducerRef simple_reducer(ir::Combine combine, DType type) {
  if (type == bool_ && combine == ir::Combine::Min) combine = ir::Combine::And;
  if (type == bool_ && combine == ir::Combine::Max) combine = ir::Combine::Or;
  const SimpleReduction reduction = describe(combine, type);
  const ScalarFunctionRef function = builtin_function(
      reduction.name, std::array{type, type},
      [&](std::span<const Expr> x) { return Exprs{lang::apply(reduction.op, {x[0], x[1]})}; });
  return std::make_shared<Reducer>(Reducer{.name = std::string(reduction.name),
                                           .types = {type},
                                           .neutral = {reduction.neutral},
                                           .combine = function,
                                           .append = function,
                                           .native = combine});
}

ReducerRef arg_reducer(Extreme extreme, DType value, DType index) {
  return std::make_shared<Reducer>(pair_reducer(extreme, value, index));
}

ReducerRef position_reducer(Extreme extreme, DType value, DType index) {
  Reducer reducer = pair_reducer(extreme, value, index);
  // The neutral pair survives only when every value equals its own, and then position 0 is right.
  reducer.neutral.back() = 0;
  reducer.append = builtin_function(
      reducer.name + "_append", std::array{value, index, value, index},
      [&](std::span<const Expr> x) { return choose(beats(extreme, x[2], x[0]), x); });
  return std::make_shared<Reducer>(std::move(reducer));
}

ReducerRef traced_reducer(const Call& call, const Values& a, const Values& b, const Values& results,
                          std::vector<ir::Bits> neutral, bool known_commutative) {
  if (results.size() != a.size()) {
    call.fail<InvalidArgument>("the monoid's operator takes tuples of {} but returns one of {}",
                               a.size(), results.size());
  }
  Reducer reducer{.name = "reduce", .neutral = std::move(neutral)};
  for (std::size_t part = 0; part < a.size(); ++part) {
    if (results[part].dtype() != a[part].dtype()) {
      call.fail<TypeError>("the monoid's operator takes {} but returns {}; convert with astype",
                           to_string(a[part].dtype()), to_string(results[part].dtype()));
    }
    reducer.types.push_back(a[part].dtype());
  }
  Values parameters = a;
  parameters.insert(parameters.end(), b.begin(), b.end());
  std::vector<DType> types = reducer.types;
  types.insert(types.end(), reducer.types.begin(), reducer.types.end());
  reducer.combine = reducer.append =
      record_function("monoid", types, [&](std::span<const Expr> arguments) {
        return inline_graph(call, parameters, arguments, results);
      });
  reducer.commutative = known_commutative || is_symmetric(reducer.combine->code);
  return std::make_shared<Reducer>(std::move(reducer));
}

}  // namespace lanefuse::graph
