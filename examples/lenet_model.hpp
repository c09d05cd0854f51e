#pragma once

// LeNet-5 (LeCun, Bottou, Bengio and Haffner, 1998), with ReLU and max pooling.

#include <lanefuse/nn.hpp>

namespace lenet {

namespace lf = lanefuse;

inline constexpr int image_side = 28;

lf::nn::Layer network();

/// A score for each class, from rows of uint8 pixels.
lf::Array scores(const lf::nn::Weights& weights, const lf::Array& pixels);

/// The loss before the step, and what follows it.
using Step = std::tuple<lf::Array, lf::nn::Weights, lf::nn::OptimiserState>;

/// One step of `lf::nn::Adam()` on a batch.
Step train(const lf::nn::Weights& weights, const lf::nn::OptimiserState& state,
           const lf::Array& pixels, const lf::Array& labels, const lf::Array& rate);

}  // namespace lenet
