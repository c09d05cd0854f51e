#include <cmath>

#include <lanefuse/lanefuse.hpp>

#include "nn/clnn_cases.hpp"

namespace lanefuse::test {
namespace {

struct Activation {
  nn::Layer layer;
  double (*formula)(double);
  double lowest_input = -2;

  [[nodiscard]] LayerCase plain() const {
    return {{spread({11, 19}, lowest_input)},
            [*this](const std::vector<Array>& in) { return layer({}, in[0]); },
            [*this](const HostArrays& in) { return on_host(in[0]); }};
  }

  /// The layer reads its input across memory.
  [[nodiscard]] LayerCase transposed() const {
    return {{spread({11, 19}, lowest_input)},
            [*this](const std::vector<Array>& in) { return layer({}, in[0].T()); },
            [*this](const HostArrays& in) {
              HostArray turned = {{19, 11}, in[0].elements};
              for (int i = 0; i < 11 * 19; ++i)
                turned.elements[i % 19 * 11 + i / 19] = in[0].elements[i];
              return on_host(turned);
            }};
  }

  [[nodiscard]] HostArray on_host(HostArray x) const {
    for (double& element : x.elements) element = formula(element);
    return x;
  }
};

Activation absolute() {
  return {nn::Abs(), [](double x) { return std::abs(x); }};
}
Activation elu() {
  return {nn::ELU(0.75), [](double x) { return x > 0 ? x : 0.75 * (std::exp(x) - 1); }};
}
Activation log_logistic() {
  return {nn::LogSigmoid(), [](double x) { return -std::log(1 + std::exp(-x)); }};
}
Activation logistic() {
  return {nn::Sigmoid(), [](double x) { return 1 / (1 + std::exp(-x)); }};
}
Activation squared() {
  return {nn::Square(), [](double x) { return x * x; }};
}
Activation hyperbolic() {
  return {nn::Tanh(), [](double x) { return std::tanh(x); }};
}
Activation root() {
  return {nn::Sqrt(), [](double x) { return std::sqrt(x); }, 0.01};
}
Activation threshold() {
  return {nn::Threshold(0.25, -3), [](double x) { return x > 0.25 ? x : -3; }};
}

TEST_P(Clnn, Abs_forward) { expect_forward(absolute().plain()); }
TEST_P(Clnn, Abs_backward) { expect_backward(absolute().plain()); }
TEST_P(Clnn, Abs_transposed) { expect_both(absolute().transposed()); }

TEST_P(Clnn, ELU_forward) { expect_forward(elu().plain()); }
TEST_P(Clnn, ELU_backward) { expect_backward(elu().plain()); }
TEST_P(Clnn, ELU_transposed) { expect_both(elu().transposed()); }

TEST_P(Clnn, LogSigmoid_forward) { expect_forward(log_logistic().plain()); }
TEST_P(Clnn, LogSigmoid_backward) { expect_backward(log_logistic().plain()); }
TEST_P(Clnn, LogSigmoid_transposed) { expect_both(log_logistic().transposed()); }

TEST_P(Clnn, Sigmoid_forward) { expect_forward(logistic().plain()); }
TEST_P(Clnn, Sigmoid_backward) { expect_backward(logistic().plain()); }
TEST_P(Clnn, Sigmoid_transposed) { expect_both(logistic().transposed()); }

TEST_P(Clnn, Square_forward) { expect_forward(squared().plain()); }
TEST_P(Clnn, Square_backward) { expect_backward(squared().plain()); }
TEST_P(Clnn, Square_transposed) { expect_both(squared().transposed()); }

TEST_P(Clnn, Tanh_forward) { expect_forward(hyperbolic().plain()); }
TEST_P(Clnn, Tanh_backward) { expect_backward(hyperbolic().plain()); }
TEST_P(Clnn, Tanh_transposed) { expect_both(hyperbolic().transposed()); }

TEST_P(Clnn, Sqrt_forward) { expect_forward(root().plain()); }
TEST_P(Clnn, Sqrt_backward) { expect_backward(root().plain()); }
TEST_P(Clnn, Sqrt_transposed) { expect_both(root().transposed()); }

TEST_P(Clnn, Threshold_forward) { expect_forward(threshold().plain()); }
TEST_P(Clnn, Threshold_backward) { expect_backward(threshold().plain()); }
TEST_P(Clnn, Threshold_transposed) { expect_both(threshold().transposed()); }

TEST_P(Clnn, Sqrt_zero) {
  const auto [result, pullback] =
      vjp([](const Array& x) { return nn::Sqrt()({}, x); }, asarray({0.0F, 4.0F}, device()));
  EXPECT_TRUE(matches(result, {{2}, {0, 2}}, tolerance));
  EXPECT_TRUE(matches(pullback(ones_like(result)), {{2}, {0, 0.25}}, tolerance));
}

/// The smallest array whose memory goes to the result that replaces it.
constexpr std::int64_t reusable_floats = 1 << 18;

bool evaluates_in_place(const Array& x) {
  reset_peak_bytes(x.device());
  const std::int64_t before = stats(x.device()).bytes_in_use;
  eval(x);
  return stats(x.device()).peak_bytes == before;
}

TEST_P(Clnn, Threshold_forward_inplace) {
  const HostArray host = spread({reusable_floats});
  Array x = host.upload(float32, device());
  x = threshold().layer({}, x);
  EXPECT_TRUE(evaluates_in_place(x));
  EXPECT_TRUE(matches(x, threshold().on_host(host)));
}

TEST_P(Clnn, Threshold_backward_inplace) {
  const Activation tested = threshold();
  const HostArray host = spread({reusable_floats});
  HostArray expected = spread({reusable_floats}, -1, 1, 2);
  Array gradient = expected.upload(float32, device());
  const Array x = host.upload(float32, device());
  gradient = vjp([&](const Array& v) { return tested.layer({}, v); }, x).second(gradient);
  EXPECT_TRUE(evaluates_in_place(gradient));
  for (std::int64_t i = 0; i < reusable_floats; ++i) {
    const double at = host.elements[i];
    expected.elements[i] *= (tested.formula(at + 1e-7) - tested.formula(at - 1e-7)) / 2e-7;
  }
  EXPECT_TRUE(matches(gradient, expected, tolerance));
}

LayerCase normalising(const Shape& shape, bool takes_logs) {
  return {{spread(shape, -5, 5)},
          [=](const std::vector<Array>& in) {
            return takes_logs ? nn::LogSoftmax()({}, in[0]) : nn::Softmax()({}, in[0]);
          },
          [=](const HostArrays& in) {
            HostArray out = in[0];
            for (auto row = out.elements.begin(); row != out.elements.end(); row += shape.back()) {
              const std::span line(row, shape.back());
              double total = 0;
              for (const double x : line) total += std::exp(x);
              for (double& x : line) x = takes_logs ? x - std::log(total) : std::exp(x) / total;
            }
            return out;
          }};
}

TEST_P(Clnn, SoftMax_forward) { expect_forward(normalising({53}, false)); }
TEST_P(Clnn, SoftMax_backward) { expect_backward(normalising({53}, false)); }
TEST_P(Clnn, SoftMax_forward_batch) { expect_forward(normalising({5, 53}, false)); }
TEST_P(Clnn, SoftMax_backward_batch) { expect_backward(normalising({5, 53}, false)); }

TEST_P(Clnn, LogSoftMax_forward) { expect_forward(normalising({53}, true)); }
TEST_P(Clnn, LogSoftMax_backward) { expect_backward(normalising({53}, true)); }
TEST_P(Clnn, LogSoftMax_forward_batch) { expect_forward(normalising({5, 53}, true)); }
TEST_P(Clnn, LogSoftMax_backward_batch) { expect_backward(normalising({5, 53}, true)); }

}  // namespace
}  // namespace lanefuse::test
