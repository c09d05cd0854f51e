#include "lenet_model.hpp"

#include <lanefuse/elementwise.hpp>
#include <lanefuse/grad.hpp>
#include <lanefuse/manipulation.hpp>

namespace lenet {

namespace nn = lf::nn;

nn::Layer network() {
  return nn::Sequential{nn::Conv2d(1, 6, 5, {.padding = 2}),
                        nn::ReLU(),
                        nn::MaxPool2d(2),
                        nn::Conv2d(6, 16, 5),
                        nn::ReLU(),
                        nn::MaxPool2d(2),
                        nn::Flatten(),
                        nn::Linear(400, 120),
                        nn::ReLU(),
                        nn::Linear(120, 84),
                        nn::ReLU(),
                        nn::Linear(84, 10)};
}

lf::Array scores(const nn::Weights& weights, const lf::Array& pixels) {
  return network()(weights, lf::reshape(pixels, {-1, 1, image_side, image_side}) / 255);
}

Step train(const nn::Weights& weights, const nn::OptimiserState& state, const lf::Array& pixels,
           const lf::Array& labels, const lf::Array& rate) {
  const auto [loss, gradients] = lf::value_and_grad([&](const nn::Weights& trial) {
    return nn::cross_entropy(scores(trial, pixels), labels);
  })(weights);
  const auto [next_weights, next_state] = nn::Adam().step(weights, gradients, state, rate);
  return {loss, next_weights, next_state};
}

}  // namespace lenet
