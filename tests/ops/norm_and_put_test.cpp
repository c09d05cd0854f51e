#include <cmath>

#include <lanefuse/creation.hpp>
#include <lanefuse/grad.hpp>
#include <lanefuse/histogram.hpp>
#include <lanefuse/reduction.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {
namespace {

using NormAndPut = OnEachDevice;

double host_norm(const std::vector<double>& line, double p) {
  double total = p == -HUGE_VAL ? HUGE_VAL : 0;
  for (const double x : line) {
    if (std::isinf(p)) {
      total = p > 0 ? std::max(total, std::abs(x)) : std::min(total, std::abs(x));
    } else if (p != 0 || x != 0) {
      total += std::pow(std::abs(x), p);
    }
  }
  return p == 0 || std::isinf(p) ? total : std::pow(total, 1 / p);
}

TEST_P(NormAndPut, VectorNormOfEveryOrder) {
  const HostArray host = HostArray::whole_numbers({9, 7}, -9, 9);
  const Array x = host.upload(int16, device());
  for (const double p : {0.0, 1.0, 2.0, 3.5, -1.0, HUGE_VAL, -HUGE_VAL}) {
    const Array norms = vector_norm(x, {.axes = {1}, .ord = p});
    EXPECT_EQ(norms.dtype(), float32);
    EXPECT_TRUE(matches(
        norms, host.reduce({1}, [&](const auto& line) { return host_norm(line, p); }), 1e-5))
        << p;
  }
  EXPECT_TRUE(
      matches(vector_norm(x, {.keepdims = true}), {{1, 1}, {host_norm(host.elements, 2)}}, 1e-6));
}

TEST_P(NormAndPut, PutAlongAxisKeepsTheLastAndDropsWhatIsOutOfRange) {
  const HostArray x = HostArray::whole_numbers({3, 5, 4}, -9, 9);
  const HostArray indices = HostArray::whole_numbers({3, 7, 4}, -7, 6, 2);
  const HostArray values = HostArray::whole_numbers({7, 4}, 10, 99, 3);
  const HostArray expected = HostArray::tabulate(x.shape, [&](const Position& p) {
    double last = x.at(p);
    for (std::int64_t k = 0; k < 7; ++k) {
      const double index = indices.at({p[0], k, p[2]});
      if (index == p[1] || index == p[1] - 5) last = values.at({k, p[2]});
    }
    return last;
  });
  EXPECT_TRUE(matches(put_along_axis(x.upload(float32, device()), indices.upload(int32, device()),
                                     values.upload(float32, device()), 1),
                      expected));
}

TEST_P(NormAndPut, OuterMultipliesEveryPair) {
  EXPECT_TRUE(holds(outer(asarray({1, -2}, device()), asarray({0.5F, 3.0F, 4.0F}, device())),
                    {2, 3}, {0.5, 3, 4, -1, -6, -8}));
}

LANEFUSE_ON_EACH_DEVICE(NormAndPut);

TEST(NormAndPutEdges, NormsOfHalvesOfNothingAndOfZero) {
  const Device on = device("check");
  const Array wide = vector_norm(asarray({3000.0F, 4000.0F}, on).astype(float16));
  EXPECT_EQ(wide.dtype(), float16);
  EXPECT_TRUE(holds(wide, {}, {5000}));
  EXPECT_TRUE(
      holds(vector_norm(zeros({2, 0}, float32, on), {.axes = {1}, .ord = HUGE_VAL}), {2}, {0, 0}));
  const Array rows = asarray<float>({0, 0, 3, -4}, {2, 2}, on);
  EXPECT_TRUE(holds(vector_norm(rows.to_csr(), {.axes = {1}}), {2}, {0, 5}));
  for (const double p : {2.0, 3.0}) {
    const double norm = host_norm({3, -4}, p);
    const auto total = [&](const Array& x) { return sum(vector_norm(x, {.axes = {1}, .ord = p})); };
    EXPECT_TRUE(matches(grad(total)(rows),
                        {{2, 2}, {0, 0, std::pow(3 / norm, p - 1), -std::pow(4 / norm, p - 1)}},
                        1e-6));
  }
}

TEST(NormAndPutEdges, PutTakesANumberSharedIndicesOrNone) {
  const Device on = device("check");
  const Array x = zeros({2, 3}, float32, on);
  EXPECT_TRUE(
      holds(put_along_axis(x, asarray<int>({2, 0}, {2, 1}, on), 1), {2, 3}, {0, 0, 1, 1, 0, 0}));
  EXPECT_TRUE(
      holds(put_along_axis(x, asarray<int>({1}, {1, 1}, on), 7), {2, 3}, {0, 7, 0, 0, 7, 0}));
  EXPECT_TRUE(holds(put_along_axis(x, zeros({2, 0}, int32, on), 7), {2, 3}, {0, 0, 0, 0, 0, 0}));
}

TEST(NormAndPutEdges, MistakesAreNamed) {
  const Device on = device("check");
  const Array x = zeros({2, 3}, float32, on);
  const std::string here = "norm_and_put_test.cpp";
  expect_error<IndexError>([&] { vector_norm(x, {.axes = {2}}); }, {"vector_norm", here});
  expect_error<InvalidArgument>([&] { vector_norm(x, {.ord = NAN}); }, {"vector_norm", "NaN"});
  expect_error<ShapeError>([&] { outer(x, x[0]); }, {"outer", "(2, 3)", here});
  expect_error<TypeError>([&] { put_along_axis(x, x, 1); }, {"put_along_axis", "not integers"});
  expect_error<ShapeError>([&] { put_along_axis(x, zeros({3, 1}, int32, on), 1); },
                           {"(3, 1)", here});
  expect_error<ShapeError>([&] { put_along_axis(x, zeros({2, 2}, int32, on), x); },
                           {"(2, 2)", here});
}

}  // namespace
}  // namespace lanefuse::test
