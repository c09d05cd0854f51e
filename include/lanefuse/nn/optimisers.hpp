#pragma once

// An optimiser holds only its settings. What changes goes in and out of `step`, so that a whole
// training step can be compiled once, and its state saved with `save_npz`.

#include <map>
#include <string>
#include <utility>

#include <lanefuse/nn/layers.hpp>

namespace lanefuse::nn {

/// What an optimiser carries from one step to the next.
using OptimiserState = std::map<std::string, Array>;

/// By default, plain gradient descent.
struct SGDOptions {
  /// The share of the velocity that each step keeps.
  double momentum = 0;
  /// This times a weight is added to its gradient.
  double weight_decay = 0;
  /// Steps along the gradient plus the next velocity's share.
  bool nesterov = false;
};

/// Gradient descent, with or without momentum.
class LANEFUSE_API SGD {
 public:
  explicit SGD(const SGDOptions& options = {}, Caller caller = Caller::current());

  [[nodiscard]] OptimiserState init(const Weights& weights) const;
  /// The next weights and state. `rate` is a number or an array of no axes; a new one compiles
  /// nothing.
  [[nodiscard]] std::pair<Weights, OptimiserState> step(const Weights& weights,
                                                        const Weights& gradients,
                                                        const OptimiserState& state,
                                                        Operand rate) const;

 private:
  SGDOptions options_;
};

/// The defaults are those of Kingma and Ba.
struct AdamOptions {
  /// The shares that each step keeps of the means of the gradient and of its square.
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// This times the rate is taken off each weight directly, as in AdamW.
  double weight_decay = 0;
};

/// As SGD.
class LANEFUSE_API Adam {
 public:
  explicit Adam(const AdamOptions& options = {}, Caller caller = Caller::current());

  [[nodiscard]] OptimiserState init(const Weights& weights) const;
  [[nodiscard]] std::pair<Weights, OptimiserState> step(const Weights& weights,
                                                        const Weights& gradients,
                                                        const OptimiserState& state,
                                                        Operand rate) const;

 private:
  AdamOptions options_;
};

}  // namespace lanefuse::nn
