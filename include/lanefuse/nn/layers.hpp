#pragma once

// A layer is an immutable description. Its weights live apart from it, in a map that `grad`,
// `compile`, the optimisers and `save_npz` all take.

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <lanefuse/nn/functions.hpp>

namespace lanefuse::nn {

/// By name, such as "0.weight" for the weight of the first layer of a Sequential.
using Weights = std::map<std::string, Array>;

/// One array that a layer learns.
struct WeightSpec {
  Shape shape;
  /// Draws the first values on the key's device. Without it they are zeros.
  std::function<Array(const Array& key, const Shape& shape, DType type)> draw = {};
};

/// By the names that `Weights` has.
using WeightSpecs = std::map<std::string, WeightSpec>;

/// For a call of a Layer.
struct RunOptions {
  /// A new `random::key` for each training step. Without one, dropout passes everything.
  std::optional<Array> key = {};
};

/// A function of weights and an input, with the names and shapes of those weights.
class LANEFUSE_API Layer {
 public:
  /// What a layer is given besides its weights and input.
  struct Pass {
    /// Its own, during training.
    std::optional<Array> key;
    /// The user's call of the whole network.
    Caller caller;
  };
  using Forward = std::function<Array(const Weights& weights, const Array& x, const Pass& pass)>;

  /// `forward` is only ever given weights of these names and shapes.
  Layer(WeightSpecs specs, Forward forward);
  /// Any function of one array is a layer without weights.
  template <class F>
    requires(!std::derived_from<F, Layer>) && std::is_invocable_r_v<Array, const F&, const Array&>
  Layer(F function)
      : Layer({}, [function = std::move(function)](const Weights& /*weights*/, const Array& x,
                                                   const Pass& /*pass*/) { return function(x); }) {}

  [[nodiscard]] const WeightSpecs& specs() const;
  /// First weights, on the device of the `random::key`.
  [[nodiscard]] Weights init(Input key, DType type = float32) const;
  /// Throws unless `weights` has exactly the names and shapes of `specs`.
  Array operator()(const Weights& weights, Input x, const RunOptions& options = {}) const;

 private:
  struct Definition;
  std::shared_ptr<const Definition> definition_;
};

/// Writes an .npz file, which is replaced whole or not at all.
LANEFUSE_API void save_weights(const std::filesystem::path& path, const Weights& weights,
                               Caller caller = Caller::current());
/// Throws IoError unless the file holds floating arrays with exactly the names and shapes that
/// `layer` has. They keep the file's types.
LANEFUSE_API Weights load_weights(const std::filesystem::path& path, const Layer& layer,
                                  const Device& device = default_device(),
                                  Caller caller = Caller::current());

// The classes below add only constructors, so each may be copied to a Layer.

/// Feeds each layer's result to the next. The weights of layer k are named from "k.".
struct LANEFUSE_API Sequential : Layer {
  Sequential(std::initializer_list<Layer> layers) : Sequential(std::vector(layers)) {}
  explicit Sequential(std::vector<Layer> layers);
};

/// These give every branch the same input, and add or multiply the results, whose shapes must be
/// equal. Weights are named as in Sequential. `AddBranches{Identity(), block}` is a residual block.
struct LANEFUSE_API AddBranches : Layer {
  AddBranches(std::initializer_list<Layer> branches, Caller caller = Caller::current())
      : AddBranches(std::vector(branches), caller) {}
  explicit AddBranches(std::vector<Layer> branches, Caller caller = Caller::current());
};
struct LANEFUSE_API MultiplyBranches : Layer {
  MultiplyBranches(std::initializer_list<Layer> branches, Caller caller = Caller::current())
      : MultiplyBranches(std::vector(branches), caller) {}
  explicit MultiplyBranches(std::vector<Layer> branches, Caller caller = Caller::current());
};

/// Whether a layer has a "bias" among its weights.
enum class Bias : std::uint8_t { Learned, None };

/// These three have a "weight", uniform with a variance of 1 over the inputs to each output, and a
/// "bias" of zeros.
struct LANEFUSE_API Linear : Layer {
  Linear(Integer inputs, Integer outputs, Bias bias = Bias::Learned,
         Caller caller = Caller::current());
};
struct LANEFUSE_API Conv1d : Layer {
  Conv1d(Integer inputs, Integer outputs, Integer window, const Conv1dOptions& options = {},
         Bias bias = Bias::Learned, Caller caller = Caller::current());
};
struct LANEFUSE_API Conv2d : Layer {
  Conv2d(Integer inputs, Integer outputs, Size2d window, const Conv2dOptions& options = {},
         Bias bias = Bias::Learned, Caller caller = Caller::current());
};

/// Its "weight" is a table of standard normal numbers.
struct LANEFUSE_API Embedding : Layer {
  Embedding(Integer rows, Integer width, Caller caller = Caller::current());
};
/// Multiplies by a "weight" of ones, whose shape broadcasts to the input's.
struct LANEFUSE_API Scale : Layer {
  explicit Scale(const Shape& shape, Caller caller = Caller::current());
};

/// These four apply `max_pool2d`, `avg_pool2d`, `upsample_nearest2d` and `dropout`.
struct LANEFUSE_API MaxPool2d : Layer {
  explicit MaxPool2d(Size2d window, const PoolOptions& options = {},
                     Caller caller = Caller::current());
};
struct LANEFUSE_API AvgPool2d : Layer {
  explicit AvgPool2d(Size2d window, const PoolOptions& options = {},
                     Caller caller = Caller::current());
};
struct LANEFUSE_API UpsampleNearest2d : Layer {
  explicit UpsampleNearest2d(Size2d factor, Caller caller = Caller::current());
};
struct LANEFUSE_API Dropout : Layer {
  explicit Dropout(double probability = 0.5, Caller caller = Caller::current());
};

/// Joins the axes from `first_axis` on into one.
struct LANEFUSE_API Flatten : Layer {
  explicit Flatten(Integer first_axis = 1);
};
/// Keeps `count` positions along an axis, from `first` on.
struct LANEFUSE_API Narrow : Layer {
  Narrow(Integer axis, Integer first, Integer count);
};
struct LANEFUSE_API Sum : Layer {
  explicit Sum(Integer axis);
};

/// For a softmax at each pixel, the axis is -3.
struct LANEFUSE_API Softmax : Layer {
  explicit Softmax(Integer axis = -1);
};
struct LANEFUSE_API LogSoftmax : Layer {
  explicit LogSoftmax(Integer axis = -1);
};

/// Each of the rest applies the element-wise function of its name.
struct LANEFUSE_API Threshold : Layer {
  Threshold(double limit, double value);
};
struct LANEFUSE_API ELU : Layer {
  explicit ELU(double alpha = 1);
};
struct LANEFUSE_API HardTanh : Layer {
  explicit HardTanh(double low = -1, double high = 1);
};
struct LANEFUSE_API Identity : Layer {
  Identity();
};
struct LANEFUSE_API ReLU : Layer {
  ReLU();
};
struct LANEFUSE_API Tanh : Layer {
  Tanh();
};
struct LANEFUSE_API Sigmoid : Layer {
  Sigmoid();
};
struct LANEFUSE_API LogSigmoid : Layer {
  LogSigmoid();
};
struct LANEFUSE_API Exp : Layer {
  Exp();
};
struct LANEFUSE_API Square : Layer {
  Square();
};
struct LANEFUSE_API Abs : Layer {
  Abs();
};
/// As `safe_sqrt`.
struct LANEFUSE_API Sqrt : Layer {
  Sqrt();
};

}  // namespace lanefuse::nn
