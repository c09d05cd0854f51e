#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "harness/plans.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using templates::Step;
using testing::HasSubstr;

std::int64_t count_steps(const fusion::Plan& plan, Step::Kind kind) {
  return std::ranges::count(plan.tasks.at(0).launches.at(0).kernel.main, kind, &Step::kind);
}

class Fusion : public OnEachDevice {
 protected:
  Array data(const Shape& shape) {
    return HostArray::whole_numbers(shape, -9, 9, ++seed_).upload(float32, device());
  }

 private:
  unsigned seed_ = 0;
};

TEST_P(Fusion, ElementwiseWorkOverAnyViewsIsOneKernel) {
  const Array x = data({40, 30});
  const Array y = data({30, 40});
  const Array rows = asarray({3, 1, 4}, device());
  const Array first = tanh(x.T() + 1) * flip(y) + exp(y[0]);
  const Array second = where(y > 0, pad(y[Slice{.step = 2}], {{15, 0}, {0, 0}}), 0) +
                       concat({take(y * 2, rows, 0), reshape(x.T() - 1, {40, 30}).T()[Slice{3}]});
  EXPECT_EQ(launches_in(device(), [&] { eval(first, second); }), 1);
}

TEST_P(Fusion, ReductionsOfSharedInputsReadEachViewOnce) {
  const Array x = data({50, 600});
  const Array y = data({600, 50});
  const fusion::Plan plan =
      plan_of({sum(x * y.T()), max(x - y.T()), mean(x * x), argmin(x), x + 1});
  ASSERT_EQ(plan.tasks.size(), 1);
  EXPECT_LE(plan.tasks[0].launches.size(), 2);
  EXPECT_EQ(count_steps(plan, Step::Kind::Load), 2);
}

TEST_P(Fusion, WhatFollowsAReductionSharesItsKernel) {
  const Array x = data({300, 20});
  const Array w = data({20});
  const Array y = data({300});
  EXPECT_EQ(plan_of({sigmoid(matmul(x, w)) - y}).tasks.size(), 1);
  EXPECT_EQ(plan_of({mean(x, {.axes = 0, .keepdims = true}) * 2}).tasks.size(), 1);
  EXPECT_EQ(plan_of({w - 0.1 * matmul(x.T(), sigmoid(matmul(x, w)) - y)}).tasks.size(), 1);
}

TEST_P(Fusion, DimensionsCollapseAndReshapesNeedNoDivision) {
  const Array x = data({4, 5, 6});
  const auto rank = [](const fusion::Plan& plan) {
    return plan.tasks[0].launches[0].kernel.rank();
  };
  EXPECT_EQ(rank(plan_of({x * x})), 1);
  EXPECT_EQ(rank(plan_of({x + x[{0, 0}]})), 2);
  EXPECT_EQ(count_steps(plan_of({reshape(x + 1, {3, 40}) * 2}), Step::Kind::Digit), 0);
  EXPECT_EQ(count_steps(plan_of({flatten(permute_dims(x)) * 2}), Step::Kind::Digit), 0);
}

TEST_P(Fusion, TransposedOperandsAreTiled) {
  for (const Shape& shape : {Shape{128, 256}, Shape{131, 67}, Shape{2, 132, 140}}) {
    const HostArray a = HostArray::whole_numbers(shape, -9, 9);
    const Array x = matrix_transpose(a.upload(float32, device()));
    const HostArray b = HostArray::whole_numbers(x.shape(), -9, 9, 2);
    const Array y = b.upload(float32, device());
    const HostArray product = HostArray::tabulate(b.shape, [&](Position at) {
      const double factor = b.at(at);
      std::swap(at.end()[-1], at.end()[-2]);
      return a.at(at) * factor;
    });
    for (const std::string& plan : {explain(x * y), explain(sum(x * y))}) {
      EXPECT_EQ(plan.find("tiled") != std::string::npos,
                device().context().traits().has_fast_local_memory)
          << plan;
    }
    EXPECT_TRUE(matches(x * y, product));
    EXPECT_TRUE(matches(sum(x * y, {.axes = {-2, -1}}), product.sum({b.rank() - 2, b.rank() - 1})));
  }
}

TEST_P(Fusion, ExplainRunsNothingAndSaysWhyFusionStopped) {
  const Array x = data({100, 250});
  const Array centred = x - mean(x, {.axes = 0});
  const Stats before = stats(device());
  const std::string text = explain(centred);
  EXPECT_THAT(text, HasSubstr("2 kernels"));
  EXPECT_THAT(text, HasSubstr("float32(100, 250)"));
  EXPECT_THAT(text, HasSubstr("201.0 kB"));
  EXPECT_THAT(text, HasSubstr("needs the finished sum of kernel 1"));
  EXPECT_THAT(explain(sum(x, {.axes = 1}), argmax(x, {.axes = 0})), HasSubstr("other axes"));
  EXPECT_EQ(stats(device()).launches, before.launches);
  EXPECT_EQ(stats(device()).compilations, before.compilations);
  EXPECT_FALSE(centred.is_evaluated());
}

TEST_P(Fusion, CanBeTurnedOffForAScope) {
  const Array x = data({100});
  const auto run = [&] { eval(sum(abs(x * x + 1))); };
  {
    const ScopedOptions unfused({.fusion = false});
    const ScopedOptions inner({.fast_math = true});
    EXPECT_EQ(launches_in(device(), run), 4);
  }
  EXPECT_EQ(launches_in(device(), run), 1);
}

TEST_P(Fusion, NewLengthsAndScalarsCompileFewKernels) {
  const Array x = data({50000});
  const std::vector<float> host = x.to_vector<float>();
  const std::int64_t before = stats(device()).compilations;
  for (int turn = 1; turn <= 1000; ++turn) {
    const int length = turn % 100 == 0 ? 50 * turn : turn;
    const Array part = x[Slice{turn % 3, turn % 3 + length}];
    double expected = 0;
    for (int k = 0; k < part.size(); ++k)
      expected += std::max<double>(host[turn % 3 + k] * 3, turn % 50);
    ASSERT_EQ(sum(maximum(part * 3, turn % 50)).item<double>(), expected) << turn;
  }
  EXPECT_LE(stats(device()).compilations - before, 8);
}

TEST_P(Fusion, GraphsTooLargeForOneKernelAreCut) {
  const HostArray host = HostArray::whole_numbers({40}, 0, 9);
  std::vector<double> expected = host.elements;
  Array x = host.upload(int32, device());
  // Inlined whole, this would read 2^12 views.
  for (int turn = 0; turn < 12; ++turn) {
    x = x[Slice{.start = 1}] + x[Slice{.stop = -1}];
    std::transform(expected.begin() + 1, expected.end(), expected.begin(), expected.begin(),
                   std::plus());
    expected.pop_back();
  }
  EXPECT_THAT(explain(x), HasSubstr("kernel 2"));
  EXPECT_TRUE(holds(x, {28}, expected));

  Array total = zeros({2}, int64, device());
  for (int k = 0; k < 700; ++k) total = total + asarray<std::int64_t>({k, 1}, device());
  EXPECT_TRUE(holds(total, {2}, {350 * 699, 700}));
}

LANEFUSE_ON_EACH_DEVICE(Fusion);

}  // namespace
}  // namespace lanefuse::test
