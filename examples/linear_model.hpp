#pragma once

// A linear classifier, trained by gradient descent with momentum on all the rows at once. The loss
// makes it logistic regression or a support vector machine.

#include <tuple>

#include "dataset.hpp"

namespace examples {

struct Loss {
  /// From rows of scores and one-hot targets: each row's loss, and its gradient by the scores.
  std::pair<lf::Array, lf::Array> (*of)(const lf::Array& scores,
                                        const lf::Array& targets) = nullptr;
  /// A bound on its second derivative, which limits the step.
  double curvature = 1;
};

extern const Loss cross_entropy;
/// Each class against the rest.
extern const Loss squared_hinge;

struct TrainingOptions {
  int steps = 200;
  /// The penalty on the squared weights of the standardised features.
  double l2 = 1e-4;
};

/// A row for each feature and then one of biases; a column for each class.
using Weights = lf::Array;

class Trainer {
 public:
  /// Weights, their velocity, and the loss that was met on the way to them.
  using State = std::tuple<Weights, Weights, lf::Array>;

  Trainer(Dataset data, const Loss& loss, const TrainingOptions& options);

  [[nodiscard]] State start() const;
  /// Only builds the expressions of one step, to be evaluated or compiled.
  [[nodiscard]] State step(const State& state, const lf::Array& momentum) const;
  /// Prints its progress. The weights apply to the features as they are stored.
  [[nodiscard]] Weights train() const;

 private:
  [[nodiscard]] Weights for_stored_features(const Weights& weights) const;
  [[nodiscard]] Weights mean_gradient(const lf::Array& by_scores) const;
  [[nodiscard]] double largest_eigenvalue() const;

  Dataset data_;
  Loss loss_;
  TrainingOptions options_;
  /// Columns that standardise each feature. They are folded into the weights, so that the data is
  /// never copied and sparse data stays sparse.
  lf::Array mean_;
  lf::Array scale_;
  double rate_ = 0;
};

/// The position of the best class for each row.
lf::Array predict(const lf::Array& x, const Weights& weights);

/// The whole of a program that trains with `loss` on the files that its command line names.
int run_classifier(int argc, char** argv, const std::string& description, const Loss& loss);

}  // namespace examples
