#include "values.hpp"

namespace {

namespace nn = lf::nn;

TEST(Release, EvaluationAndCompilation) {
  const lf::ScopedOptions options(lf::EvalOptions{.fusion = true, .fast_math = false});
  const lf::ScopedInterruption interruption([] { return false; });
  const lf::Array x = matrix() + 1;
  const lf::Array y = x * 2;
  EXPECT_NE(lf::explain(x, lf::ExplainOptions{.format = lf::ExplainFormat::Text}),
            lf::explain(x, {lf::ExplainFormat::Graphviz}));
  lf::eval(x, y);
  EXPECT_TRUE(y.is_evaluated());
  const auto total = [](lf::Array a, lf::Array by) { return lf::sum(a * by); };
  const lf::Compiled<std::remove_const_t<decltype(total)>> compiled = lf::compile(total);
  EXPECT_VALUES(compiled(x, 2), 54);
  EXPECT_VALUES(lf::map([](lf::Float a) { return a * a; }, x[0]), 4, 9, 16);
}

TEST(Release, Gradients) {
  const lf::Array x = floats({3});
  const auto f = [](lf::Array a, lf::Array b) { return lf::sum(a * a * b + lf::stop_gradient(a)); };
  EXPECT_VALUES(lf::grad(f)(x, x) + lf::value_and_grad<1>(f)(x, x).second, 27);
  const lf::GradientRule rule = [](const lf::Array& g) { return std::vector{5 * g}; };
  const lf::Pullback<lf::Array, lf::Array> pull =
      lf::vjp([&](lf::Array a) { return lf::custom_gradient(a, {a}, rule); }, x).second;
  EXPECT_VALUES(pull(x), 15);
}

TEST(Release, NetworkFunctions) {
  const lf::Array v = floats({-1, 4});
  EXPECT_VALUES(nn::relu(v) + nn::threshold(v, 0, 7) + nn::hard_tanh(v) + nn::safe_sqrt(v * v), 7,
                13);
  EXPECT_VALUES(nn::elu(v) + nn::log_sigmoid(v * 0), -1.3253, 3.3069);
  EXPECT_VALUES(nn::softmax(v * 0) + nn::log_softmax(v * 0), -0.1931, -0.1931);
  EXPECT_VALUES(nn::linear(floats({1, 0, 0}), matrix(), v) + nn::dropout(v, 0, lf::random::key(0)),
                -1, 12);
  EXPECT_VALUES(nn::embedding(ints({1}), matrix()), 4, 5, 6);
  const lf::Array image = lf::reshape(matrix(), {1, 2, 3});
  EXPECT_VALUES(
      nn::conv1d(matrix(), image, {}, nn::Conv1dOptions{.stride = 1, .padding = 0, .dilation = 1}),
      91);
  EXPECT_VALUES(
      nn::conv2d(image, image[lf::newaxis], {},
                 nn::Conv2dOptions{.stride = 1, .padding = 0, .dilation = nn::Size2d(1, 1)}),
      91);
  const nn::PoolOptions pooling{
      .stride = 2, .padding = 0, .ceil_mode = true, .count_padding = false};
  EXPECT_VALUES(nn::upsample_nearest2d(
                    nn::max_pool2d(image, 2, pooling) + nn::avg_pool2d(image, 2, pooling), {1, 2}),
                8, 8, 10.5, 10.5);
  EXPECT_VALUES(
      nn::mse_loss(v, v * 0, nn::Reduction::Sum) + nn::mse_loss(v, v * 0, nn::Reduction::None), 18,
      33);
  const nn::ClassLossOptions classes{.axis = 1, .reduction = nn::Reduction::Mean};
  EXPECT_VALUES(
      nn::nll_loss(matrix(), ints({0, 0}), classes) + nn::cross_entropy(matrix() * 0, ints({0, 0})),
      -1.4014);
}

TEST(Release, LayersKeepTheNamesOfTheirWeights) {
  const nn::Layer own(
      nn::WeightSpecs{{"w", nn::WeightSpec{.shape = {1}, .draw = {}}}},
      nn::Layer::Forward([](const nn::Weights& w, const lf::Array& x, const nn::Layer::Pass& pass) {
        return pass.key ? lf::add({x, pass.caller}, w.at("w")) : x;
      }));
  const nn::Sequential model{
      nn::Embedding(2, 4),
      nn::Conv1d(2, 2, 1),
      nn::Linear(4, 2, nn::Bias::None),
      nn::Conv2d(1, 1, 1, {}, nn::Bias::Learned),
      nn::Scale({1}),
      own,
      nn::UpsampleNearest2d(2),
      nn::MaxPool2d(1),
      nn::AvgPool2d(2),
      nn::Dropout(),
      nn::Flatten(),
      nn::AddBranches{nn::Identity(), nn::ReLU(), nn::Tanh(), nn::Sigmoid(), nn::LogSigmoid(),
                      nn::ELU()},
      nn::MultiplyBranches{nn::Exp(), nn::Square(), nn::HardTanh(), nn::Threshold(0, 1)},
      nn::Abs(),
      nn::Sqrt(),
      nn::LogSoftmax(),
      nn::Narrow(1, 0, 3),
      nn::Softmax(),
      nn::Sum(1)};
  using testing::Key;
  EXPECT_THAT(model.specs(),
              testing::ElementsAre(Key("0.weight"), Key("1.bias"), Key("1.weight"), Key("2.weight"),
                                   Key("3.bias"), Key("3.weight"), Key("4.weight"), Key("5.w")));
  const lf::Array key = lf::random::key(0);
  EXPECT_VALUES(model(model.init(key), ints({0, 1})[lf::newaxis], nn::RunOptions{.key = key}), 1);
}

TEST(Release, Optimisers) {
  const nn::Weights w = {{"w", floats({2})}};
  const nn::SGD sgd(nn::SGDOptions{.momentum = 0.5, .weight_decay = 0, .nesterov = false});
  const nn::Adam adam(
      nn::AdamOptions{.beta1 = 0.9, .beta2 = 0.99, .epsilon = 1e-8, .weight_decay = 0});
  const nn::OptimiserState state = adam.init(w);
  EXPECT_VALUES(sgd.step(w, w, sgd.init(w), 0.25).first.at("w"), 1.5);
  EXPECT_VALUES(adam.step(w, w, state, 0.25).first.at("w"), 1.75);
}

}  // namespace
