// Each layer ties a function to its options and weights.

#include <cmath>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/random.hpp>
#include <lanefuse/reduction.hpp>

#include "nn/windows.hpp"

namespace lanefuse::nn {

namespace {

/// The layer that calls `function(x, arguments...)`.
template <class... Parameters, class... Arguments>
Layer applying(Array (*function)(Input, Parameters...), Arguments... arguments) {
  return {{}, [=](const Weights& /*weights*/, const Array& x, const Layer::Pass& pass) {
            return function({x, pass.caller}, arguments...);
          }};
}

Array keeping_variance(const Array& key, const Shape& shape, DType type) {
  const double bound = std::sqrt(3.0 * shape.front() / graph::element_count(shape));
  return random::uniform(key, shape, type) * (2 * bound) - bound;
}

/// The layer that calls `function(x, weight, bias, arguments...)`.
template <class Function, class... Arguments>
Layer affine(const Call& call, const Shape& shape, Bias bias, Function function,
             Arguments... arguments) {
  require_at_least(call, "the number of outputs", shape[0], 1);
  require_at_least(call, "the number of inputs", shape[1], 1);
  graph::check_shape(call, shape);
  WeightSpecs specs = {{"weight", {shape, keeping_variance}}};
  if (bias != Bias::None) specs["bias"] = {{shape[0]}};
  return {std::move(specs), [=](const Weights& weights, const Array& x, const Layer::Pass& pass) {
            const auto offset =
                bias != Bias::None ? std::optional(weights.at("bias")) : std::nullopt;
            return function({x, pass.caller}, weights.at("weight"), offset, arguments...);
          }};
}

template <class Options>
Layer convolution(const Call& call, const Shape& shape, Bias bias, Size2d window,
                  const Conv2dOptions& plane,
                  Array (*function)(Input, Input, std::optional<Array>, const Options&),
                  const Options& options) {
  convolution_slides(call, window, plane);
  return affine(call, shape, bias, function, options);
}

Layer pooling(const Call& call, Array (*function)(Input, Size2d, const PoolOptions&), Size2d window,
              const PoolOptions& options) {
  pooling_slides(call, window, options);
  return applying(function, window, options);
}

Array scaled(const Weights& weights, const Array& x, const Layer::Pass& pass) {
  const Call call{"nn::Scale", pass.caller};
  const Array weight = on_device_of(call, weights.at("weight"), x);
  if (graph::broadcast_shapes(call, x.shape(), weight.shape()) != x.shape()) {
    call.fail<ShapeError>("the weight's shape {} does not broadcast to the input's {}",
                          to_string(weight.shape()), to_string(x.shape()));
  }
  return x * weight;
}

Array flattened(Input x, Integer first_axis) {
  Shape shape = x.array.shape();
  const int first = graph::resolve_axis({"nn::Flatten", x.caller}, first_axis, x.array.ndim());
  const std::int64_t joined = graph::element_count(std::vector(shape.begin() + first, shape.end()));
  shape.resize(first);
  shape.push_back(joined);
  return reshape(std::move(x), shape);
}

Array narrowed(Input x, Integer axis, Integer first, Integer count) {
  const Call call{"nn::Narrow", x.caller};
  const int along = graph::resolve_axis(call, axis, x.array.ndim());
  if (first < 0 || count < 0 || count > x.array.shape(along) - first) {
    call.fail<ShapeError>("{} positions from {} on do not fit axis {} of shape {}",
                          std::int64_t{count}, std::int64_t{first}, along,
                          to_string(x.array.shape()));
  }
  std::vector<Subscript> subscripts(along, Slice{});
  subscripts.emplace_back(Slice{first, first + count});
  return slice(std::move(x), subscripts);
}

}  // namespace

Linear::Linear(Integer inputs, Integer outputs, Bias bias, Caller caller)
    : Layer(affine({"nn::Linear", caller}, {outputs, inputs}, bias, linear)) {}

Conv1d::Conv1d(Integer inputs, Integer outputs, Integer window, const Conv1dOptions& options,
               Bias bias, Caller caller)
    : Layer(convolution({"nn::Conv1d", caller}, {outputs, inputs, window}, bias, {1, window},
                        as_one_row(options), conv1d, options)) {}

Conv2d::Conv2d(Integer inputs, Integer outputs, Size2d window, const Conv2dOptions& options,
               Bias bias, Caller caller)
    : Layer(convolution({"nn::Conv2d", caller}, {outputs, inputs, window.height, window.width},
                        bias, window, options, conv2d, options)) {}

Embedding::Embedding(Integer rows, Integer width, Caller caller)
    : Layer({{"weight", {{rows, width}, random::normal}}},
            [](const Weights& weights, const Array& x, const Pass& pass) {
              return embedding({x, pass.caller}, weights.at("weight"));
            }) {
  graph::check_shape({"nn::Embedding", caller}, {rows, width});
}

Scale::Scale(const Shape& shape, Caller caller)
    : Layer({{"weight",
              {shape, [](const Array& key, const Shape& own,
                         DType type) { return ones(own, type, key.device()); }}}},
            scaled) {
  graph::check_shape({"nn::Scale", caller}, shape);
}

MaxPool2d::MaxPool2d(Size2d window, const PoolOptions& options, Caller caller)
    : Layer(pooling({"nn::MaxPool2d", caller}, max_pool2d, window, options)) {}

AvgPool2d::AvgPool2d(Size2d window, const PoolOptions& options, Caller caller)
    : Layer(pooling({"nn::AvgPool2d", caller}, avg_pool2d, window, options)) {}

UpsampleNearest2d::UpsampleNearest2d(Size2d factor, Caller caller)
    : Layer(applying(upsample_nearest2d, factor)) {
  for (const std::int64_t each : {factor.height, factor.width})
    require_at_least({"nn::UpsampleNearest2d", caller}, "the factor", each, 1);
}

Dropout::Dropout(double probability, Caller caller)
    : Layer({}, [=](const Weights& /*weights*/, const Array& x, const Pass& pass) {
        return pass.key ? dropout({x, pass.caller}, probability, *pass.key) : x;
      }) {
  check_probability({"nn::Dropout", caller}, probability);
}

Flatten::Flatten(Integer first_axis) : Layer(applying(flattened, first_axis)) {}
Narrow::Narrow(Integer axis, Integer first, Integer count)
    : Layer(applying(narrowed, axis, first, count)) {}
Sum::Sum(Integer axis) : Layer(applying(sum, SumOptions{.axes = {axis}})) {}
Softmax::Softmax(Integer axis) : Layer(applying(softmax, axis)) {}
LogSoftmax::LogSoftmax(Integer axis) : Layer(applying(log_softmax, axis)) {}
Threshold::Threshold(double limit, double value) : Layer(applying(threshold, limit, value)) {}
ELU::ELU(double alpha) : Layer(applying(elu, alpha)) {}
HardTanh::HardTanh(double low, double high) : Layer(applying(hard_tanh, low, high)) {}
Identity::Identity() : Layer([](const Array& x) { return x; }) {}
ReLU::ReLU() : Layer(applying(relu)) {}
Tanh::Tanh() : Layer(applying(tanh)) {}
Sigmoid::Sigmoid() : Layer(applying(sigmoid)) {}
LogSigmoid::LogSigmoid() : Layer(applying(log_sigmoid)) {}
Exp::Exp() : Layer(applying(exp)) {}
Square::Square() : Layer(applying(square)) {}
Abs::Abs() : Layer(applying(abs)) {}
Sqrt::Sqrt() : Layer(applying(safe_sqrt)) {}

}  // namespace lanefuse::nn
