// The forms that gradients take, and their values where differences cannot tell.

#include <cmath>
#include <map>
#include <thread>

#include <lanefuse/compile.hpp>
#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/grad.hpp>
#include <lanefuse/interop.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>
#include <lanefuse/sparse.hpp>

#include "differences.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "harness/plans.hpp"

namespace lanefuse::test {
namespace {

Array of(std::initializer_list<float> elements) { return asarray(elements, device("check")); }
Array dot(const Array& a, const Array& b) { return sum(a * b); }
Array cubes(const Array& x) { return sum(x * x * x); }

TEST(Gradient, OfTheDeviationOfEqualElementsIsZero) {
  const Array slope = grad([](const Array& x) { return lanefuse::std(x); })(of({2, 2, 2}));
  EXPECT_EQ(slope.to_vector<float>(), (std::vector<float>{0, 0, 0}));
}

class Gradients : public OnEachDevice {};

TEST_P(Gradients, TheGradientOfALogisticLossReadsXOnce) {
  const std::int64_t rows = is_interpreted() ? 300 : 20000;
  const HostArray x = HostArray::whole_numbers({rows, 40}, -2, 2);
  const HostArray y = HostArray::whole_numbers({rows}, 0, 1);
  const HostArray w =
      HostArray::tabulate({40}, [](const Position& p) { return (p[0] - 20) / 64.0; });
  double expected_loss = 0;
  HostArray expected{{40}, std::vector<double>(40)};
  for (std::int64_t row = 0; row < rows; ++row) {
    double z = 0;
    for (int k = 0; k < 40; ++k) z += x.elements[row * 40 + k] * w.elements[k];
    expected_loss += (std::log1p(std::exp(z)) - y.elements[row] * z) / rows;
    for (int k = 0; k < 40; ++k)
      expected.elements[k] +=
          x.elements[row * 40 + k] * (1 / (1 + std::exp(-z)) - y.elements[row]) / rows;
  }

  const Array features = x.upload(float32, device());
  const Array labels = y.upload(float32, device());
  const std::vector<std::function<Array(const Array&)>> spellings = {
      [&](const Array& z) { return mean(logaddexp(z, 0) - labels * z); },
      [&](const Array& z) { return mean(log(1 + exp((1 - 2 * labels) * z))); },
      [&](const Array& z) {
        const Array p = sigmoid(z);
        return -mean(labels * log(p) + (1 - labels) * log(1 - p));
      }};
  for (const auto& spelling : spellings) {
    const auto [loss, gradient] = value_and_grad([&](const Array& weights) {
      return spelling(matmul(features, weights));
    })(w.upload(float32, device()));
    EXPECT_EQ(passes_over(features, {loss, gradient}), 1) << explain(loss, gradient);
    if (&spelling != &spellings.front() && !is_interpreted()) continue;
    eval(loss, gradient);
    EXPECT_NEAR(loss.item<double>(), expected_loss, 1e-5);
    EXPECT_TRUE(matches(gradient, expected, 1e-5));
  }
}

TEST_P(Gradients, KernelFunctionsWithBranchesAndLoopsHaveGradients) {
  const auto iterate = [](const Arrays& x) {
    const auto [power, angle] = map(
        [](Val<float> base, Val<float> scale, Val<int> count) {
          Val<float> product = 1.0F;
          for_(0, count, [&](Val<int>) { product = product * base + scale; });
          if_(base > scale, [&] { scale = sin(product); });
          return std::tuple(product, scale);
        },
        x[0], x[1], 3);
    return sum(power + 2 * angle);
  };
  // Three turns give b^3 + s (b^2 + b + 1).
  const Arrays gradients =
      grad(iterate)(Arrays{asarray({2.F, 0.5F}, device()), asarray({1.F, 1.F}, device())});
  const double factor = 1 + 2 * std::cos(15.0);
  EXPECT_TRUE(matches(gradients[0], {{2}, {17 * factor, 2.75}}, 1e-5));
  EXPECT_TRUE(matches(gradients[1], {{2}, {7 * factor, 3.75}}, 1e-5));
}

LANEFUSE_ON_EACH_DEVICE(Gradients);

TEST(Grad, TakesAnyArgumentsAndKeepsTheirForm) {
  const Array a = of({1, 2});
  const Array b = of({3, 5});
  EXPECT_TRUE(holds(grad(dot)(a, b), {2}, {3, 5}));
  EXPECT_TRUE(holds(grad(dot)(a, a), {2}, {1, 2}));
  const auto [by_b, by_a] =
      grad<1, 0>([](auto x, auto y, int n) { return n * dot(x, y); })(a, b, 2);
  EXPECT_TRUE(holds(by_a, {2}, {6, 10}));
  EXPECT_TRUE(holds(by_b, {2}, {2, 4}));

  using Named = std::map<std::string, std::pair<Array, Arrays>>;
  const Named named = grad([](const Named& all) {
    const auto& [first, rest] = all.at("a rather long name");
    return dot(first, rest[1]);
  })({{"a rather long name", {a, {a, b}}}, {"", {b, {}}}});
  EXPECT_TRUE(holds(named.at("a rather long name").first, {2}, {3, 5}));
  EXPECT_TRUE(holds(named.at("a rather long name").second[0], {2}, {0, 0}));
  EXPECT_TRUE(holds(named.at("a rather long name").second[1], {2}, {1, 2}));
  EXPECT_TRUE(holds(named.at("").first, {2}, {0, 0}));

  const auto [result, gradient] = value_and_grad(
      [](const Array& x) { return std::tuple(cubes(x), argmax(x), std::string("passed on")); })(b);
  EXPECT_EQ(std::get<0>(result).item<float>(), 152);
  EXPECT_EQ(std::get<1>(result).item<int>(), 1);
  EXPECT_EQ(std::get<2>(result), "passed on");
  EXPECT_TRUE(holds(gradient, {2}, {27, 75}));
  EXPECT_EQ(grad(cubes)(zeros({0, 3}, device("check"))).shape(), (Shape{0, 3}));
}

TEST(Grad, NestedGradientsKeepTheirArgumentsApart) {
  const auto outer = [](const Array& x) {
    return dot(x, grad([&](const Array& y) { return sum(x * x * y + y); })(x));
  };
  EXPECT_TRUE(holds(grad(outer)(of({2, 3})), {2}, {13, 28}));
  EXPECT_EQ(grad(grad(grad(cubes)))(of({5})).item<float>(), 6);
}

TEST(Grad, WorksInsideAndAroundCompile) {
  int traces = 0;
  const auto scaled = [&](const Array& x, const Array& scale, int power) {
    ++traces;
    return sum(scale * pow(x, power));
  };
  const auto inside = compile(value_and_grad(scaled));
  EXPECT_TRUE(holds(inside(of({1, 2}), 3, 2).second, {2}, {6, 12}));
  EXPECT_TRUE(holds(inside(of({4, 1}), 5, 2).second, {2}, {40, 10}));
  EXPECT_EQ(traces, 1);
  EXPECT_EQ(compile(grad<1>(scaled))(of({1, 2}), 0.5, 2).item<float>(), 5);

  const auto compiled = compile(cubes);
  EXPECT_EQ(compiled(of({1, 2})).item<float>(), 9);
  EXPECT_TRUE(holds(grad(compiled)(of({1, 2})), {2}, {3, 12}));
}

TEST(Grad, SurvivesReadsCopiesAndOtherThreads) {
  const auto compiled = compile(cubes);
  const auto loss = [&](Array x) {
    while (max(x).item<float>() < 8) x = x * 2;
    eval(x);
    Array total;
    std::thread([&] { total = compiled(x.to(default_device())); }).join();
    return total;
  };
  const Array gradient = grad(loss)(of({1, 2}));
  EXPECT_EQ(gradient.device(), device("check"));
  EXPECT_TRUE(holds(gradient, {2}, {192, 768}));
}

TEST(Grad, PassesThroughGraphsDeeperThanEvaluationAllows) {
  const auto chain = [](Array x) {
    for (int k = 0; k < 3001; ++k) x = -x;
    return sum(x);
  };
  EXPECT_TRUE(holds(grad(chain)(of({1, 2})), {2}, {-1, -1}));
}

TEST(Grad, KeepsNothingAliveAfterwards) {
  const std::int64_t before = stats(device("check")).bytes_in_use;
  eval(grad(cubes)(of({1, 2})));
  EXPECT_THROW(grad([](const Array& x) { return sum(reshape(x * x, {3})); })(of({1, 2})),
               ShapeError);
  EXPECT_EQ(stats(device("check")).bytes_in_use, before);
}

TEST(Grad, IsDefinedAtTiesZerosAndExtremes) {
  const auto slope = [](const std::function<Array(const Array&)>& function, const Array& at) {
    return grad([&](const Array& x) { return sum(function(x)); })(at);
  };
  EXPECT_TRUE(holds(slope([](auto x) { return max(x); }, of({3, 1, 3})), {3}, {0.5, 0, 0.5}));
  EXPECT_TRUE(holds(slope([](auto x) { return maximum(x, 0); }, of({-1, 0, 1})), {3}, {0, 0.5, 1}));
  EXPECT_TRUE(
      holds(slope([](auto x) { return abs(x) + sign(x) + hypot(x, x); }, of({0})), {1}, {0}));
  EXPECT_TRUE(holds(slope([](auto x) { return prod(x); }, of({2, 0, 3})), {3}, {0, 6, 0}));
  EXPECT_TRUE(holds(slope([](auto x) { return pow(x, 0) + pow(x, 1) + pow(0, x + 1); }, of({0})),
                    {1}, {1}));
  const Array far = of({-1000, 0, 1000});
  EXPECT_TRUE(holds(slope([](auto x) { return sigmoid(x) + tanh(x); }, far), {3}, {0, 1.25, 0}));
  EXPECT_TRUE(holds(slope([](auto x) { return logaddexp(x, 0); }, far), {3}, {0, 0.5, 1}));
  EXPECT_TRUE(holds(slope([](auto x) { return x.astype(int32) * x; }, of({2.5})), {1}, {2}));
  const Array half = slope([](auto x) { return x.astype(float32) * x; }, of({3}).astype(float16));
  EXPECT_EQ(half.dtype(), float16);
  EXPECT_TRUE(holds(half, {1}, {6}));
}

TEST(Grad, OfARemainderKeepsItsSignAtExactMultiples) {
  const auto [by_a, by_b] = grad<0, 1>([](const Array& a, const Array& b) {
    return sum(remainder(a, b));
  })(of({6, -6, 6, -6, 0, -7}), of({2, 2, -2, -2, -2, 2}));
  // Those of a - b floor(a / b).
  EXPECT_TRUE(holds(by_a, {6}, {1, 1, 1, 1, 1, 1}));
  EXPECT_TRUE(holds(by_b, {6}, {-3, 3, 3, -3, 0, 4}));
}

TEST(Grad, OfASparseMatrixIsSparse) {
  const Array matrix = to_csr(reshape(of({0, 2, 3, 0}), {2, 2}));
  const Array gradient = grad([](const Array& m) { return sum(matmul(m, of({5, 7}))); })(matrix);
  EXPECT_TRUE(gradient.is_sparse());
  EXPECT_TRUE(holds(gradient, {2, 2}, {0, 7, 5, 0}));

  const auto masked = [&](const Array& x) { return sum(matrix * (x * stop_gradient(x))); };
  const Array repeated = broadcast_to(of({1, 4}), {2, 2});
  EXPECT_TRUE(holds(grad(masked)(repeated), {2, 2}, {0, 8, 3, 0}));
  EXPECT_TRUE(holds(compile(grad(masked))(repeated), {2, 2}, {0, 8, 3, 0}));
}

TEST(Vjp, PullsBackAnyNumberOfCotangents) {
  const auto [results, pullback] =
      vjp([](const Array& a, const Array& b) { return Arrays{a * b, a, argmax(b)}; }, of({1, 2}),
          of({3, 5}));
  EXPECT_TRUE(holds(results[0], {2}, {3, 10}));
  const auto [by_a, by_b] = pullback({of({1, 0}), of({10, 20}), Array()});
  EXPECT_TRUE(holds(by_a, {2}, {13, 20}));
  EXPECT_TRUE(holds(by_b, {2}, {1, 0}));
  EXPECT_TRUE(holds(std::get<1>(pullback({of({0, 2}), of({0, 0}), Array()})), {2}, {0, 4}));
  expect_error<InvalidArgument>([&, &pull = pullback] { pull({of({1, 0})}); },
                                {"vjp", "form of the result"});
  expect_error<ShapeError>([&, &pull = pullback] { pull({of({1}), of({1, 2}), Array()}); },
                           {"result 0 has shape (2,)", "shape (1,)", "grad_test.cpp"});
}

TEST(CustomGradient, ReplacesOrStopsTheFlow) {
  EXPECT_TRUE(holds(grad([](const Array& x) { return dot(x, stop_gradient(x)); })(of({2, 3})), {2},
                    {2, 3}));
  const auto rounded = [](const Array& x, const Array& step) {
    const auto straight_through = [](const Array& cotangent) { return Arrays{cotangent, Array()}; };
    return cubes(custom_gradient(round(x / step) * step, {x, step}, straight_through));
  };
  const auto [value, gradients] = value_and_grad<0, 1>(rounded)(of({1.25, 3.5}), of({2}));
  EXPECT_EQ(value.item<float>(), 72);
  EXPECT_TRUE(holds(std::get<0>(gradients), {2}, {12, 48}));
  EXPECT_TRUE(holds(std::get<1>(gradients), {1}, {0}));

  const auto returning = [](const Arrays& cotangents) {
    grad([&](const Array& x) {
      return sum(custom_gradient(x, {x}, [=](const Array&) { return cotangents; }));
    })(of({1, 2}));
  };
  expect_error<InvalidArgument>([&] { returning({}); }, {"custom_gradient", "0 cotangents for 1"});
  expect_error<ShapeError>([&] { returning({of({1})}); }, {"input 0 has shape (2,)"});
}

TEST(Grad, NamesWhatItCannotDo) {
  expect_error<ShapeError>([] { grad([](const Array& x) { return x; })(of({1, 2})); },
                           {"grad: ", "shape (2,)", "vjp", "grad_test.cpp"});
  expect_error<TypeError>([] { grad(cubes)(of({1}).astype(int32)); }, {"int32", "astype"});
  expect_error<TypeError>([] { grad([](const Array& x) { return argmax(x); })(of({1})); },
                          {"returns int"});
  expect_error<InvalidArgument>([] { grad(cubes)(Array()); }, {"grad", "holds nothing"});
  expect_error<InvalidArgument>(
      [] { value_and_grad([](const Array& x) { return nextafter(x, 2); })(of({1})); },
      {"value_and_grad: nextafter has no derivative", "stop_gradient", "grad_test.cpp"});
}

}  // namespace
}  // namespace lanefuse::test
