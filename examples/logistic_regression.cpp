// Learns to tell tops (T-shirts, pullovers, coats and shirts) from the other clothes of
// Fashion-MNIST. The pixels stay uint8 in memory; each kernel converts them as it reads.

#include <chrono>
#include <cstdio>
#include <string_view>
#include <tuple>

#include <fmt/core.h>
#include <lanefuse/lanefuse.hpp>

#include "fashion_mnist.hpp"

namespace lf = lanefuse;

namespace {

constexpr int steps = 200;
constexpr double learning_rate = 0.1;
constexpr double momentum = 0.9;

/// Weights and bias, or their velocities.
using Parameters = std::tuple<lf::Array, lf::Array>;

lf::Array is_top(const lf::Array& labels) {
  using namespace fashion_mnist;
  return labels == +TShirt || labels == +Pullover || labels == +Coat || labels == +Shirt;
}

lf::Array features(const lf::Array& pixels) { return pixels * (1.0 / 255); }

lf::Array scores(const lf::Array& pixels, const Parameters& model) {
  const auto& [weights, bias] = model;
  return lf::matmul(features(pixels), weights) + bias;
}

/// One step of gradient descent with momentum, over all the images.
auto descend(const lf::Array& pixels, const lf::Array& targets, const Parameters& model,
             const Parameters& velocity) {
  const lf::Array z = scores(pixels, model);
  const lf::Array errors = lf::sigmoid(z) - targets;
  const lf::Array loss = lf::mean(lf::logaddexp(z, 0) - z * targets);
  const lf::Array weights_gradient = lf::matmul(features(pixels).T(), errors) / pixels.shape(0);

  const lf::Array weights_velocity =
      momentum * std::get<0>(velocity) - learning_rate * weights_gradient;
  const lf::Array bias_velocity =
      momentum * std::get<1>(velocity) - learning_rate * lf::mean(errors);
  return std::tuple{
      Parameters{std::get<0>(model) + weights_velocity, std::get<1>(model) + bias_velocity},
      Parameters{weights_velocity, bias_velocity}, loss};
}

template <class Action>
double milliseconds_per_call(const lf::Device& device, const Action& action) {
  constexpr int calls = 10;
  action();
  device.synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) action();
  device.synchronize();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
             .count() /
         calls;
}

void run(const std::string& directory) {
  const lf::Device device = lf::default_device();
  const fashion_mnist::Examples train = fashion_mnist::load(directory, "train", device);
  const fashion_mnist::Examples test = fashion_mnist::load(directory, "t10k", device);
  const lf::Array targets = is_top(train.labels);
  fmt::print("Tops or not: logistic regression on {} images, on {} ({})\n\n", train.pixels.shape(0),
             device.name(), device.description());

  Parameters model{lf::zeros({train.pixels.shape(1)}), lf::zeros({})};
  Parameters velocity = model;
  lf::Array loss;
  const auto step = lf::compile(descend);
  for (int number = 1; number <= steps; ++number) {
    std::tie(model, velocity, loss) = step(train.pixels, targets, model, velocity);
    if (number == 1 || number % 20 == 0) {
      fmt::print("step {:3} of {}: loss {:.4f}\n", number, steps, loss.item<float>());
      std::fflush(stdout);
    }
  }
  const lf::Array correct = (scores(test.pixels, model) > 0) == is_top(test.labels);
  fmt::print("\ntest accuracy: {:.2f}% of {} images\n", 100 * lf::mean(correct).item<float>(),
             correct.size());

  const auto [next, next_velocity, next_loss] = descend(train.pixels, targets, model, velocity);
  fmt::print("\nThe plan of one step: {}\n",
             lf::explain(std::get<0>(next), std::get<1>(next), next_loss));

  const auto one_step = [&] { step(train.pixels, targets, model, velocity); };
  const double fused = milliseconds_per_call(device, one_step);
  const lf::ScopedOptions no_fusion({.fusion = false});
  const double unfused = milliseconds_per_call(device, one_step);
  fmt::print("time per step: {:.3f} ms fused, {:.3f} ms unfused ({:.1f}x)\n", fused, unfused,
             unfused / fused);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2 || (argc == 2 && std::string_view(argv[1]).starts_with('-'))) {
    fmt::print(stderr, "usage: {} [FOLDER]\nFOLDER holds Fashion-MNIST; the default is {}\n",
               argv[0], fashion_mnist::default_directory);
    return 2;
  }
  try {
    run(argc == 2 ? argv[1] : fashion_mnist::default_directory);
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
