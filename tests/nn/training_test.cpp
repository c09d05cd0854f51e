// Layers, optimisers and files of weights.

#include <cmath>

#include <lanefuse/compile.hpp>
#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/grad.hpp>
#include <lanefuse/nn.hpp>
#include <lanefuse/random.hpp>
#include <lanefuse/reduction.hpp>
#include <lanefuse/sparse.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "harness/scratch.hpp"

namespace lanefuse::test {
namespace {

Array of(std::initializer_list<float> elements, const Shape& shape) {
  return asarray(elements, shape, device("check"));
}
Array key(int seed) { return random::key(seed, device("check")); }

class Training : public OnEachDevice {};

TEST_P(Training, ACompiledStepLearnsAndNewRatesCompileNothing) {
  const nn::Layer network = nn::Sequential{nn::Linear(2, 4), nn::Tanh(), nn::Linear(4, 2)};
  const Array points = asarray({-1.F, -1.F, -1.F, 1.F, 1.F, -1.F, 1.F, 1.F}, {4, 2}, device());
  const Array labels = asarray({0, 1, 1, 0}, device());
  const nn::SGD sgd({.momentum = 0.8});
  int traces = 0;
  const auto step =
      compile([&](const nn::Weights& now, const nn::OptimiserState& state, const Array& rate) {
        ++traces;
        const auto [loss, gradients] = value_and_grad([&](const nn::Weights& w) {
          return nn::cross_entropy(network(w, points), labels);
        })(now);
        return std::tuple_cat(std::tuple(loss), sgd.step(now, gradients, state, rate));
      });
  nn::Weights weights = network.init(key(1));
  for (auto& [name, weight] : weights) weight = weight.to(device());
  nn::OptimiserState state = sgd.init(weights);
  Array loss;
  Stats warm;
  for (int k = 0; k < 40; ++k) {
    std::tie(loss, weights, state) = step(weights, state, 0.5 - 0.005 * k);
    if (k == 1) warm = stats(device());
  }
  EXPECT_LT(loss.item<float>(), 0.02);
  EXPECT_EQ(traces, 1);
  EXPECT_EQ(stats(device()).compilations + stats(device()).disk_cache_hits,
            warm.compilations + warm.disk_cache_hits);
}

LANEFUSE_ON_EACH_DEVICE(Training);

/// Four steps down w^2 from 3, at rates of 0.1, 0.2 and so on.
template <class Optimiser>
double after_four_steps(const Optimiser& optimiser) {
  nn::Weights weights = {{"w", asarray({3.0}, device("check"))}};
  nn::OptimiserState state = optimiser.init(weights);
  for (int step = 1; step <= 4; ++step)
    std::tie(weights, state) =
        optimiser.step(weights, {{"w", 2 * weights["w"]}}, state, 0.1 * step);
  return weights["w"].item<double>();
}

TEST(Optimisers, FollowTheirFormulas) {
  EXPECT_NEAR(after_four_steps(nn::SGD()), 3 * 0.8 * 0.6 * 0.4 * 0.2, 1e-12);
  for (const bool nesterov : {false, true}) {
    double w = 3;
    double velocity = 0;
    for (int step = 1; step <= 4; ++step) {
      const double gradient = 2 * w + 0.25 * w;
      velocity = 0.5 * velocity + gradient;
      w -= 0.1 * step * (nesterov ? gradient + 0.5 * velocity : velocity);
    }
    EXPECT_NEAR(
        after_four_steps(nn::SGD({.momentum = 0.5, .weight_decay = 0.25, .nesterov = nesterov})), w,
        1e-12);
  }
  double w = 3;
  double first = 0;
  double second = 0;
  for (int step = 1; step <= 4; ++step) {
    first = 0.9 * first + 0.1 * 2 * w;
    second = 0.999 * second + 0.001 * 4 * w * w;
    const double size = std::sqrt(second / (1 - std::pow(0.999, step))) + 0.01;
    w -= 0.1 * step * (first / (1 - std::pow(0.9, step)) / size + 0.25 * w);
  }
  EXPECT_NEAR(after_four_steps(nn::Adam({.epsilon = 0.01, .weight_decay = 0.25})), w, 1e-12);
}

/// Three steps down the sum of a weight's elements.
template <class Optimiser>
void expect_pattern_kept(const Optimiser& optimiser, double descent) {
  const auto step = [&](const nn::Weights& now, const nn::OptimiserState& state) {
    const auto total = [](const nn::Weights& trial) { return sum(trial.at("w")); };
    return optimiser.step(now, grad(total)(now), state, 0.25);
  };
  nn::Weights weights = {{"w", to_csr(of({0, 2, 3, 0}, {2, 2}))}};
  nn::OptimiserState state = optimiser.init(weights);
  std::tie(weights, state) = step(weights, state);
  std::tie(weights, state) = compile(step)(weights, state);
  std::tie(weights, state) =
      optimiser.step(weights, {{"w", of({1, 1, 1, 1}, {2, 2})}}, state, 0.25);
  EXPECT_TRUE(weights.at("w").is_sparse());
  EXPECT_TRUE(matches(weights.at("w"), {{2, 2}, {0, 2 - descent, 3 - descent, 0}}, 1e-6));
  for (const auto& [name, kept] : state) EXPECT_LE(kept.size(), 2) << name;
}

TEST(Optimisers, MoveOnlyTheStoredEntriesOfASparseWeight) {
  expect_pattern_kept(nn::SGD(), 0.25 * 3);
  expect_pattern_kept(nn::SGD({.momentum = 0.5}), 0.25 * (1 + 1.5 + 1.75));
  expect_pattern_kept(nn::Adam(), 0.25 * 3);
}

TEST(Optimisers, KeepTypesAndNameMistakes) {
  const nn::Weights weights = {{"w", of({1, 2}, {2}).astype(float16)}};
  const nn::Adam adam;
  const nn::OptimiserState state = adam.init(weights);
  const Array next = adam.step(weights, {{"w", weights.at("w") * 1e-4}}, state, 0.5).first.at("w");
  EXPECT_EQ(next.dtype(), float16);
  EXPECT_TRUE(holds(next, {2}, {0.5, 1.5}));

  const auto step = [&](const nn::Weights& gradients, const nn::OptimiserState& from, double rate) {
    return adam.step(weights, gradients, from, rate);
  };
  expect_error<ShapeError>(
      [&] { step({}, state, 1); },
      {"nn::Adam::step", "gradients", "'w' of shape (2,) is missing", "training_test.cpp"});
  expect_error<ShapeError>([&] { step(weights, {}, 1); }, {"state", "'mean.w'"});
  expect_error<InvalidArgument>([&] { step(weights, state, -1); }, {"the rate is -1"});
  expect_error<InvalidArgument>([] { nn::Adam({.beta2 = 1}); }, {"beta2 is 1", "below 1"});
  for (const double epsilon : {0.0, 1e-50})
    expect_error<InvalidArgument>([&] { nn::Adam({.epsilon = epsilon}); }, {"epsilon is", "NaN"});
  expect_error<InvalidArgument>([] { nn::SGD({.momentum = NAN}); }, {"momentum is nan"});
}

TEST(Layers, NameTheirWeightsByPositionAndDrawThemApart) {
  const nn::Layer network = nn::Sequential{
      nn::Conv2d(8, 30, {2, 3}, {}, nn::Bias::None), nn::ReLU(),
      nn::AddBranches{nn::Linear(20, 20), nn::Linear(20, 20)}, nn::Embedding(3, 2), nn::Scale({2})};
  const nn::Weights weights = network.init(key(1));
  std::string names;
  for (const auto& [name, weight] : weights) names += name + to_string(weight.shape()) + " ";
  EXPECT_EQ(
      names,
      "0.weight(30, 8, 2, 3) 2.0.bias(20,) 2.0.weight(20, 20) 2.1.bias(20,) 2.1.weight(20, 20) "
      "3.weight(3, 2) 4.weight(2,) ");
  EXPECT_NEAR(mean(square(weights.at("0.weight"))).item<double>() * 48, 1, 0.1);
  EXPECT_FALSE(any(weights.at("2.0.weight") == weights.at("2.1.weight")).item<bool>());
  EXPECT_TRUE(holds(weights.at("4.weight"), {2}, {1, 1}));
  EXPECT_EQ(network.init(key(1), float16).at("3.weight").dtype(), float16);
}

TEST(Layers, Compose) {
  const nn::Layer network =
      nn::Sequential{nn::Flatten(),
                     nn::Narrow(-1, 1, 2),
                     nn::Scale({2}),
                     nn::MultiplyBranches{
                         nn::Abs(), nn::AddBranches{nn::Identity(), nn::HardTanh(), nn::Square()}},
                     [](const Array& x) { return x + 1; },
                     nn::Sum(1)};
  // 2 (-2 - 1 + 4) + 1 and 3 (3 + 1 + 9) + 1.
  EXPECT_TRUE(
      holds(network({{"2.weight", of({-1, 1}, {2})}}, of({1, 2, 3, 4}, {1, 2, 2})), {1}, {43}));
}

TEST(Layers, DropOnlyWithAKeyAndEachOnItsOwn) {
  const nn::Layer twice = nn::Sequential{nn::Dropout(), nn::Dropout()};
  const Array x = ones({2000}, device("check"));
  EXPECT_TRUE(all(twice({}, x) == 1).item<bool>());
  EXPECT_NEAR(mean(twice({}, x, {.key = key(2)}) == 4).item<double>(), 0.25, 0.03);
}

TEST(Layers, NameMistakes) {
  const nn::Layer network = nn::Sequential{nn::Linear(2, 3), nn::Linear(4, 1)};
  nn::Weights weights = network.init(key(1));
  const Array x = of({1, 2}, {2});
  expect_error<ShapeError>([&] { network(weights, x); },
                           {"layer 1: nn::linear", "(3,)", "(1, 4)", "training_test.cpp"});
  weights["extra"] = x;
  expect_error<ShapeError>([&] { network(weights, x); }, {"'extra' is not expected"});
  expect_error<ShapeError>([&] { nn::AddBranches{nn::Identity(), nn::Sum(0)}({}, x); },
                           {"branch 1 gives shape ()"});
  expect_error<ShapeError>([&] { nn::Narrow(0, 1, 2)({}, x); },
                           {"nn::Narrow", "2 positions from 1"});
  expect_error<InvalidArgument>([] { nn::Linear(0, 3); },
                                {"nn::Linear: the number of inputs is 0", "training_test.cpp"});
  expect_error<InvalidArgument>([] { nn::Conv2d(1, 1, 3, {.padding = -1}); },
                                {"the padding is -1"});
  expect_error<TypeError>([&] { (void)network.init(key(1), int32); }, {"not int32"});
  expect_error<InvalidArgument>([&] { nn::HardTanh(1, -1)({}, x); },
                                {"low limit 1 is above", "training_test.cpp"});
  expect_error<InvalidArgument>([&] { nn::Layer([](const Array&) { return Array(); })({}, x); },
                                {"function returns", "training_test.cpp"});
  const auto draw = [](const Array&, const Shape& shape, DType) {
    return zeros(shape, int32, device("check"));
  };
  const nn::Layer counting({{"w", {{2}, draw}}}, [](auto&, auto& input, auto&) { return input; });
  expect_error<TypeError>([&] { (void)counting.init(key(1)); }, {"'w' is drawn as int32"});
}

TEST(WeightsFile, LoadsOnlyWhatFitsTheNetwork) {
  if (!LANEFUSE_HAS_ZLIB) GTEST_SKIP() << "this build has no zlib";
  const ScratchDirectory scratch;
  const std::string path = scratch.file("model.npz");
  const nn::Layer network = nn::Sequential{nn::Linear(2, 1)};
  nn::save_weights(path, {{"0.weight", of({1, 2}, {1, 2})}, {"0.bias", of({3}, {1})}});
  const auto load_for = [&](const nn::Layer& layer) {
    return nn::load_weights(path, layer, device("check"));
  };
  EXPECT_TRUE(holds(network(load_for(network), of({10, 100}, {2})), {1}, {213}));

  expect_error<IoError>(
      [&] { load_for(nn::Sequential{nn::Linear(3, 1)}); },
      {"model.npz", "'0.weight' has shape (1, 2), but should have (1, 3)", "training_test.cpp"});
  expect_error<IoError>([&] { load_for(nn::Linear(2, 1)); }, {"'bias' of shape (1,) is missing"});
  expect_error<IoError>([&] { load_for(nn::Sequential{nn::Linear(2, 1, nn::Bias::None)}); },
                        {"'0.bias' is not expected"});
  nn::save_weights(path, {{"weight", of({1}, {1}).astype(int32)}});
  expect_error<IoError>([&] { load_for(nn::Scale({1})); }, {"'weight' is int32"});
  write_file(path, "not an archive");
  expect_error<IoError>([&] { load_for(network); }, {"model.npz"});
}

}  // namespace
}  // namespace lanefuse::test
