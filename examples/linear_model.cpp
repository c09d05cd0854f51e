#include "linear_model.hpp"

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

namespace examples {

using lf::Array;

namespace {

Array row_sums(Array x) { return lf::sum(std::move(x), {.axes = {1}, .keepdims = true}); }
Array slopes(const Weights& weights) { return weights[lf::Slice{0, -1}]; }
Array biases(const Weights& weights) { return weights[lf::Slice{-1}]; }

Array scores(const Array& x, const Weights& weights) {
  return lf::matmul(x, slopes(weights)) + biases(weights);
}

std::pair<Array, Array> cross_entropy_of(const Array& scores, const Array& targets) {
  const Array shifted = scores - lf::max(scores, {.axes = {1}, .keepdims = true});
  const Array odds = lf::exp(shifted);
  const Array total = row_sums(odds);
  return {lf::log(total) - row_sums(shifted * targets), odds / total - targets};
}

std::pair<Array, Array> squared_hinge_of(const Array& scores, const Array& targets) {
  const Array signs = 2.0 * targets - 1;
  const Array shortfall = lf::maximum(1 - signs * scores, 0);
  return {row_sums(shortfall * shortfall), -2 * signs * shortfall};
}

}  // namespace

const Loss cross_entropy{cross_entropy_of, 0.5};
const Loss squared_hinge{squared_hinge_of, 2};

Trainer::Trainer(Dataset data, const Loss& loss, const TrainingOptions& options)
    : data_(std::move(data)), loss_(loss), options_(options) {
  // In float64, since the variance is a difference of nearly equal numbers.
  const Array x = data_.x.astype(lf::float64);
  const Array share = lf::expand_dims(data_.training, 1).astype(lf::float64);
  const Array mean = lf::matmul(x.T(), share) / lf::sum(share);
  const Array variance = lf::matmul((x * x).T(), share) / lf::sum(share) - mean * mean;
  mean_ = mean.astype(lf::float32);
  scale_ = lf::where(variance > 1e-10 * mean * mean, lf::rsqrt(variance), 0).astype(lf::float32);
  lf::eval(mean_, scale_);
  rate_ = 1 / (loss.curvature * largest_eigenvalue() + options.l2);
}

Weights Trainer::for_stored_features(const Weights& weights) const {
  const Array scaled = slopes(weights) * scale_;
  return lf::concat({scaled, biases(weights) - lf::matmul(mean_.T(), scaled)});
}

Weights Trainer::mean_gradient(const Array& by_scores) const {
  const Array weighted = by_scores * lf::expand_dims(data_.training, 1);
  const Array by_biases = lf::sum(weighted, {.axes = {0}, .keepdims = true});
  return lf::concat({(lf::matmul(data_.x.T(), weighted) - mean_ * by_biases) * scale_, by_biases});
}

/// Of the standardised features' second moments, by power iteration.
double Trainer::largest_eigenvalue() const {
  constexpr int iterations = 12;
  const auto iterate = lf::compile([&](const Weights& v) {
    return mean_gradient(scores(data_.x, for_stored_features(v * lf::rsqrt(lf::sum(v * v)))));
  });
  Weights v = lf::random::normal(lf::random::key(0, data_.x.device()), {data_.x.shape(1) + 1, 1});
  for (int iteration = 0; iteration < iterations; ++iteration) v = iterate(v);
  return lf::sqrt(lf::sum(v * v)).item<double>();
}

Trainer::State Trainer::start() const {
  const lf::Device device = data_.x.device();
  const Weights zero = lf::zeros({data_.x.shape(1) + 1, data_.classes.size()}, lf::float32, device);
  return {zero, zero, lf::zeros({}, lf::float32, device)};
}

Trainer::State Trainer::step(const State& state, const Array& momentum) const {
  const auto& [weights, velocity, last_loss] = state;
  const Weights ahead = weights + momentum * velocity;
  const auto [losses, by_scores] = loss_.of(scores(data_.x, for_stored_features(ahead)),
                                            one_hot(data_.labels, std::ssize(data_.classes)));
  const Weights penalty = options_.l2 * lf::pad(slopes(ahead), {{0, 1}, {0, 0}});
  const Weights next = ahead - rate_ * (mean_gradient(by_scores) + penalty);
  return {next, next - weights, lf::vecdot(lf::flatten(losses), data_.training)};
}

Weights Trainer::train() const {
  const auto compiled =
      lf::compile([&](const State& state, const Array& momentum) { return step(state, momentum); });
  const int steps_per_report = std::max(1, options_.steps / 10);
  State state = start();
  for (int number = 1; number <= options_.steps; ++number) {
    // Nesterov's schedule.
    state = compiled(state, (number - 1.0) / (number + 2.0));
    if (number == 1 || number % steps_per_report == 0) {
      fmt::print("step {:4} of {}: loss {:.4f}\n", number, options_.steps,
                 std::get<2>(state).item<float>());
      std::fflush(stdout);
    }
  }
  return for_stored_features(std::get<0>(state));
}

Array predict(const Array& x, const Weights& weights) {
  return lf::argmax(scores(x, weights), {.axes = {1}});
}

}  // namespace examples
