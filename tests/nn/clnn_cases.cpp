#include "nn/clnn_cases.hpp"

#include <numeric>
#include <random>

#include <lanefuse/eval.hpp>
#include <lanefuse/grad.hpp>

namespace lanefuse::test {

namespace {

HostArray cotangent_for(const Shape& shape) { return spread(shape, 0.5, 1.5, 99); }

/// The result, and the gradient of each argument.
std::pair<Array, std::vector<Array>> run(const LayerCase& layer, const Device& device) {
  std::vector<Array> arguments(layer.arguments.size());
  std::ranges::transform(layer.arguments, arguments.begin(),
                         [&](const HostArray& each) { return each.upload(float32, device); });
  const auto [result, pullback] = vjp(layer.on_device, arguments);
  const std::vector<Array> gradients =
      pullback(cotangent_for(result.shape()).upload(float32, device));
  eval(result, gradients);
  return {result, gradients};
}

HostArray differences(const LayerCase& layer, int position) {
  constexpr double step = 1e-6;
  HostArrays moved = layer.arguments;
  const std::vector<double> weights = cotangent_for(layer.on_host(moved).shape).elements;
  HostArray gradient = moved[position];
  for (std::size_t i = 0; i < gradient.elements.size(); ++i) {
    double& element = moved[position].elements[i];
    const double centre = element;
    const auto total_at = [&](double value) {
      element = value;
      return std::inner_product(weights.begin(), weights.end(),
                                layer.on_host(moved).elements.begin(), 0.0);
    };
    gradient.elements[i] = (total_at(centre + step) - total_at(centre - step)) / (2 * step);
    element = centre;
  }
  return gradient;
}

}  // namespace

HostArray spread(const Shape& shape, double low, double high, unsigned seed) {
  HostArray all = {shape, std::vector<double>(
                              std::accumulate(shape.begin(), shape.end(), 1, std::multiplies()))};
  const double gap = (high - low) / static_cast<double>(all.elements.size());
  for (std::size_t i = 0; i < all.elements.size(); ++i) {
    all.elements[i] = static_cast<float>(low + (static_cast<double>(i) + 0.3) * gap);
  }
  std::ranges::shuffle(all.elements, std::mt19937(seed));
  return all;
}

void Clnn::expect_forward(const LayerCase& layer) const {
  EXPECT_TRUE(matches(run(layer, device()).first, layer.on_host(layer.arguments), tolerance));
}

void Clnn::expect_backward(const LayerCase& layer, std::vector<int> positions) const {
  const std::vector<Array> gradients = run(layer, device()).second;
  if (positions.empty()) {
    positions.resize(gradients.size());
    std::iota(positions.begin(), positions.end(), 0);
  }
  for (const int k : positions) {
    EXPECT_TRUE(matches(gradients[k], differences(layer, k), tolerance)) << "argument " << k;
  }
}

LANEFUSE_ON_EACH_DEVICE(Clnn);

}  // namespace lanefuse::test
