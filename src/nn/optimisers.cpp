#include <cmath>
#include <limits>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/nn/optimisers.hpp>

#include "array/types.hpp"
#include "fusion/executor.hpp"
#include "nn/operands.hpp"
#include "sparse/matrix.hpp"
#include "sparse/sample.hpp"

namespace lanefuse::nn {

namespace {

void require_within(const Call& call, std::string_view what, double value, double below) {
  if (value >= 0 && value < below) return;
  call.fail<InvalidArgument>("{} is {}; it must be at least 0 and {}", what, value,
                             std::isinf(below) ? "finite" : fmt::format("below {}", below));
}

/// Small updates and squares would vanish in float16.
DType working_type(const Array& weight) { return std::max(weight.dtype(), float32); }

WeightSpecs specs_of(const Call& call, const Weights& weights) {
  WeightSpecs specs;
  for (const auto& [name, weight] : weights) {
    if (!detail::ArrayAccess::node(weight)) call.fail<InvalidArgument>("'{}' holds nothing", name);
    if (!is_floating(weight.dtype()))
      call.fail<TypeError>("'{}' is {}, not floating", name, to_string(weight.dtype()));
    specs[name] = {weight.shape()};
  }
  return specs;
}

/// `x`, which has the weight's shape, at only those entries that the weight stores.
Array stored_part(const Call& call, Array x, const Array& weight) {
  const auto matrix = api::as_sparse(weight);
  if (!matrix) return x;
  const api::Value whole = api::unwrap(call, std::move(x));
  const auto lock = fusion::lock_graphs(whole.context());
  return api::wrap(sparse::sample(whole.node, matrix->pattern)[whole.result]);
}

/// The inverse of `stored_part`.
Array in_form_of(const Call& call, Array stored, const Array& weight) {
  const auto matrix = api::as_sparse(weight);
  if (!matrix) return stored;
  return api::wrap(sparse::handle({matrix->pattern, api::unwrap(call, std::move(stored))}));
}

/// What an optimiser keeps for each weight, under that weight's name with this in front.
struct Slot {
  std::string prefix;
  bool is_single_number = false;
};

OptimiserState zeros_for(const Call& call, const Weights& weights, std::span<const Slot> slots) {
  specs_of(call, weights);
  OptimiserState state;
  for (const auto& [name, weight] : weights) {
    for (const Slot& slot : slots) {
      const Shape stored = weight.is_sparse() ? Shape{weight.nnz()} : weight.shape();
      state[slot.prefix + name] =
          zeros(slot.is_single_number ? Shape{} : stored, working_type(weight), weight.device());
    }
  }
  return state;
}

/// From a weight and its gradient to the direction of descent. It replaces what `kept` holds, which
/// is one array for each slot.
using Rule = FunctionRef<Array(const Array& weight, const Array& gradient, std::span<Array> kept)>;

std::pair<Weights, OptimiserState> descend(const Call& call, const Weights& weights,
                                           const Weights& gradients, const OptimiserState& state,
                                           const Operand& rate, std::span<const Slot> slots,
                                           Rule rule) {
  if (rate.scalar) {
    require_within(call, "the rate", graph::to_double(*rate.scalar), INFINITY);
  } else if (api::unwrap(call, Array(rate.array)).rank() != 0) {
    call.fail<ShapeError>("the rate has shape {}, not ()", to_string(rate.array.shape()));
  }
  if (const auto problem = mismatch(gradients, specs_of(call, weights)))
    call.fail<ShapeError>("the gradients do not fit the weights: {}", *problem);
  if (const auto problem = mismatch(state, specs_of(call, zeros_for(call, weights, slots))))
    call.fail<ShapeError>("the state is not what init gives for these weights: {}", *problem);

  std::pair<Weights, OptimiserState> next;
  for (const auto& [name, weight] : weights) {
    const auto working = [&, &model = weight](const Array& x) {
      return on_device_of(call, x, model).astype(working_type(model));
    };
    std::vector<Array> kept;
    kept.reserve(slots.size());
    for (const Slot& slot : slots) kept.push_back(working(state.at(slot.prefix + name)));
    const Array now = stored_part(call, working(weight), weight);
    const Array direction = rule(now, stored_part(call, working(gradients.at(name)), weight), kept);
    const Array change = direction * (rate.scalar ? rate : Operand(working(rate.array)));
    next.first[name] = in_form_of(call, (now - change).astype(weight.dtype()), weight);
    for (std::size_t k = 0; k < slots.size(); ++k) next.second[slots[k].prefix + name] = kept[k];
  }
  return next;
}

std::vector<Slot> slots_of(const SGDOptions& options) {
  return options.momentum == 0 ? std::vector<Slot>() : std::vector<Slot>{{"velocity."}};
}

/// The last two are the means of a gradient of ones, 1 - beta^steps, which correct the first two.
std::vector<Slot> adam_slots() {
  return {{"mean."}, {"square."}, {"mean_share.", true}, {"square_share.", true}};
}

}  // namespace

SGD::SGD(const SGDOptions& options, Caller caller) : options_(options) {
  const Call call{"nn::SGD", caller};
  require_within(call, "momentum", options.momentum, 1);
  require_within(call, "weight_decay", options.weight_decay, INFINITY);
}

OptimiserState SGD::init(const Weights& weights) const {
  return zeros_for({"nn::SGD::init"}, weights, slots_of(options_));
}

std::pair<Weights, OptimiserState> SGD::step(const Weights& weights, const Weights& gradients,
                                             const OptimiserState& state, Operand rate) const {
  const auto rule = [&](const Array& weight, Array gradient, std::span<Array> velocity) {
    if (options_.weight_decay != 0) gradient = gradient + options_.weight_decay * weight;
    if (velocity.empty()) return gradient;
    velocity[0] = options_.momentum * velocity[0] + gradient;
    return options_.nesterov ? gradient + options_.momentum * velocity[0] : velocity[0];
  };
  return descend({"nn::SGD::step", rate.caller}, weights, gradients, state, rate,
                 slots_of(options_), rule);
}

Adam::Adam(const AdamOptions& options, Caller caller) : options_(options) {
  const Call call{"nn::Adam", caller};
  require_within(call, "beta1", options.beta1, 1);
  require_within(call, "beta2", options.beta2, 1);
  if (!std::isfinite(options.epsilon) || options.epsilon < std::numeric_limits<float>::min()) {
    call.fail<InvalidArgument>(
        "epsilon is {}; it must be finite and above 0 in float32, or a zero gradient gives NaN",
        options.epsilon);
  }
  require_within(call, "weight_decay", options.weight_decay, INFINITY);
}

OptimiserState Adam::init(const Weights& weights) const {
  return zeros_for({"nn::Adam::init"}, weights, adam_slots());
}

std::pair<Weights, OptimiserState> Adam::step(const Weights& weights, const Weights& gradients,
                                              const OptimiserState& state, Operand rate) const {
  const auto rule = [&](const Array& weight, const Array& gradient, std::span<Array> kept) {
    const auto [beta1, beta2, epsilon, decay] = options_;
    kept[0] = beta1 * kept[0] + (1 - beta1) * gradient;
    kept[1] = beta2 * kept[1] + (1 - beta2) * square(gradient);
    kept[2] = beta1 * kept[2] + (1 - beta1);
    kept[3] = beta2 * kept[3] + (1 - beta2);
    const Array direction = kept[0] / kept[2] / (safe_sqrt(kept[1] / kept[3]) + epsilon);
    return decay == 0 ? direction : direction + decay * weight;
  };
  return descend({"nn::Adam::step", rate.caller}, weights, gradients, state, rate, adam_slots(),
                 rule);
}

}  // namespace lanefuse::nn
