// What clnn's cases leave out: options, extremes and mistakes.

#include <cmath>
#include <random>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/grad.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/nn.hpp>
#include <lanefuse/random.hpp>
#include <lanefuse/reduction.hpp>

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {
namespace {

class Functions : public OnEachDevice {};

Array on_check(const Shape& shape) {
  return HostArray::whole_numbers(shape, -3, 3).upload(float32, device("check"));
}

TEST_P(Functions, LogarithmsAndTheirGradientsStayFiniteAtAThousand) {
  const Array x = asarray({-1000.F, 0.F, 1000.F}, device());
  const auto [values, pullback] = vjp(
      [](const Array& v) {
        return stack({nn::log_sigmoid(v), nn::log_softmax(v), nn::softmax(v), nn::elu(v)});
      },
      x);
  EXPECT_TRUE(matches(
      values, {{4, 3}, {-1000, -std::log(2), 0, -2000, -1000, 0, 0, 0, 1, -1, 0, 1000}}, 1e-6));
  // The four give (1, 1/2, 0), (1, 1, -2), nothing and (0, 1, 1).
  EXPECT_TRUE(matches(pullback(ones_like(values)), {{3}, {2, 2.5, -1}}, 1e-6));
}

/// Compares a convolution and its gradients with loops, exactly.
void expect_convolution(const Shape& images, const Shape& filters, const nn::Conv2dOptions& options,
                        const Device& device) {
  SCOPED_TRACE(to_string(images) + " by " + to_string(filters));
  const HostArray x = HostArray::whole_numbers(images, -3, 3);
  const HostArray weight = HostArray::whole_numbers(filters, -3, 3, 2);
  const auto& [stride, padding, dilation] = options;
  const Shape shape = {
      images[0], filters[0],
      (images[2] + 2 * padding.height - dilation.height * (filters[2] - 1) - 1) / stride.height + 1,
      (images[3] + 2 * padding.width - dilation.width * (filters[3] - 1) - 1) / stride.width + 1};
  const HostArray cotangent = HostArray::whole_numbers(shape, -3, 3, 3);
  HostArray by_x{images, std::vector<double>(x.elements.size())};
  HostArray by_weight{filters, std::vector<double>(weight.elements.size())};
  const std::int64_t area = filters[2] * filters[3];
  const HostArray expected = HostArray::tabulate(shape, [&](const Position& p) {
    double total = 0;
    for (std::int64_t k = 0; k < filters[1] * area; ++k) {
      const auto row =
          stride.height * p[2] - padding.height + dilation.height * (k % area / filters[3]);
      const auto column = stride.width * p[3] - padding.width + dilation.width * (k % filters[3]);
      if (row < 0 || row >= images[2] || column < 0 || column >= images[3]) continue;
      const std::int64_t pixel =
          ((p[0] * images[1] + k / area) * images[2] + row) * images[3] + column;
      const std::int64_t tap = p[1] * filters[1] * area + k;
      total += x.elements[pixel] * weight.elements[tap];
      by_x.elements[pixel] += cotangent.at(p) * weight.elements[tap];
      by_weight.elements[tap] += cotangent.at(p) * x.elements[pixel];
    }
    return total;
  });
  const auto [result, pullback] =
      vjp([&](const Array& a, const Array& b) { return nn::conv2d(a, b, {}, options); },
          x.upload(float32, device), weight.upload(float32, device));
  EXPECT_TRUE(matches(result, expected));
  const auto [first, second] = pullback(cotangent.upload(float32, device));
  EXPECT_TRUE(matches(first, by_x));
  EXPECT_TRUE(matches(second, by_weight));
}

TEST_P(Functions, ConvolutionTakesStridesPaddingAndDilation) {
  // Long rows take a product each, and short ones share one.
  expect_convolution({4, 2, 6, 7}, {3, 2, 3, 2},
                     {.stride = {2, 1}, .padding = 1, .dilation = {1, 2}}, device());
  expect_convolution({3, 2, 9, 8}, {4, 2, 3, 2},
                     {.stride = {2, 4}, .padding = {2, 0}, .dilation = {2, 3}}, device());
  expect_convolution({0, 2, 3, 3}, {4, 2, 2, 2}, {}, device());
  std::mt19937 engine(1);
  const auto up_to = [&](int most) { return 1 + static_cast<int>(engine() % most); };
  for (int left = effort(0, 20); left > 0; --left) {
    const int channels = up_to(3);
    expect_convolution(
        {up_to(6), channels, 6 + up_to(4), 6 + up_to(4)}, {up_to(3), channels, up_to(4), up_to(4)},
        {{up_to(2), up_to(3)}, {up_to(4) - 1, up_to(3) - 1}, {up_to(5) / 5 + 1, up_to(2)}},
        device());
  }
}

TEST_P(Functions, ALargeLinearLayerTakesFewRowsOrMany) {
  const HostArray weight = HostArray::whole_numbers({18, 20}, -3, 3);
  for (const Shape& shape : {Shape{20}, Shape{2, 3, 20}}) {
    const HostArray x = HostArray::whole_numbers(shape, -3, 3, 2);
    Shape outputs = shape;
    outputs.back() = 18;
    const HostArray expected = HostArray::tabulate(outputs, [&](Position p) {
      const std::int64_t row = p.back();
      double total = 0;
      for (p.back() = 0; p.back() < 20; ++p.back()) total += x.at(p) * weight.at({row, p.back()});
      return total;
    });
    EXPECT_TRUE(
        matches(nn::linear(x.upload(int32, device()), weight.upload(float32, device())), expected));
  }
}

TEST_P(Functions, ANewBatchSizeCompilesNothingForALoss) {
  const auto run = [&](std::int64_t rows) {
    const Array x = HostArray::whole_numbers({rows, 8}, -3, 3).upload(float32, device());
    const Array target = HostArray::whole_numbers({rows, 8}, -3, 3, 2).upload(float32, device());
    const auto [loss, gradient] =
        value_and_grad([&](const Array& v) { return nn::mse_loss(v, target); })(x);
    eval(loss, gradient);
    const Stats now = stats(device());
    return now.compilations + now.disk_cache_hits;
  };
  const std::int64_t kernels = run(40);
  EXPECT_EQ(run(41), kernels);
  EXPECT_EQ(run(53), kernels);
}

LANEFUSE_ON_EACH_DEVICE(Functions);

TEST(Pooling, CountsPaddingOnRequestButNeverAnOverhang) {
  const Array row = asarray({1.F, 2.F, 3.F, 4.F}, {1, 1, 4}, device("check"));
  nn::PoolOptions options{.stride = {{1, 2}}, .padding = {0, 1}, .ceil_mode = true};
  EXPECT_TRUE(holds(nn::avg_pool2d(row, {1, 3}, options), {1, 1, 3}, {1, 3, 2}));
  EXPECT_TRUE(holds(nn::max_pool2d(-row, {1, 3}, options), {1, 1, 3}, {-1, -2, -4}));
  options.count_padding = false;
  EXPECT_TRUE(holds(nn::avg_pool2d(row, {1, 3}, options), {1, 1, 3}, {1.5, 3, 4}));
  // A third window would start in the padding.
  EXPECT_TRUE(
      holds(nn::max_pool2d(row, {1, 2}, {.stride = 3, .padding = {0, 1}, .ceil_mode = true}),
            {1, 1, 2}, {1, 4}));
  EXPECT_TRUE(holds(grad([](const Array& x) { return sum(nn::max_pool2d(minimum(x, 9), {1, 2})); })(
                        asarray({5.F, 5.F, 1.F, 2.F, 7.F}, {1, 1, 5}, device("check"))),
                    {1, 1, 5}, {0.5, 0.5, 0, 1, 0}));
}

TEST(Upsampling, RepeatsEachPixel) {
  const Array image = asarray({1, 2}, {1, 1, 1, 2}, device("check"));
  EXPECT_TRUE(holds(nn::upsample_nearest2d(image, {2, 3}), {1, 1, 2, 6},
                    {1, 1, 1, 2, 2, 2, 1, 1, 1, 2, 2, 2}));
}

TEST(Dropout, DropsItsShareAndPassesGradientsThroughTheRest) {
  const Array x = ones({4000}, device("check"));
  const Array key = random::key(1, device("check"));
  const auto drop = [&](const Array& v) { return nn::dropout(v, 0.75, key); };
  const Array y = drop(x);
  EXPECT_TRUE(all((y == 0) | (y == 4)).item<bool>());
  EXPECT_NEAR(mean(y).item<double>(), 1, 0.1);
  EXPECT_TRUE(all(grad([&](const Array& v) { return sum(drop(v)); })(x) == y).item<bool>());
  EXPECT_TRUE(all(nn::dropout(x, 1, key) == 0).item<bool>());
  EXPECT_TRUE(all(nn::dropout(x, 0, key) == 1).item<bool>());
}

TEST(ClassLoss, TakesAnyAxisAndShowsLabelsThatNameNoClass) {
  const Device check = device("check");
  const Array logs = asarray({-1.F, -2.F, -3.F, -4.F, -INFINITY, -6.F}, {2, 3}, check);
  const nn::ClassLossOptions each{.axis = 0, .reduction = nn::Reduction::None};
  EXPECT_TRUE(
      holds(nn::nll_loss(logs, asarray<std::uint8_t>({1, 0, 1}, check), each), {3}, {4, 2, 6}));
  EXPECT_TRUE(holds(nn::nll_loss(logs, asarray({2, 0, -1}, check), each), {3}, {NAN, 2, NAN}));
  EXPECT_NEAR(nn::cross_entropy(zeros({5, 300}, check), zeros({5}, uint8, check)).item<double>(),
              std::log(300), 1e-5);
}

TEST(Unfold, PutsWindowsAlongANewLastAxis) {
  const Array x = reshape(arange(10, int32, device("check")), {5, 2});
  EXPECT_TRUE(holds(unfold(x, 0, 2, 3), {2, 2, 2}, {0, 2, 1, 3, 6, 8, 7, 9}));
  expect_error<ShapeError>([&] { unfold(x, 1, 3); },
                           {"unfold: a window of 3", "functions_test.cpp"});
}

TEST(Float16, OverflowsOnlyWhereTheResultDoes) {
  const Array x = asarray({256.F, 0.F, 0.F, 0.F}, device("check")).astype(float16);
  const auto [loss, gradient] =
      value_and_grad([](const Array& v) { return nn::mse_loss(v, zeros_like(v)); })(x);
  EXPECT_EQ(loss.dtype(), float16);
  EXPECT_TRUE(holds(loss, {}, {16384}));
  EXPECT_TRUE(holds(gradient, {4}, {128, 0, 0, 0}));

  const Array kept = nn::dropout(x, 1 - 1e-9, random::key(1, device("check")));
  EXPECT_EQ(kept.dtype(), float16);
  EXPECT_TRUE(holds(kept, {4}, {0, 0, 0, 0}));
}

TEST(Mistakes, AreNamedWithTheCallersLine) {
  const Array images = on_check({2, 3, 5, 5});
  const Array filters = on_check({4, 3, 3, 3});
  const std::string here = "functions_test.cpp";
  expect_error<ShapeError>([&] { nn::conv2d(images, on_check({4, 2, 3, 3})); },
                           {"nn::conv2d", "(4, 2, 3, 3)", "same channels", here});
  expect_error<ShapeError>([&] { nn::conv2d(images, filters, on_check({3})); },
                           {"bias", "4 outputs", here});
  expect_error<ShapeError>([&] { nn::conv2d(images, filters, {}, {.dilation = 3}); },
                           {"spans 7", "extent of 5", here});
  expect_error<InvalidArgument>(
      [&] { nn::conv1d(images[0], on_check({1, 5, 2}), {}, {.stride = 0}); },
      {"nn::conv1d: the stride is 0", here});
  expect_error<InvalidArgument>([&] { nn::max_pool2d(images, 2, {.padding = 2}); },
                                {"half the window", here});
  expect_error<ShapeError>([&] { nn::avg_pool2d(on_check({5, 5}), 2); },
                           {"channels, height, width", here});
  expect_error<ShapeError>([&] { nn::linear(images, on_check({5, 4})); },
                           {"nn::linear", "(5, 4)", here});
  expect_error<TypeError>([&] { nn::embedding(images, on_check({5, 4})); },
                          {"indices are float32", here});
  expect_error<IndexError>([&] { nn::softmax(images, 4); }, {"nn::softmax", here});
  expect_error<ShapeError>([&] { nn::mse_loss(on_check({3, 1}), on_check({3})); },
                           {"nn::mse_loss", "(3, 1)", here});
  expect_error<ShapeError>(
      [&] { nn::cross_entropy(on_check({3, 4}), on_check({4}).astype(int32)); },
      {"nn::cross_entropy", "need (3,)", here});
  expect_error<InvalidArgument>([&] { nn::dropout(images, 1.5, random::key(1, device("check"))); },
                                {"1.5", here});
  expect_error<InvalidArgument>([&] { nn::relu(Array()); }, {"nn::relu", "holds nothing", here});
}

}  // namespace
}  // namespace lanefuse::test
