#include <lanefuse/nn/optimisers.hpp>
#include <nanobind/stl/pair.h>

#include "bind.hpp"
#include "recipe.hpp"

namespace lanefuse::python {

namespace {

using namespace nn;

template <class Optimiser, class... Parameters>
void define_optimiser(nb::module_& scope, const char* name, Optimiser (*make)(Parameters...),
                      const char* doc, const auto&... parameters) {
  nb::class_<Optimiser> type(scope, name, nb::dynamic_attr(), doc);
  use_recipes(type);
  define_constructor(type, name, make, parameters...);
  define(
      type, "init",
      +[](const Optimiser& self, const Weights& weights) { return self.init(weights); },
      "The state before the first step.", "weights"_a);
  define(
      type, "step",
      +[](const Optimiser& self, const Weights& weights, const Weights& gradients,
          const OptimiserState& state,
          Operand rate) { return self.step(weights, gradients, state, rate); },
      "The next weights and state.", "weights"_a, "gradients"_a, "state"_a, "rate"_a);
}

}  // namespace

void bind_nn_optimisers(Module& module) {
  nb::module_ scope = module.core.def_submodule("_nn");
  const auto weight_decay = "weight_decay"_a = 0.0;
  define_optimiser(
      scope, "SGD",
      +[](double momentum, double decay, bool nesterov) {
        return SGD({momentum, decay, nesterov});
      },
      "Gradient descent. It holds only its settings.", "momentum"_a = 0.0, weight_decay,
      "nesterov"_a = false);
  constexpr AdamOptions usual;
  define_optimiser(
      scope, "Adam",
      +[](double beta1, double beta2, double epsilon, double decay) {
        return Adam({beta1, beta2, epsilon, decay});
      },
      "Adam, with the weight decay of AdamW. It holds only its settings.", "beta1"_a = usual.beta1,
      "beta2"_a = usual.beta2, "epsilon"_a = usual.epsilon, weight_decay);
}

}  // namespace lanefuse::python
