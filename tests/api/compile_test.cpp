#include <thread>

#include <lanefuse/compile.hpp>
#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/random.hpp>
#include <lanefuse/reduction.hpp>

#include "devices/check/open.hpp"
#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

static_assert(std::is_base_of_v<std::runtime_error, Error> && std::is_base_of_v<Error, ShapeError>);
static_assert(std::is_nothrow_destructible_v<Array>);

class Compile : public OnEachDevice {
 protected:
  Array of(std::initializer_list<float> elements) { return asarray(elements, device()); }
};

TEST_P(Compile, TracesOnceForEachTypeAndShape) {
  int traces = 0;
  const auto dot = compile([&](Array x, const Array& y) {
    ++traces;
    return sum(x * y);
  });
  const Array x = of({1, 2, 3, 4});
  EXPECT_EQ(dot(x, x).item<float>(), 30);
  EXPECT_EQ(dot(of({0, 0, 1, 0}), x + 1).item<float>(), 4);
  EXPECT_EQ(dot(flip(x), x).item<float>(), 20);
  EXPECT_EQ(traces, 1);
  EXPECT_EQ(launches_in(device(), [&] { EXPECT_TRUE(dot(x, x).is_evaluated()); }), 1);

  EXPECT_EQ(dot(x[Slice{0, 2}], x[Slice{1, 3}]).item<float>(), 8);
  EXPECT_EQ(dot(x[Slice{1, 3}], x[Slice{2, 4}]).item<float>(), 18);
  EXPECT_EQ(traces, 2);
  EXPECT_EQ(dot(x.astype(int32), x).item<float>(), 30);
  EXPECT_EQ(traces, 3);
}

TEST_P(Compile, ScalarsAndKeysThatArePassedMayChange) {
  int traces = 0;
  const auto noisy = compile([&](const Array& x, const Array& rate, const Array& key) {
    ++traces;
    return x * rate + random::integers(key, {2}, 0, 1000, int16);
  });
  const Array x = of({1, 2});
  for (int turn = 0; turn < 3; ++turn) {
    const Array key = random::key(turn, device());
    const Array result = noisy(x, 0.5 * turn, key);
    EXPECT_EQ(result.dtype(), float32);
    EXPECT_TRUE(
        holds(result - random::integers(key, {2}, 0, 1000, int16), {2}, {0.5 * turn, 1.0 * turn}));
  }
  EXPECT_EQ(traces, 1);

  const auto along = compile([](const Array& m, int axis) { return sum(m, {.axes = axis}); });
  const Array m = asarray({1, 2, 3, 4}, {2, 2}, device());
  EXPECT_TRUE(holds(along(m, 0), {2}, {4, 6}));
  EXPECT_TRUE(holds(along(m, 1), {2}, {3, 7}));
}

TEST_P(Compile, PassedNumbersTakeTheTypeOfTheArrayTheyMeet) {
  const auto scale = compile([](const Array& x, const Array& k) { return x * k; });
  const Array bytes = asarray<std::uint8_t>({1, 200}, device());
  EXPECT_TRUE(holds(scale(bytes, 2), {2}, {2, 144}));
  EXPECT_EQ(scale(bytes, 0.5).dtype(), float32);
  EXPECT_EQ(scale(bytes, asarray(std::int64_t{2}, device())).dtype(), int64);
  EXPECT_EQ(scale(bytes.astype(uint64), UINT64_MAX)[0].item<std::uint64_t>(), UINT64_MAX);
  expect_error<OverflowError>([&] { scale(bytes, 300); }, {"300", "uint8"});
  EXPECT_EQ(compile([&](const Array& x) { return scale(x, 2); })(bytes).dtype(), uint8);
  const auto typed = compile([](const Array& x, const Array& k) { return x * k.astype(int64); });
  EXPECT_TRUE(holds(typed(bytes, 2), {2}, {2, 400}));
  const auto mark = compile([](const Array& x, const Array& k) { return update(x, {0}, k); });
  EXPECT_TRUE(holds(mark(bytes, 7), {2}, {7, 200}));

  const auto mixed = compile([](const Array& x, const Array& rate) {
    return std::tuple{x * (1 - rate), x.astype(float32) * rate};
  });
  const auto [narrow, wide] = mixed(of({1}).astype(float16), 1e-9);
  EXPECT_EQ(narrow.dtype(), float16);
  EXPECT_EQ(wide.item<float>(), 1e-9f);
}

TEST_P(Compile, ArgumentsMayBeBracedAndTuplesMayHoldNumbers) {
  const auto blend = compile([](const Array& k, std::vector<Array> x) { return x[0] * k + x[1]; });
  EXPECT_EQ(blend(3, {of({1}), of({2})}).item<float>(), 5);
  const auto product = compile([](std::pair<Array, Array> x) { return x.first * x.second; });
  EXPECT_EQ(product(std::tuple{of({4}), 0.5}).item<float>(), 2);
}

TEST_P(Compile, CapturedValuesAreFrozenAndComputedOnce) {
  Array offset = sum(of({1, 2}));
  float scale = 2;
  const auto shift = compile([&](auto x) { return x * scale + offset; });
  const Array x = of({1, 2, 3});
  EXPECT_TRUE(holds(shift(x), {3}, {5, 7, 9}));
  offset = offset + 100;
  scale = 0;
  EXPECT_EQ(launches_in(device(), [&] { EXPECT_TRUE(holds(shift(x), {3}, {5, 7, 9})); }), 1);
}

TEST_P(Compile, TuplesAndVectorsNest) {
  const auto step = compile([](const std::vector<Array>& list, std::pair<Array, Array> range) {
    std::vector<Array> clipped;
    clipped.reserve(list.size());
    for (const Array& x : list) clipped.push_back(clip(x, range.first, range.second));
    return std::tuple{clipped, list.front()[Slice{.step = -1}], range.first,
                      zeros_like(list.back())};
  });
  const std::pair range{asarray(0.0f, device()), of({2})};
  const auto [clipped, reversed, low, blank] =
      step(std::vector{of({9, -1, 1, 5})[Slice{1}], of({})}, range);
  ASSERT_EQ(clipped.size(), 2);
  EXPECT_TRUE(holds(clipped[0], {3}, {0, 1, 2}));
  EXPECT_TRUE(holds(reversed, {3}, {5, 1, -1}));
  EXPECT_TRUE(holds(low, {}, {0}));
  EXPECT_EQ(blank.size(), 0);
  EXPECT_EQ(std::get<0>(step(std::vector{of({1})}, range)).size(), 1);
}

TEST_P(Compile, ArgumentsAndEarlierResultsAreNeverOverwritten) {
  const auto mark =
      compile([](const Array& x) { return update(update(x, {0}, x[1] * 2), {1}, 0); });
  const Array x = of({1, 2, 3});
  const Array first = mark(x);
  const Array second = mark(of({4, 5, 6}));
  EXPECT_TRUE(holds(x, {3}, {1, 2, 3}));
  EXPECT_TRUE(holds(first, {3}, {4, 0, 3}));
  EXPECT_TRUE(holds(second, {3}, {10, 0, 6}));
}

TEST_P(Compile, CompiledFunctionsNestAndFollowOptions) {
  const auto inner = compile([](const Array& x) { return x * x; });
  const auto outer = compile([&](const Array& x) { return inner(x + 1) - 1; });
  const Array x = of({1, 2});
  const auto run = [&] { EXPECT_TRUE(holds(outer(x), {2}, {3, 8})); };
  EXPECT_EQ(launches_in(device(), run), 1);
  const ScopedOptions unfused({.fusion = false});
  EXPECT_EQ(launches_in(device(), run), 3);
}

TEST_P(Compile, ReadingWhileTracingThrows) {
  const Array x = of({1});
  Array escaped;
  const auto branching = compile([&](const Array& v) {
    escaped = v + 1;
    return v.item<float>() > 0 ? v : -v;
  });
  expect_error<InvalidArgument>([&] { branching(x); }, {"item", "compile", "compile_test.cpp"});
  expect_error<InvalidArgument>([&] { eval(escaped); }, {"traced", "no value"});
  expect_error<InvalidArgument>([&] { compile([&](const Array& v) { return v + escaped; })(x); },
                                {"another trace"});
  EXPECT_EQ(x.item<float>(), 1);
}

TEST_P(Compile, DevicesDoNotMix) {
  runtime::Context elsewhere("elsewhere", check::open_check());
  const Array here = of({1, 2}) * 2;
  const Array there = here.to(Device(elsewhere));
  const auto add_both = compile([](const Array& a, const Array& b) { return a + b; });
  expect_error<InvalidArgument>([&] { here + there; }, {"add", "elsewhere", ".to("});
  expect_error<InvalidArgument>([&] { add_both(here, there); }, {"elsewhere"});
  EXPECT_TRUE(holds(add_both(here, here), {2}, {4, 8}));
  EXPECT_TRUE(holds(add_both(there, there).to(device()), {2}, {4, 8}));
}

TEST_P(Compile, ThreadsShareGraphsAndCompiledFunctions) {
  const Array pending = arange(1000, int32, device()) * 2;
  const auto scaled_sum = compile([](const Array& x, const Array& k) { return sum(x * k); });
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (int turn = 0; turn < 20; ++turn) {
        EXPECT_EQ(max(pending + thread).item<int>(), 1998 + thread);
        EXPECT_EQ(scaled_sum(pending, turn).item<int>(), 999000 * turn);
      }
    });
  }
}

LANEFUSE_ON_EACH_DEVICE(Compile);

}  // namespace
}  // namespace lanefuse::test
