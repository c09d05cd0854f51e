#include <lanefuse/elementwise.hpp>

#include "autodiff/rules.hpp"
#include "autodiff/scalar_derivative.hpp"

namespace lanefuse::autodiff {

using namespace graph;

namespace {

/// For the few functions whose formulas differentiate badly: through an infinity on the way, or
/// through a branch that is taken at a single point.
std::optional<Value> closed_form(const Call& call, const Entry& entry, int input,
                                 const Value& cotangent) {
  const auto times_cotangent = [&](Array slope) {
    return api::unwrap(call, api::wrap(cotangent) * std::move(slope));
  };
  const std::string_view name = entry.node->name();
  if (name == "sign") return Value{};
  if (name == "remainder") {
    if (input == 0) return cotangent;
    return times_cotangent(-floor_divide(api::wrap(entry.inputs[0]), api::wrap(entry.inputs[1])));
  }
  if (name == "sigmoid") {
    const Array y = api::wrap(Value{entry.node});
    return times_cotangent(y * (1 - y));
  }
  if (name == "logaddexp") {
    const Array own = api::wrap(entry.inputs[input]);
    const Array other = api::wrap(entry.inputs[1 - input]);
    return times_cotangent(sigmoid(where(isinf(own) & (own == other), 0, own - other)));
  }
  return std::nullopt;
}

Value from_result(const Call& call, const Entry& entry, int input, int result,
                  const Value& cotangent) {
  const Map& operation = *entry.node->as<Map>();
  if (std::optional<Value> known = closed_form(call, entry, input, cotangent)) return *known;
  if (operation.may_contract && cotangent.dtype() == entry.inputs[input].dtype())
    return map(operation, {cotangent, entry.inputs[1 - input]}).front();

  const ScalarDerivative derivative = scalar_derivative(call, *operation.function, input, result);
  if (derivative.kind == ScalarDerivative::Kind::Zero) return {};
  if (derivative.kind == ScalarDerivative::Kind::Identity) return cotangent;
  Values offered = entry.inputs;
  for (int k = 0; k < std::ssize(entry.node->types); ++k) offered.push_back({entry.node, k});
  offered.push_back(cotangent);
  Values operands;
  operands.reserve(derivative.operands.size());
  for (const int k : derivative.operands) operands.push_back(offered[k]);
  return map({derivative.function, operation.is_internal}, std::move(operands)).front();
}

}  // namespace

Value input_cotangent(const Call& call, const Entry& map, int input, const Values& cotangents) {
  Value total;
  for (int result = 0; result < std::ssize(cotangents); ++result) {
    if (cotangents[result].node)
      total = plus(std::move(total), from_result(call, map, input, result, cotangents[result]));
  }
  return total;
}

void map_rule(Backward& backward, const Entry& entry, const Values& cotangents) {
  for (int input = 0; input < std::ssize(entry.inputs); ++input) {
    if (backward.wants(entry.inputs[input]))
      backward.add(entry.inputs[input], input_cotangent(backward.call(), entry, input, cotangents));
  }
}

}  // namespace lanefuse::autodiff
