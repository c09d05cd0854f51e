#include "choices.hpp"
#include "nn_arguments.hpp"

namespace lanefuse::python {

template <>
struct Conversion<nn::Reduction> {
  static constexpr auto name = nb::detail::const_name("str");

  static nn::Reduction from(nb::handle object, const Site& site) {
    using enum nn::Reduction;
    return chosen<nn::Reduction>(site.operation, nb::str(object).c_str(),
                                 {{"mean", Mean}, {"sum", Sum}, {"none", None}});
  }
};

namespace {

using namespace nn;
using Bias = std::optional<Input>;

template <auto function, class Step>
Array convolved(Input x, Input weight, const Bias& bias, Step stride, Step padding, Step dilation) {
  return function(x, weight, array_or_none(bias), {stride, padding, dilation});
}

template <auto function>
Array pooled(Input x, nn::Size2d window, std::optional<nn::Size2d> stride, nn::Size2d padding,
             bool ceil_mode, bool count_padding) {
  return function(x, window, {stride, padding, ceil_mode, count_padding});
}

template <auto function>
Array class_loss(Input x, Input labels, Integer axis, Reduction reduction) {
  return function(x, labels, {axis, reduction});
}

}  // namespace

void bind_nn_functions(Module& module) {
  nb::module_ scope = module.core.def_submodule("_nn");
  const auto last_axis = "axis"_a = -1;
  define(scope, "relu", relu, "max(x, 0), whose gradient at 0 is 0.", "x"_a);
  define(scope, "threshold", threshold, "`value` where `x` is at most `limit`.", "x"_a, "limit"_a,
         "value"_a);
  define(scope, "elu", elu, "alpha * (exp(x) - 1) where `x` is at most 0.", "x"_a, "alpha"_a = 1);
  define(scope, "hard_tanh", hard_tanh, "`x`, clipped.", "x"_a, "low"_a = -1, "high"_a = 1);
  define(scope, "safe_sqrt", safe_sqrt, "The square root, with a gradient of 0 at 0.", "x"_a);
  define(scope, "log_sigmoid", log_sigmoid, "log(sigmoid(x)), without overflow.", "x"_a);
  define(scope, "softmax", softmax, "exp(x), over its sum along an axis.", "x"_a, last_axis);
  define(scope, "log_softmax", log_softmax, "log(softmax(x)), without overflow.", "x"_a, last_axis);

  const auto bias = "bias"_a = nb::none();
  define(
      scope, "linear",
      +[](Input x, Input weight, const Bias& b) { return linear(x, weight, array_or_none(b)); },
      "x @ weight.T + bias.", "x"_a, "weight"_a, bias);
  define(scope, "embedding", embedding, "The row of `table` for each index.", "indices"_a,
         "table"_a);
  define(scope, "dropout", dropout,
         "Zeroes elements at random, and scales the rest to keep the mean.", "x"_a, "probability"_a,
         "key"_a);
  with_convolution_options([&](const auto&... options) {
    define(scope, "conv1d", convolved<conv1d, Integer>,
           "Cross-correlation with a weight of (outputs, inputs, size).", "x"_a, "weight"_a, bias,
           options...);
    define(scope, "conv2d", convolved<conv2d, nn::Size2d>,
           "Cross-correlation with a weight of (outputs, inputs, height, width).", "x"_a,
           "weight"_a, bias, options...);
  });
  with_pool_options([&](const auto&... options) {
    define(scope, "max_pool2d", pooled<max_pool2d>, "The greatest in each window.", "x"_a,
           "window"_a, options...);
    define(scope, "avg_pool2d", pooled<avg_pool2d>, "The mean of each window.", "x"_a, "window"_a,
           options...);
  });
  define(scope, "upsample_nearest2d", upsample_nearest2d, "Repeats each pixel down and across.",
         "x"_a, "factor"_a);

  const auto reduction = "reduction"_a = "mean";
  define(scope, "mse_loss", mse_loss, "Squared differences. Nothing is broadcast.", "x"_a,
         "target"_a, nb::kw_only(), reduction);
  define(scope, "nll_loss", class_loss<nll_loss>, "Minus the log-probability of each label.",
         "log_probabilities"_a, "labels"_a, nb::kw_only(), last_axis, reduction);
  define(scope, "cross_entropy", class_loss<cross_entropy>,
         "`nll_loss` of the `log_softmax` of the scores.", "scores"_a, "labels"_a, nb::kw_only(),
         last_axis, reduction);
}

}  // namespace lanefuse::python
