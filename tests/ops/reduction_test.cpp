#include <cmath>
#include <limits>
#include <numeric>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {
namespace {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

template <class Second>
constexpr bool max_accepts = requires(Array x, Second second) { max(x, second); };
static_assert(max_accepts<ReduceOptions> && !max_accepts<int>, "max(x, 0) must not pass for ReLU");

/// Between them they take every strategy: short rows, long rows, columns, and splits of both.
const Shape matrices[] = {{1, 1},     {700, 3},   {3, 700},    {67, 33},  {33, 64},
                          {2, 40009}, {20011, 2}, {1030, 100}, {17, 4100}};
const std::vector<int> matrix_axes[] = {{0}, {1}, {0, 1}};

using Reduction = OnEachDevice;

TEST_P(Reduction, SumsAtSizesAroundTheLanes) {
  for (const int size :
       {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 1021, 16385, 65537}) {
    const HostArray host = HostArray::whole_numbers({size}, -9, 9, size);
    EXPECT_TRUE(matches(sum(host.upload(float32, device())), host.sum({0}))) << size;
  }
}

TEST_P(Reduction, EveryStrategyMatchesPlainLoops) {
  for (const Shape& shape : matrices) {
    const HostArray host = HostArray::whole_numbers(shape, 0, 200);
    for (const DType type : {float32, uint8}) {
      const Array x = host.upload(type, device());
      for (const std::vector<int>& axes : matrix_axes) {
        const Array sums = sum(x, {.axes = axes});
        const Array positions = argmax(x, {.axes = axes});
        eval(sums, positions);
        EXPECT_TRUE(matches(sums, host.sum(axes))) << shape;
        EXPECT_TRUE(matches(positions, host.reduce(axes, first_greatest))) << shape;
      }
    }
  }
}

TEST_P(Reduction, ArgmaxTakesTheFirstOfTiesInfinitiesAndNans) {
  for (const int length : {1, 5, 33, 1000, 20000}) {
    HostArray host = HostArray::tabulate({6, length}, [&](const Position& at) {
      const bool late = at[1] >= length / 2;
      const double rows[] = {
          -inf, 3, late ? 7.0 : -inf, late ? nan : inf, nan, at[1] + 1 == length ? nan : 1};
      return rows[at[0]];
    });
    const HostArray expected = host.reduce({1}, first_greatest);
    const Array x = host.upload(float32, device());
    const Array transposed = asarray(x.T().to_vector<float>(), {length, 6}, device());
    EXPECT_TRUE(matches(argmax(x, {.axes = {1}}), expected)) << length;
    EXPECT_TRUE(matches(argmin(-transposed, {.axes = {0}}), expected)) << length;
    EXPECT_TRUE(holds(max(x, {.axes = {1}}), {6}, {-inf, 3, 7, nan, nan, nan}));
  }
  EXPECT_TRUE(holds(argmax(full({40}, INT32_MIN, int32, device())), {}, {0}));
  EXPECT_TRUE(holds(argmax(asarray({false, true, true}, device())), {}, {1}));
  // Either side of the longest row whose positions fit in one word with a 16-bit value.
  for (const int length : {1 << 15, (1 << 15) + 1}) {
    std::vector<std::int16_t> values(length, -7);
    values[3] = values[length - 2] = INT16_MIN;
    values[length - 1] = INT16_MAX;
    const Array small = asarray(values, device());
    EXPECT_TRUE(holds(argmin(small), {}, {3}));
    EXPECT_TRUE(holds(argmax(small), {}, {length - 1.0}));
    EXPECT_TRUE(holds(argmax(small.astype(uint16)), {}, {0}));
  }
}

TEST_P(Reduction, StatisticsAndTruth) {
  const Array x = asarray({1, 2, 3, 0, 5, 7}, {2, 3}, device());
  EXPECT_TRUE(holds(mean(x, {.axes = {-1}, .keepdims = true}), {2, 1}, {2, 4}));
  EXPECT_TRUE(holds(var(x, {.axes = {1}, .correction = 1}), {2}, {1, 13}));
  EXPECT_TRUE(holds(std(x, {.axes = {0}}), {3}, {0.5, 1.5, 2}));
  EXPECT_TRUE(holds(prod(x, {.axes = 1}), {2}, {6, 0}));
  EXPECT_TRUE(holds(min(x, {.axes = 0}), {3}, {0, 2, 3}));
  EXPECT_TRUE(holds(all(x, {.axes = 1}), {2}, {1, 0}));
  EXPECT_TRUE(holds(any(x > 5, {.axes = 1}), {2}, {0, 1}));
  EXPECT_TRUE(holds(count_nonzero(x), {}, {5}));
  EXPECT_TRUE(holds(sum(x, {.axes = std::vector<int>{}}), {2, 3}, {1, 2, 3, 0, 5, 7}));
  EXPECT_TRUE(holds(var(x[0] + 1e6, {.correction = 1}), {}, {1}));
}

TEST_P(Reduction, ResultTypes) {
  const Array bytes = full({300}, 200, uint8, device());
  EXPECT_EQ(sum(bytes).dtype(), uint64);
  EXPECT_EQ(sum(bytes > 0).dtype(), int64);
  EXPECT_EQ(mean(bytes).dtype(), float32);
  EXPECT_EQ(argmin(bytes).dtype(), int64);
  EXPECT_EQ(max(bytes).dtype(), uint8);
  EXPECT_EQ(sum(bytes, {.dtype = uint8}).item<int>(), 300 * 200 % 256);
  const Array halves = ones({6000}, float16, device());
  EXPECT_EQ(sum(halves).dtype(), float16);
  EXPECT_EQ(sum(halves).item<float>(), 6000);
  EXPECT_EQ(mean(halves * 1000).item<float>(), 1000);
}

TEST_P(Reduction, NoElements) {
  const Array none = zeros({2, 0}, float32, device());
  EXPECT_TRUE(holds(sum(none, {.axes = 1}), {2}, {0, 0}));
  EXPECT_TRUE(holds(prod(none), {}, {1}));
  EXPECT_TRUE(holds(mean(none), {}, {nan}));
  EXPECT_TRUE(holds(all(none), {}, {1}));
  EXPECT_TRUE(holds(max(none, {.axes = 0}), {0}, {}));
  expect_error<ShapeError>([&] { max(none); }, {"max", "(2, 0)"});
  expect_error<ShapeError>([&] { argmin(none, {.axes = 1}); }, {"argmin", "(2, 0)"});
  expect_error<IndexError>([&] { sum(none, {.axes = 2}); },
                           {"sum", "axis 2", "reduction_test.cpp"});
}

TEST_P(Reduction, LongSumsStayAccurateAndRepeat) {
  const std::int64_t count = is_interpreted() ? 1 << 18 : 1 << 26;
  const Array tenths = full({count}, 0.1f, float32, device()) + arange(count, int32, device()) * 0;
  eval(tenths);
  const double exact = static_cast<double>(count) * 0.1f;
  const auto total = sum(tenths).item<float>();
  // Truncation errs one way in each of up to 256 additions in turn.
  const double tolerance = has_ieee_floats(device()) ? 4e-6 : 256 * 0x1p-23;
  EXPECT_NEAR(total, exact, tolerance * exact);
  EXPECT_EQ(sum(tenths).item<float>(), total);
  EXPECT_TRUE(matches(sum(reshape(tenths, {-1, 4}), {.axes = 0}), {{4}, std::vector(4, exact / 4)},
                      tolerance));
}

TEST_P(Reduction, MoreElementsThanFitInThirtyTwoBits) {
  if (is_interpreted() || !effort(false, true))
    GTEST_SKIP() << "only in a full run, on tuned devices";
  const std::int64_t count = (std::int64_t{1} << 32) + 1001;
  const std::int64_t place = count - 7;
  const Array x = update(arange(count, int64, device()).astype(uint8) & 127, {place}, 255);
  eval(x);
  const std::int64_t rest = count % 128;
  const std::int64_t expected =
      count / 128 * (127 * 64) + rest * (rest - 1) / 2 + 255 - place % 128;
  EXPECT_EQ(sum(x).item<std::int64_t>(), expected);
  EXPECT_EQ(argmax(x).item<std::int64_t>(), place);
  EXPECT_EQ(take(x, asarray({place}, device())).item<int>(), 255);
}

TEST_P(Reduction, UserMonoids) {
  const Monoid saturating{0, [](Array a, Array b) { return minimum(a + b, 16777215); }};
  const Array x = asarray({9000000, 9000000, 5, 1, 2, 3}, {2, 3}, device());
  EXPECT_TRUE(holds(reduce(x, saturating, {.axes = {1}}), {2}, {16777215, 6}));
  EXPECT_EQ(reduce(x.astype(int64), saturating).dtype(), int64);
  EXPECT_TRUE(holds(reduce(x[Slice{0, 0}], Monoid{7, maximum}), {}, {7}));
  EXPECT_TRUE(holds(reduce(x[1], monoid::bitwise_xor), {}, {0}));
  EXPECT_EQ(reduce(x, monoid::add).dtype(), int32);

  const Array indices = asarray({50, 40, 30}, device());
  const auto [value, index] = reduce(std::tuple{x, indices}, monoid::argmax, {.axes = {1}});
  EXPECT_TRUE(holds(value, {2}, {9000000, 3}));
  EXPECT_TRUE(holds(index, {2}, {40, 30}));
  EXPECT_TRUE(holds(reduce({full({3}, -inf, float32, device()), indices}, monoid::argmax).back(),
                    {}, {30}));
}

TEST_P(Reduction, MonoidsThatDoNotCommuteKeepTheirOrder) {
  // Composing the maps v -> 3v + x hashes a sequence, so any swap shows.
  const Monoid compose{std::tuple{1, 0}, [](auto f, auto g) {
                         const auto& [scale, shift] = g;
                         return std::tuple{std::get<0>(f) * scale, std::get<1>(f) * scale + shift};
                       }};
  const auto hash = [](const std::vector<double>& line) {
    return std::accumulate(line.begin(), line.end(), 0U,
                           [](unsigned h, double x) { return 3 * h + static_cast<unsigned>(x); });
  };
  for (const Shape& shape : matrices) {
    const HostArray host = HostArray::whole_numbers(shape, 0, 1000);
    const Array x = host.upload(uint32, device());
    for (const std::vector<int>& axes : matrix_axes) {
      const auto [scale, shift] = reduce(std::tuple{full_like(x, 3), x}, compose, {.axes = axes});
      EXPECT_TRUE(matches(shift, host.reduce(axes, hash))) << shape;
    }
  }
}

TEST_P(Reduction, MistakesInMonoidsAreNamed) {
  const Array x = asarray({1, 2}, device());
  const auto with = [&](auto combine) { return [=] { reduce(x, Monoid{0, combine}); }; };
  expect_error<TypeError>(with([](Array a, Array b) { return a / b; }), {"int32", "float32"});
  expect_error<InvalidArgument>(with([&](Array a, Array) { return a + x[0]; }), {"captured"});
  expect_error<InvalidArgument>(with([](Array a, Array b) { return a.item<int>() > 0 ? a : b; }),
                                {"cannot be read"});
  expect_error<OverflowError>([&] { reduce(x, Monoid{inf, minimum}); }, {"inf", "int32"});
  expect_error<InvalidArgument>([&] { reduce(x, monoid::argmax); }, {"tuples of 2"});
}

TEST_P(Reduction, Products) {
  const HostArray a = HostArray::whole_numbers({37, 52}, 0, 9);
  const HostArray b = HostArray::whole_numbers({52, 3}, -9, 9, 2);
  const HostArray product = HostArray::tabulate({37, 52, 3}, [&](const Position& at) {
                              return a.at({at[0], at[1]}) * b.at({at[1], at[2]});
                            }).sum({1});
  const HostArray column =
      HostArray::tabulate({37}, [&](const Position& at) { return product.at({at[0], 1}); });
  const Array x = a.upload(uint8, device());
  const Array y = b.upload(float32, device());
  const Array v = y[{ellipsis, 1}];
  EXPECT_TRUE(matches(matmul(x, v), column));
  EXPECT_TRUE(matches(matmul(v, x.T()), column));
  EXPECT_TRUE(matches(vecdot(x, v), column));
  EXPECT_TRUE(matches(matmul(x, y), product));
  EXPECT_TRUE(matches(matmul(stack({x * 0, x}), y)[1], product));
  EXPECT_TRUE(holds(matmul(x[4], v), {}, {column.elements[4]}));
  expect_error<ShapeError>([&] { matmul(x.T(), v); }, {"matmul", "(52, 37)", "(52,)"});
  expect_error<ShapeError>([&] { matmul(x, v[0]); }, {"matmul", "()"});
}

LANEFUSE_ON_EACH_DEVICE(Reduction);

}  // namespace
}  // namespace lanefuse::test
