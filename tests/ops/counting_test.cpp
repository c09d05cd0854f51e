// bincount, segment_sum and the scatters, against loops on the host.

#include <algorithm>
#include <cmath>

#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "harness/plans.hpp"

namespace lanefuse::test {
namespace {

using Counting = OnEachDevice;
LANEFUSE_ON_EACH_DEVICE(Counting);

/// The sum of `weight(i)` over the positions i in a range whose key is `bin`.
double total_of(const HostArray& keys, std::int64_t begin, std::int64_t end, std::int64_t bin,
                const std::function<double(std::int64_t)>& weight) {
  double total = 0;
  for (std::int64_t i = begin; i < end; ++i) {
    if (keys.elements[i] == static_cast<double>(bin)) total += weight(i);
  }
  return total;
}

double one(std::int64_t /*position*/) { return 1; }

TEST_P(Counting, BincountGivesExactlyThatManyCounts) {
  for (const DType type : {bool_, int8, uint8, int32, int64}) {
    const int lowest = is_signed_integer(type) ? -3 : 0;
    const HostArray keys = HostArray::whole_numbers({7, 143}, lowest, type == bool_ ? 1 : 40);
    for (const int bins : {0, 30, 300}) {
      const Array counts = bincount(keys.upload(type, device()), bins);
      EXPECT_EQ(counts.dtype(), int64);
      EXPECT_TRUE(matches(counts, HostArray::tabulate({bins},
                                                      [&](const Position& p) {
                                                        return total_of(keys, 0, 1001, p[0], one);
                                                      })))
          << type;
    }
  }
  EXPECT_TRUE(holds(bincount(zeros({0}, int32, device()), 2), {2}, {0, 0}));
  EXPECT_TRUE(holds(bincount(asarray(1, device()), 2), {2}, {0, 1}));
}

TEST_P(Counting, WeightsBroadcastAndAreSummedAsSumWould) {
  const HostArray keys = HostArray::whole_numbers({9, 50}, -1, 5);
  const HostArray weights = HostArray::whole_numbers({50}, 0, 100, 2);
  const HostArray expected = HostArray::tabulate({5}, [&](const Position& p) {
    return total_of(keys, 0, 450, p[0], [&](std::int64_t i) { return weights.elements[i % 50]; });
  });
  for (const DType type : supported(device(), {int8, uint8, float32, float64})) {
    const Array given = weights.upload(type, device());
    const Array totals = bincount(keys.upload(int32, device()), 5, given);
    EXPECT_EQ(totals.dtype(), sum(given).dtype());
    EXPECT_TRUE(matches(totals, expected)) << type;
  }
}

TEST_P(Counting, BatchAxesAreKept) {
  const HostArray keys = HostArray::whole_numbers({2, 3, 41}, -1, 6);
  const Array given = keys.upload(int16, device());
  EXPECT_TRUE(matches(bincount(given, 6, {.batch_axes = 1}),
                      HostArray::tabulate({2, 6}, [&](const Position& p) {
                        return total_of(keys, 123 * p[0], 123 * (p[0] + 1), p[1], one);
                      })));
  EXPECT_TRUE(matches(bincount(given, 6, given * 0.5, {.batch_axes = 2}),
                      HostArray::tabulate({2, 3, 6}, [&](const Position& p) {
                        const std::int64_t first = 41 * (3 * p[0] + p[1]);
                        return 0.5 * p[2] * total_of(keys, first, first + 41, p[2], one);
                      })));
}

TEST_P(Counting, SegmentSumAddsWholeSlices) {
  const HostArray ids = HostArray::whole_numbers({4, 25}, -2, 8);
  const HostArray values = HostArray::whole_numbers({4, 25, 2, 3}, -9, 9, 2);
  const HostArray expected = HostArray::tabulate({7, 2, 3}, [&](const Position& p) {
    return total_of(ids, 0, 100, p[0],
                    [&](std::int64_t i) { return values.elements[6 * i + 3 * p[1] + p[2]]; });
  });
  for (const DType type : {int8, float32}) {
    const Array sums = segment_sum(values.upload(type, device()), ids.upload(int64, device()), 7);
    EXPECT_EQ(sums.dtype(), type == int8 ? int64 : type);
    EXPECT_TRUE(matches(sums, expected));
  }
}

TEST_P(Counting, KeysAndWeightsAreNeverStored) {
  const Array x = HostArray::whole_numbers({300, 70}, 0, 50).upload(float32, device());
  const Array bias = HostArray::whole_numbers({70}, 0, 9).upload(float32, device());
  // Without float64 bins, only sorting keeps a long sum of floats accurate.
  const DType type = device().supports(float64) ? float32 : int32;
  const Array totals = bincount((x + bias).astype(int32), 8, (x * x).astype(type));
  EXPECT_FALSE(totals.is_evaluated());
  EXPECT_EQ(passes_over(x, {totals}), 1) << explain(totals);
  EXPECT_EQ(passes_over(bias, {totals}), 1);
}

using Scatter = Array (*)(Input, Input, Operand, Integer, const HistogramOptions&);
using Combine = double (*)(double, double);

HostArray scattered(const HostArray& x, const HostArray& indices, const HostArray& values, int axis,
                    Combine combine) {
  return HostArray::tabulate(x.shape, [&](const Position& p) {
    double element = x.at(p);
    const std::int64_t columns = indices.shape[1];
    for (std::int64_t i = 0; i < std::ssize(indices.elements); ++i) {
      const auto index = static_cast<std::int64_t>(indices.elements[i]);
      if (index != p[axis] && index != p[axis] - x.shape[axis]) continue;
      Position from = p;
      from.insert(from.erase(from.begin() + axis), {i / columns, i % columns});
      element = combine(element, values.at(from));
    }
    return element;
  });
}

TEST_P(Counting, ScattersAreTheReverseOfTake) {
  const std::vector<std::pair<Scatter, Combine>> kinds = {
      {scatter_add, [](double a, double b) { return a + b; }},
      {scatter_min, [](double a, double b) { return std::min(a, b); }},
      {scatter_max, [](double a, double b) { return std::max(a, b); }},
      {scatter, [](double, double b) { return b; }}};
  const HostArray x = HostArray::whole_numbers({5, 9, 4}, -50, 50);
  const HostArray indices = HostArray::whole_numbers({3, 6}, -11, 11, 2);
  for (const int axis : {0, 1, 2}) {
    const DType type = axis == 1 ? int32 : float32;
    const Array given = x.upload(type, device());
    const Array at = indices.upload(axis == 0 ? int8 : int64, device());
    const HostArray values = HostArray::whole_numbers(take(given, at, axis).shape(), -99, 99, 3);
    for (const auto& [function, combine] : kinds) {
      EXPECT_TRUE(matches(function(given, at, values.upload(type, device()), axis - 3, {}),
                          scattered(x, indices, values, axis, combine)))
          << "along " << axis;
    }
    EXPECT_TRUE(matches(given, x));
  }
}

TEST_P(Counting, ScattersTakeNumbersRowsAndNothing) {
  const Array x = asarray({1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F}, {3, 2}, device());
  const Array at = asarray<std::uint8_t>({2, 0, 2, 255}, device());
  const Array row = asarray<std::int8_t>({10, 20}, device());
  EXPECT_TRUE(holds(scatter_add(x, at, 1), {3, 2}, {2, 3, 3, 4, 7, 8}));
  EXPECT_TRUE(holds(scatter_add(x, at, row), {3, 2}, {11, 22, 3, 4, 25, 46}));
  EXPECT_TRUE(holds(scatter(x, at, 0), {3, 2}, {0, 0, 3, 4, 0, 0}));
  EXPECT_TRUE(holds(scatter(x, asarray(-2, device()), row), {3, 2}, {1, 2, 10, 20, 5, 6}));
  EXPECT_TRUE(holds(scatter(x > 9, at, true, 1), {3, 2}, {1, 0, 1, 0, 1, 0}));
  EXPECT_TRUE(holds(scatter_max(x, at, NAN, 1), {3, 2}, {NAN, 2, NAN, 4, NAN, 6}));
  for (const Scatter function : {scatter_add, scatter}) {
    const Array none = zeros({0}, int32, device());
    EXPECT_TRUE(holds(function(x, none, 7, 0, {}), {3, 2}, {1, 2, 3, 4, 5, 6}));
    EXPECT_TRUE(holds(function(none, at, 7, 0, {}), {0}, {}));
  }
}

TEST_P(Counting, ANarrowNegativeIndexCountsFromAFarEnd) {
  const Array at = asarray<std::int8_t>({-1, -128}, device());
  std::vector<double> expected(1000);
  expected[999] = expected[872] = 5;
  EXPECT_TRUE(holds(scatter_add(zeros({1000}, int32, device()), at, 5), {1000}, expected));
}

TEST_P(Counting, MistakesAreNamed) {
  const Array keys = zeros({4}, int32, device());
  const Array x = zeros({3, 2}, float32, device());
  expect_error<TypeError>([&] { bincount(x, 3); }, {"bincount", "float32", "counting_test.cpp"});
  expect_error<InvalidArgument>([&] { bincount(keys, -1); }, {"bincount", "bins is -1"});
  expect_error<ShapeError>([&] { bincount(keys, 3, zeros({2, 4}, device())); },
                           {"bincount", "weights of shape (2, 4)"});
  expect_error<IndexError>([&] { bincount(keys, 3, {.batch_axes = 2}); }, {"batch_axes is 2"});
  expect_error<ShapeError>([&] { segment_sum(x, keys, 3); }, {"segment_sum", "(3, 2)"});
  expect_error<TypeError>([&] { scatter(x, x, 1); }, {"scatter", "indices are float32"});
  expect_error<TypeError>([&] { scatter_min(keys, keys, x); }, {"scatter_min", "may not fit"});
  expect_error<TypeError>([&] { scatter_add(x > 0, keys, true); }, {"scatter_add", "bool"});
  expect_error<ShapeError>([&] { scatter_max(x, keys, zeros({2, 4, 2}, device())); },
                           {"scatter_max", "(4, 2)"});
  expect_error<IndexError>([&] { scatter(x, keys, 1, 2); }, {"scatter", "axis 2"});
  expect_error<InvalidArgument>([&] { scatter(x, keys, 1, 0, {.batch_axes = 1}); }, {"batch_axes"});
}

TEST_P(Counting, OptionsReachReduceByIndex) {
  const Array keys = zeros({4}, int32, device());
  const HistogramOptions bad = {.race_factor = 0};
  const auto expect_refused = [](const std::function<void()>& action) {
    expect_error<InvalidArgument>(action, {"race_factor is 0", "counting_test.cpp"});
  };
  expect_refused([&] { bincount(keys, 3, bad); });
  expect_refused([&] { segment_sum(keys, keys, 3, bad); });
  expect_refused([&] { histogram(keys, {3, {0, 1}}, {}, bad); });
  expect_refused([&] { scatter_add(keys, keys, 1, 0, bad); });
  expect_refused([&] { scatter(keys, keys, 1, 0, bad); });
}

}  // namespace
}  // namespace lanefuse::test
