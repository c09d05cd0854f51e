#include <cmath>
#include <numeric>

#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "harness/oclgrind.hpp"
#include "harness/plans.hpp"
#include "histogram/operators.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using testing::HasSubstr;

constexpr std::array strategies = {HistogramStrategy::Automatic, HistogramStrategy::Local,
                                   HistogramStrategy::Global,    HistogramStrategy::Private,
                                   HistogramStrategy::Partition, HistogramStrategy::Sort};

class ReduceByIndex : public OnEachDevice {
 protected:
  template <class T = std::int32_t>
  [[nodiscard]] Array list(const std::vector<T>& elements) const {
    return asarray(elements, device());
  }
  [[nodiscard]] Array bins(const Shape& shape, DType type = int32) const {
    return zeros(shape, type, device());
  }
  [[nodiscard]] static Array evaluated(const Array& array) {
    eval(array);
    return array;
  }
};

/// Bins that are too wide for an atomic take a lock, which groups can share only with fences.
bool lacks_wide_bins(HistogramStrategy strategy, const Device& device) {
  const backend::Traits& traits = device.context().traits();
  return strategy == HistogramStrategy::Global &&
         !(traits.has_device_fences && traits.has_forward_progress);
}

TEST_P(ReduceByIndex, EachCoordinateIsCheckedOnItsOwn) {
  const Array rows = list({0, 1, 1, 0, 2, -1, 1});
  const Array columns = list<std::int64_t>({2, 0, 0, 3, 0, 4, -1});
  EXPECT_TRUE(holds(reduce_by_index(bins({2, 3}), {rows, columns}, 5, monoid::add), {2, 3},
                    {0, 0, 5, 10, 0, 0}));
  EXPECT_TRUE(
      holds(reduce_by_index(bins({2, 1, 2}), {rows, rows * 0, columns == 2}, 1, monoid::add),
            {2, 1, 2}, {1, 1, 3, 0}));
}

TEST_P(ReduceByIndex, AxesAreBatchesBinsOrVectors) {
  const Array keys = reshape(list({0, 1, 1, 2, 2, 2}), {2, 3});
  const Array values = reshape(arange(6, int32, device()), {2, 3});
  EXPECT_TRUE(holds(reduce_by_index(bins({3}), keys, values, monoid::add), {3}, {0, 3, 12}));
  EXPECT_TRUE(
      holds(reduce_by_index(bins({2, 3}), keys, values, monoid::add), {2, 3}, {0, 3, 0, 0, 0, 12}));
  EXPECT_TRUE(holds(reduce_by_index(bins({3, 3}), keys.T(), values.T(), monoid::add), {3, 3},
                    {0, 0, 3, 0, 1, 4, 0, 2, 5}));
  EXPECT_TRUE(
      holds(reduce_by_index(bins({2, 2}), keys[0], values.T(), monoid::add), {2, 2}, {0, 3, 3, 9}));
  EXPECT_TRUE(holds(reduce_by_index(bins({2, 2}), keys[0], 1, monoid::add), {2, 2}, {1, 1, 2, 2}));
  EXPECT_TRUE(holds(reduce_by_index(bins({2, 2}), keys, 1, monoid::add, {.batch_axes = 0}), {2, 2},
                    {1, 1, 2, 2}));
  const Array shared_keys = expand_dims(keys[0], 0);
  EXPECT_TRUE(
      holds(reduce_by_index(bins({2, 2}), shared_keys, values, monoid::add), {2, 2}, {0, 3, 3, 9}));
  EXPECT_TRUE(holds(reduce_by_index(bins({2}), keys[0][1], 7, monoid::add), {2}, {0, 7}));
}

TEST_P(ReduceByIndex, EveryTypeUnderEveryStrategy) {
  const Array keys = list({2, 0, 2, 2, 0, 3});
  for (const DType type : supported(device(), {bool_, int8, uint8, int16, uint16, int32, uint32,
                                               int64, uint64, float16, float32, float64})) {
    for (std::size_t k = 0; k < strategies.size(); ++k) {
      if ((k + static_cast<std::size_t>(type)) % effort(6, 1) != 0) continue;
      if (itemsize(type) == 8 && lacks_wide_bins(strategies[k], device())) continue;
      SCOPED_TRACE(testing::Message() << to_string(type) << " under strategy " << k);
      const HistogramOptions options{.strategy = strategies[k]};
      const Array values = list({3, 0, 5, 2, 1, 9}).astype(type);
      const Array start = list({2, 4, 1}).astype(type);
      const auto gives = [&](const Monoid& monoid, const std::vector<double>& numbers) {
        return holds(reduce_by_index(start, keys, values, monoid, options), {3}, numbers);
      };
      EXPECT_TRUE(gives(monoid::min, {0, type == bool_ ? 1.0 : 4.0, 1}));
      if (type == bool_) continue;
      EXPECT_TRUE(gives(monoid::add, {3, 4, 11}));
      EXPECT_TRUE(gives(monoid::multiply, {0, 4, 30}));
      if (is_integer(type)) {
        EXPECT_TRUE(gives(monoid::bitwise_xor, {3, 4, 5}));
      }
    }
  }
}

TEST_P(ReduceByIndex, EdgesOfArithmetic) {
  const Array keys = list({0, 0, 1, 1});
  const Monoid capped{0, [](const Array& a, const Array& b) { return minimum(a + b, 10); }};
  for (const HistogramStrategy strategy : strategies) {
    const HistogramOptions options{.strategy = strategy};
    EXPECT_TRUE(
        holds(reduce_by_index(bins({2}, uint8), keys, 200, monoid::add, options), {2}, {144, 144}));
    EXPECT_TRUE(holds(reduce_by_index(bins({2}, float32), keys, list<float>({1, NAN, -1, 2}),
                                      monoid::max, options),
                      {2}, {NAN, 2}));
    // A bin that no key names is left exactly as it was.
    EXPECT_TRUE(
        holds(reduce_by_index(list({1, 7, 99}), keys, 4, capped, options), {3}, {9, 10, 99}));
    if (!has_ieee_floats(device())) continue;
    EXPECT_TRUE(
        holds(signbit(reduce_by_index(-bins({3}, float32), keys, 0.5, monoid::add, options)), {3},
              {0, 0, 1}));
  }
}

TEST_P(ReduceByIndex, FloatSumsStayAccurate) {
  if (is_interpreted()) GTEST_SKIP() << "too large to interpret";
  const std::int64_t count = effort(3'000'000, 50'000'000);
  const Array keys = evaluated(arange(count, int32, device()) / count * 0).astype(int32);
  for (const std::int64_t size : {1, 40000}) {
    for (const HistogramStrategy strategy : strategies) {
      if (strategy == HistogramStrategy::Private && size > 1) continue;
      const Array sums =
          reduce_by_index(bins({size}, float32), keys, 0.1, monoid::add, {.strategy = strategy});
      const double exact = static_cast<double>(count) * double{0.1F};
      EXPECT_NEAR(sums[0].item<double>(), exact, 2e-5 * exact) << static_cast<int>(strategy);
    }
  }
  EXPECT_EQ(
      reduce_by_index(bins({1}, float16), keys[Slice{0, 6000}], 1, monoid::add).item<double>(),
      6000);
}

TEST_P(ReduceByIndex, EveryOperatorThatRoundsStaysAccurate) {
  using Pair = std::tuple<Array, Array>;
  const std::int64_t count = is_interpreted() ? 20000 : 3000000;
  const Array keys = evaluated(arange(count, int32, device()) * 0);
  const Monoid plus{0, [](const Array& a, const Array& b) { return a + b; }};
  const Monoid capped{0, [](const Array& a, const Array& b) { return minimum(a + b, 1e9); }};
  const Monoid sum_and_count{std::tuple{0, 0}, [](const Pair& a, const Pair& b) {
                               return Pair{std::get<0>(a) + std::get<0>(b),
                                           minimum(std::get<1>(a) + std::get<1>(b), 1 << 30)};
                             }};
  const double exact = 1 + static_cast<double>(count) * double{0.1F};
  for (const HistogramStrategy strategy : strategies) {
    if (lacks_wide_bins(strategy, device())) continue;
    // Oclgrind takes locks for races.
    const bool may_lock =
        strategy == HistogramStrategy::Local || strategy == HistogramStrategy::Partition;
    if (may_lock && is_oclgrind(device())) continue;
    SCOPED_TRACE(static_cast<int>(strategy));
    const HistogramOptions options{.strategy = strategy};
    const Array start = bins({100}, float32) + 1;
    EXPECT_EQ(
        reduce_by_index(bins({1}, float16), keys[Slice{0, 5000}], 1, plus, options).item<double>(),
        5000);
    EXPECT_NEAR(reduce_by_index(start, keys, 0.1, capped, options)[0].item<double>(), exact,
                2e-5 * exact);
    const auto [sums, counts] =
        reduce_by_index(std::tuple{start, bins({100})}, keys, {0.1, 1}, sum_and_count, options);
    EXPECT_NEAR(sums[0].item<double>(), exact, 2e-5 * exact);
    EXPECT_EQ(counts[0].item<std::int64_t>(), count);
  }
}

TEST_P(ReduceByIndex, ValuesMadeFromTheDestinationDoNotCopyIt) {
  const Array keys = list({5, 70000, 5});
  Array totals = evaluated(arange(1 << 19, int32, device()));
  totals = reduce_by_index(totals, keys, take(totals, keys) * 2, monoid::add);
  EXPECT_THAT(explain(totals), testing::ContainsRegex("^2 kernels on [^,]*, moving [0-9]+ B"));
  EXPECT_TRUE(holds(totals[keys], {3}, {25, 210000, 25}));
}

TEST_P(ReduceByIndex, ManySegmentsNeverTakeManyPasses) {
  if (is_oclgrind(device())) GTEST_SKIP() << "too large for Oclgrind";
  const HostArray host = HostArray::whole_numbers({8, 1500}, 0, 59);
  const Array keys = host.upload(int32, device()).T();
  const auto sums = [&](const Shape& shape) {
    return reduce_by_index(bins(shape, float32), keys, 0.5, monoid::add,
                           {.deterministic = true, .strategy = HistogramStrategy::Private});
  };
  const Array apart = sums({1500, 60});
  const Array together = sums({60});
  EXPECT_THAT(explain(apart, together), testing::Not(testing::ContainsRegex("[0-9][0-9] ranges")));
  eval(apart, together);
  HostArray expected{{1500, 60}, std::vector<double>(90000)};
  for (int at = 0; at < 12000; ++at)
    expected.elements[at % 1500 * 60 + static_cast<int>(host.elements[at])] += 0.5;
  EXPECT_TRUE(matches(apart, expected));
  EXPECT_TRUE(matches(together, expected.sum({0})));
}

TEST_P(ReduceByIndex, DeterministicFloatsRepeat) {
  const std::int64_t count = is_interpreted() ? 3000 : 400000;
  // No wider type hides the order in which these sums round.
  const Array noise =
      evaluated(random::normal(random::key(1, device()), {count}, widest_float(device())));
  for (const int size : {3, 500, 90000}) {
    const Array keys = evaluated((abs(noise) * 1e6).astype(int32) % size);
    const auto sums = [&](bool deterministic) {
      return reduce_by_index(bins({size}, noise.dtype()), keys, noise, monoid::add,
                             {.deterministic = deterministic});
    };
    EXPECT_THAT(explain(sums(true)),
                testing::Not(testing::ContainsRegex("hardware|exchanges|swap")));
    const std::vector<double> first = sums(true).to_vector<double>();
    for (int again = 0; again < 3; ++again) EXPECT_EQ(sums(true).to_vector<double>(), first);
    EXPECT_LT(max(abs(sums(true) - sums(false))).item<double>(),
              for_widest_float(device(), 1e-8, 1e-2));
  }
}

TEST_P(ReduceByIndex, ADestinationWithOneOwnerIsUpdatedInPlace) {
  constexpr std::int64_t size = 1 << 22;
  for (const auto& [type, count] : {std::pair{int32, 300}, {float32, 300}, {float32, 3000}}) {
    const Array keys = evaluated(arange(count, int32, device()) % 10 * 400001);
    Array totals = evaluated(bins({size}, type));
    reset_peak_bytes(device());
    const std::int64_t before = stats(device()).bytes_in_use;
    for (int turn = 0; turn < 2; ++turn) {
      totals = reduce_by_index(totals, keys, 2, monoid::add);
      EXPECT_THAT(explain(totals),
                  testing::ContainsRegex("^[0-9]+ kernels? on [^,]*, moving [0-9.]+ kB"));
      eval(totals);
    }
    EXPECT_LT(stats(device()).peak_bytes - before, size / 4);
    EXPECT_EQ(totals[400001].item<int>(), count / 10 * 4);
  }
}

TEST_P(ReduceByIndex, ADestinationThatIsHeldOrReadIsKept) {
  const Array start = list({1, 0, 1});
  const Array first = reduce_by_index(start, list({0}), 5, monoid::add);
  const Array second = reduce_by_index(first, list({2}), 5, monoid::add);
  EXPECT_TRUE(holds(second, {3}, {6, 0, 6}));
  EXPECT_TRUE(holds(first, {3}, {6, 0, 1}));
  EXPECT_TRUE(holds(start, {3}, {1, 0, 1}));

  Array own_keys = list({1, 2, 2});
  own_keys = reduce_by_index(own_keys, own_keys, own_keys, monoid::add);
  EXPECT_TRUE(holds(own_keys, {3}, {1, 3, 6}));
  EXPECT_TRUE(holds(reduce_by_index(flip(list({1, 2, 3})) * sum(start), start, 1, monoid::add), {3},
                    {7, 6, 2}));
}

TEST_P(ReduceByIndex, HistogramsAndStoresShareOnePass) {
  const HostArray host = HostArray::whole_numbers({is_interpreted() ? 30 : 900, 101}, 0, 999);
  const Array x = host.upload(float32, device());
  for (const HistogramStrategy strategy : std::span(strategies).first(4)) {
    const HistogramOptions options{.strategy = strategy};
    std::vector<Array> outputs;
    outputs.push_back(reduce_by_index(bins({7}), (x / 100).astype(int32), 1, monoid::add, options));
    outputs.push_back(x * 2);
    outputs.push_back(
        reduce_by_index(bins({300}, float32), x.astype(int32) % 300, x, monoid::max, options));
    EXPECT_EQ(plan_of(outputs).tasks.size(), 1) << explain(outputs);
    eval(outputs);
    std::vector<double> counts(7);
    std::vector<double> greatest(300);
    for (const double value : host.elements) {
      const int whole = static_cast<int>(value);
      if (whole < 700) ++counts[whole / 100];
      greatest[whole % 300] = std::max(greatest[whole % 300], value);
    }
    EXPECT_TRUE(holds(outputs[0], {7}, counts));
    EXPECT_TRUE(matches(outputs[1] / 2, host));
    EXPECT_TRUE(holds(outputs[2], {300}, greatest));
  }
}

TEST_P(ReduceByIndex, StoresAreMadeOnceWhateverThePasses) {
  const std::int64_t count = is_interpreted() ? 5000 : 200000;
  const Array numbers = evaluated(arange(count, int32, device()));
  for (const HistogramStrategy strategy :
       {HistogramStrategy::Local, HistogramStrategy::Partition}) {
    const Array keys = numbers * 3;
    const Array counts =
        reduce_by_index(bins({4 * count}), keys, 1, monoid::add, {.strategy = strategy});
    EXPECT_EQ(plan_of({keys, counts}).tasks.size(), 1);
    eval(keys, counts);
    EXPECT_TRUE(
        matches(keys, HostArray::tabulate({count}, [](const Position& at) { return 3 * at[0]; })));
    EXPECT_TRUE(matches(counts, HostArray::tabulate({4 * count}, [&](const Position& at) {
                          return at[0] % 3 == 0 && at[0] < 3 * count;
                        })));
  }
}

TEST_P(ReduceByIndex, LargeAndSmallCountsMix) {
  const std::int64_t count = is_interpreted() ? 300000 : 40000000;
  const Array numbers = arange(count, int32, device());
  const Array keys = where(numbers % 2 == 0, 7, numbers % 20000);
  const Array counts = reduce_by_index(bins({20000}, int64), keys, 1, monoid::add,
                                       {.strategy = HistogramStrategy::Local});
  EXPECT_TRUE(matches(counts, HostArray::tabulate({20000}, [&](const Position& at) {
                        return at[0] % 2 * (count / 20000) + (at[0] == 7 ? count / 2 : 0);
                      })));
}

TEST_P(ReduceByIndex, AReplayTakesNewValues) {
  const auto step = compile([](const Array& totals, const Array& keys, const Array& weight) {
    return reduce_by_index(totals, keys, weight, monoid::add);
  });
  const Array start = list<float>({1, 2});
  EXPECT_TRUE(holds(step(step(start, list({0, 1, 1}), 2), list({0, 0, 5}), 0.5), {2}, {4, 6}));
  EXPECT_TRUE(holds(start, {2}, {1, 2}));
}

TEST_P(ReduceByIndex, InputsMayPassThirtyTwoBits) {
  if (is_interpreted() || effort(true, false))
    GTEST_SKIP() << "only in a full run, on tuned devices";
  constexpr std::int64_t count = (std::int64_t{1} << 32) + 10;
  const Array keys = arange(count, int64, device()) < 7;
  EXPECT_TRUE(holds(reduce_by_index(bins({2}, int64), keys, 1, monoid::add), {2}, {count - 7, 7}));
}

TEST_P(ReduceByIndex, ExplainGivesTheChoiceAndItsNumbers) {
  const Array keys = list({1, 2});
  const auto plan = [&](const Monoid& monoid) {
    return explain(
        reduce_by_index(bins({9}), keys, keys, monoid, {.strategy = HistogramStrategy::Local}));
  };
  EXPECT_THAT(plan(monoid::add),
              testing::AllOf(HasSubstr("9 bins (hardware atomics"), HasSubstr("local strategy"),
                             HasSubstr("modelled")));
  EXPECT_THAT(plan({0, [](const Array& a, const Array& b) { return b | a; }}),
              HasSubstr("hardware atomics"));
  EXPECT_THAT(plan({0, [](const Array& a, const Array& b) { return where(a > b, a, b); }}),
              HasSubstr("compare-and-swap"));
  EXPECT_THAT(plan(monoid::multiply), HasSubstr("atomic exchanges"));
}

TEST_P(ReduceByIndex, MistakesAreNamed) {
  const Array keys = list({1, 2});
  const auto add = [](const Array& to, Keys by, const Array& values,
                      const HistogramOptions& options = {}) {
    return reduce_by_index(to, std::move(by), values, monoid::add, options);
  };
  expect_error<TypeError>([&] { add(bins({3}), keys * 0.5, keys); }, {"keys are float32"});
  expect_error<TypeError>([&] { add(bins({3}), keys, keys * 0.5); }, {"may not fit"});
  expect_error<ShapeError>([&] { add(bins({3}), keys, bins({5})); }, {"values of shape (5"});
  expect_error<ShapeError>([&] { add(bins({3}), {keys, keys}, keys); }, {"no axis of bins"});
  expect_error<ShapeError>([&] { add(bins({3, 4}), bins({2, 5}), bins({2, 5})); },
                           {"keys of shape (2, 5) must begin"});
  expect_error<ShapeError>([&] { add(bins({3}), keys, keys, {.batch_axes = 1}); },
                           {"1 batch axes"});
  expect_error<InvalidArgument>([&] { add(bins({3}), keys, keys, {.race_factor = 0}); },
                                {"race_factor"});
  expect_error<InvalidArgument>(
      [&] {
        add(bins({3}, float32), keys, keys,
            {.deterministic = true, .strategy = HistogramStrategy::Global});
      },
      {"repeatably"});
  expect_error<InvalidArgument>([&] { reduce_by_index(bins({3}), keys, keys, monoid::argmax); },
                                {"tuples of 2"});
}

LANEFUSE_ON_EACH_DEVICE(ReduceByIndex);

}  // namespace
}  // namespace lanefuse::test
