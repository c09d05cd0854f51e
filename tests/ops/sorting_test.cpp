#include "ops/sorting.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>

#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "ops/other_traits.hpp"

namespace lanefuse::test {
namespace {

using testing::HasSubstr;

/// Any bits at all, mixed with many ties among the values that are easiest to get wrong.
template <class T>
std::vector<T> awkward_keys(std::size_t count) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  std::vector<T> special;
  if constexpr (std::is_integral_v<T>) {
    special = {T(0), T(1), T(-1), std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
  } else {
    special = {T(0.0), T(-0.0), T(1.0), T(infinity), T(-infinity), T(nan), T(-nan)};
  }
  std::mt19937_64 random(count);
  std::vector<T> keys(count);
  for (T& key : keys) {
    const std::uint64_t bits = random();
    std::memcpy(static_cast<void*>(&key), &bits, sizeof key);
    if (random() % 4 == 0) key = special[random() % special.size()];
  }
  return keys;
}

template <class T>
std::vector<std::int64_t> stable_order(const std::vector<T>& keys, std::int64_t length,
                                       bool descending) {
  using Number = std::conditional_t<std::is_integral_v<T>, T, double>;
  std::vector<std::int64_t> order(keys.size());
  for (std::int64_t first = 0; first < std::ssize(keys); first += length) {
    const std::span row = std::span(order).subspan(first, length);
    const T* own = keys.data() + first;
    std::iota(row.begin(), row.end(), 0);
    const auto precedes = [&](std::int64_t a, std::int64_t b) {
      if (std::isnan(static_cast<double>(own[b]))) return !std::isnan(static_cast<double>(own[a]));
      return descending ? Number(own[a]) > Number(own[b]) : Number(own[a]) < Number(own[b]);
    };
    std::sort(row.data(), row.data() + length, [&](std::int64_t a, std::int64_t b) {
      return a < b ? !precedes(b, a) : precedes(a, b);
    });
  }
  return order;
}

template <class T>
void expect_sorted(const Device& device, std::int64_t rows, std::int64_t length, bool descending) {
  SCOPED_TRACE(testing::Message() << dtype_of<T> << Shape({rows, length}) << descending);
  const std::vector<T> keys = awkward_keys<T>(rows * length);
  const std::vector<std::int64_t> order = stable_order(keys, length, descending);
  const Array x = asarray(keys, {rows, length}, device);
  EXPECT_TRUE(argsort(x, {.descending = descending}).to_vector<std::int64_t>() == order);
  std::vector<T> wanted(keys.size());
  for (std::size_t at = 0; at < keys.size(); ++at) wanted[at] = keys[at - at % length + order[at]];
  const std::vector<T> actual = sort(x, {.descending = descending}).to_vector<T>();
  EXPECT_EQ(std::memcmp(actual.data(), wanted.data(), keys.size() * sizeof(T)), 0);
}

void expect_sorted_keys(const Device& device, std::int64_t count, std::int64_t greatest) {
  std::mt19937_64 random(greatest);
  std::vector<std::int64_t> keys(count, greatest);
  for (std::int64_t at = 1; at < count; ++at)
    keys[at] = static_cast<std::int64_t>(random() % (greatest + 1));
  const ops::Sorted sorted = ops::sort_keys(api::unwrap({}, asarray(keys, device)), greatest);
  EXPECT_EQ(sorted.order.dtype(), int32);
  EXPECT_TRUE(api::wrap(sorted.order).to_vector<std::int64_t>() == stable_order(keys, count, false))
      << count << " up to " << greatest;
  std::ranges::sort(keys);
  EXPECT_TRUE(api::wrap(sorted.keys).to_vector<std::int64_t>() == keys);
}

using Sorting = OnEachDevice;

TEST_P(Sorting, TakesRowsOfEveryLengthClass) {
  for (const int length : {1, 2, 5, 32, 33, 96, 97, 256, 257, 700}) {
    expect_sorted<float>(device(), 1 + 600 / length, length, length % 2 == 0);
  }
  if (is_interpreted()) return;
  for (const int length : {7, 4096, 17408, 17409, 300007}) {
    expect_sorted<float>(device(), 1 + 100000 / length, length, false);
  }
}

TEST_P(Sorting, TakesEveryType) {
  const auto check = [&]<class... T>(T...) {
    bool descending = false;
    for (const int length : {19, is_interpreted() ? 600 : 40001}) {
      (expect_sorted<T>(device(), 2, length, descending = !descending), ...);
    }
  };
  check(std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, Half{}, std::int32_t{},
        std::uint32_t{}, std::int64_t{}, std::uint64_t{}, float{});
  if (device().supports(float64)) check(double{});
  const Array flags = arange(0, 100, 1, int32, device()) % 3 == 0;
  EXPECT_TRUE(matches(sort(flags), HostArray::tabulate({100}, [](auto p) { return p[0] >= 66; })));
  EXPECT_TRUE(holds(argsort(flags, {.descending = true})[Slice{32, 37}], {5}, {96, 99, 1, 2, 4}));
}

TEST_P(Sorting, MoreElementsThanFitInThirtyTwoBits) {
  if (is_interpreted() || !effort(false, true))
    GTEST_SKIP() << "only in a full run, on tuned devices";
  const std::int64_t each = (1 << 24) + 5;
  const auto positions = [&] { return arange(256 * each, int64, device()); };
  const Array sorted = sort((positions() * 77).astype(uint8));
  EXPECT_TRUE(all(sorted == floor_divide(positions(), each)).item<bool>());
}

TEST_P(Sorting, RunsAlongEachAxisOfAnExpression) {
  const HostArray host = HostArray::whole_numbers({4, 40, 3}, -9, 9);
  const Array x = host.upload(int32, device());
  for (int axis = 0; axis < 3; ++axis) {
    const HostArray wanted = HostArray::tabulate(host.shape, [&](Position p) {
      const std::int64_t place = p[axis];
      std::vector<double> line;
      for (p[axis] = 0; p[axis] < host.shape[axis]; ++p[axis]) line.push_back(-host.at(p));
      std::ranges::sort(line);
      return line[place];
    });
    EXPECT_TRUE(matches(sort(-x, {.axis = axis}), wanted)) << axis;
    EXPECT_TRUE(matches(take_along_axis(-x, argsort(-x, {.axis = axis - 3}), axis), wanted))
        << axis;
  }
  EXPECT_TRUE(matches(x, host));
}

TEST_P(Sorting, TakesEmptyAndConstantArrays) {
  EXPECT_TRUE(holds(sort(zeros({3, 0}, device())), {3, 0}, {}));
  EXPECT_TRUE(holds(argsort(zeros({0, 3}, device())), {0, 3}, {}));
  EXPECT_TRUE(
      holds(argsort(ones({2, 3}, device()), {.descending = true}), {2, 3}, {0, 1, 2, 0, 1, 2}));
}

TEST_P(Sorting, IsLazyAndReplays) {
  const auto median = compile([](Array x) { return sort(x * 2)[2] + argsort(x)[0]; });
  EXPECT_TRUE(holds(median(asarray(std::vector{5, 1, 4, 2, 3}, device())), {}, {7}));
  EXPECT_TRUE(holds(median(asarray(std::vector{9, 8, 7, 0, 6}, device())), {}, {17}));
  const Array x = HostArray::whole_numbers({50}, 0, 9).upload(float32, device());
  EXPECT_EQ(launches_in(device(), [&] { EXPECT_FALSE(sort(x).is_evaluated()); }), 0);
}

TEST_P(Sorting, SortsSmallKeysWithTheirOrder) {
  for (const int greatest : {0, 255, 256, 70000}) {
    expect_sorted_keys(device(), is_interpreted() ? 500 : 50000, greatest);
  }
}

TEST_P(Sorting, RefusesBadArguments) {
  const Array x = ones({2, 3}, device());
  expect_error<Error>([&] { sort(x, {.axis = 2}); }, {"sort", "axis 2", "sorting_test.cpp"});
  expect_error<Error>([&] { argsort(sum(x)); }, {"argsort", "axis -1"});
  expect_error<InvalidArgument>([] { sort(Array()); }, {"holds nothing"});
}

LANEFUSE_ON_EACH_DEVICE(Sorting);

class SortSchedules : public WithOtherTraits {
 protected:
  /// Too long for local memory, and for one chunk.
  [[nodiscard]] static int long_row() { return GetParam() == "gpu" ? 7001 : 2501; }
};

TEST_P(SortSchedules, MatchTheHost) {
  for (const int length : {3, 50, 150, long_row()}) {
    expect_sorted<std::int16_t>(device(), 2 + 200 / length, length, length == 50);
  }
  expect_sorted<float>(device(), 1, long_row(), true);
  for (const int greatest : {9, 70000}) expect_sorted_keys(device(), long_row(), greatest);
}

TEST_P(SortSchedules, SpendPassesOnlyOnTheBitsInUse) {
  const auto plan = [&](std::int64_t greatest) {
    const Array keys = zeros({100000}, int64, device());
    return explain(api::wrap(ops::sort_keys(api::unwrap({}, Array(keys)), greatest).order));
  };
  const Array x = asarray(std::vector<float>(100000), device());
  EXPECT_THAT(explain(argsort(x)), HasSubstr("float32(100000,)\n  writes   int64(100000,)\n"));
  EXPECT_THAT(plan(15), HasSubstr("sort of 1 row of 100000, in 1 radix pass;"));
  EXPECT_THAT(plan(65535), HasSubstr(GetParam() == "small" ? "4 radix passes" : "2 radix passes"));
}

LANEFUSE_WITH_OTHER_TRAITS(SortSchedules);

}  // namespace
}  // namespace lanefuse::test
