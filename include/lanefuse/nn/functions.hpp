#pragma once

// What the layers compute, as plain functions of arrays. Integer inputs become float32. An image is
// (channels, height, width), with or without a batch axis in front.

#include <optional>

#include <lanefuse/array.hpp>

namespace lanefuse::nn {

/// max(x, 0), whose gradient at 0 is 0.
LANEFUSE_API Array relu(Input x);
/// `value` where `x` is at most `limit`, and `x` elsewhere.
LANEFUSE_API Array threshold(Input x, Operand limit, Operand value);
/// alpha * (exp(x) - 1) where `x` is at most 0, and `x` elsewhere.
LANEFUSE_API Array elu(Input x, Operand alpha = 1);
/// `x`, clipped.
LANEFUSE_API Array hard_tanh(Input x, Operand low = -1, Operand high = 1);
/// The square root, with a gradient of 0 at 0 instead of infinity.
LANEFUSE_API Array safe_sqrt(Input x);

/// These three and their gradients stay finite however large the input.
LANEFUSE_API Array log_sigmoid(Input x);
LANEFUSE_API Array softmax(Input x, Integer axis = -1);
LANEFUSE_API Array log_softmax(Input x, Integer axis = -1);

/// `x @ weight.T + bias` along the last axis. `weight` is (outputs, inputs).
LANEFUSE_API Array linear(Input x, Input weight, std::optional<Array> bias = {});
/// The row of `table` for each index, along a new last axis. Indices count as in `take`.
LANEFUSE_API Array embedding(Input indices, Input table);
/// Zeroes each element with the given probability, and scales the rest to keep the mean. The same
/// `random::key` drops the same elements.
LANEFUSE_API Array dropout(Input x, double probability, Input key);

/// A height and a width, or one number for both.
struct Size2d {
  template <std::integral T>
  Size2d(T both) : height(Integer(both)), width(height) {}
  Size2d(Integer height, Integer width) : height(height), width(width) {}

  std::int64_t height;
  std::int64_t width;
};

/// How the window of a convolution moves.
struct Conv1dOptions {
  Integer stride = 1;
  /// Zeros at each end.
  Integer padding = 0;
  /// The distance between the elements of a window.
  Integer dilation = 1;
};

/// The same, down and across.
struct Conv2dOptions {
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d dilation = 1;
};

/// Cross-correlation of ([batch,] inputs, length) with a weight of (outputs, inputs, size).
LANEFUSE_API Array conv1d(Input x, Input weight, std::optional<Array> bias = {},
                          const Conv1dOptions& options = {});
/// The same for images, with a weight of (outputs, inputs, height, width).
LANEFUSE_API Array conv2d(Input x, Input weight, std::optional<Array> bias = {},
                          const Conv2dOptions& options = {});

/// How the window of a pooling moves.
struct PoolOptions {
  /// By default, the window.
  std::optional<Size2d> stride = {};
  /// At most half the window.
  Size2d padding = 0;
  /// Keeps a last window that overhangs the padded image, if it starts before the image ends.
  bool ceil_mode = false;
  /// Whether an average counts the padding. It never counts an overhang.
  bool count_padding = true;
};

/// NaN propagates. Elements that tie for a window share its gradient.
LANEFUSE_API Array max_pool2d(Input x, Size2d window, const PoolOptions& options = {});
LANEFUSE_API Array avg_pool2d(Input x, Size2d window, const PoolOptions& options = {});
/// Repeats each pixel `factor` times down and across.
LANEFUSE_API Array upsample_nearest2d(Input x, Size2d factor);

/// What a loss does with its terms.
enum class Reduction : std::uint8_t { Mean, Sum, None };

/// Squared differences. The shapes must be equal: nothing is broadcast.
LANEFUSE_API Array mse_loss(Input x, Input target, Reduction reduction = Reduction::Mean);

/// For `nll_loss` and `cross_entropy`.
struct ClassLossOptions {
  /// That of the classes, which the labels lack.
  Integer axis = -1;
  Reduction reduction = Reduction::Mean;
};

/// Minus the log-probability of each label. Labels are integers from 0; one that names no class
/// gives NaN.
LANEFUSE_API Array nll_loss(Input log_probabilities, Input labels,
                            const ClassLossOptions& options = {});
/// `nll_loss` of the `log_softmax` of the scores.
LANEFUSE_API Array cross_entropy(Input scores, Input labels, const ClassLossOptions& options = {});

}  // namespace lanefuse::nn
