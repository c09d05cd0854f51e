#include <lanefuse/compile.hpp>
#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

/// Elements of an int32 array too large for evaluation to keep unasked.
constexpr std::int64_t large = 300000;

class Memory : public OnEachDevice {
 protected:
  void TearDown() override {
    if (!IsSkipped()) set_memory_limit(device(), 0);
    OnEachDevice::TearDown();
  }

  Array counting(std::int64_t count, DType type = int32) {
    Array x = arange(count, type, device());
    eval(x);
    return x;
  }

  /// The most bytes that `action` holds at once beyond those in use before.
  std::int64_t extra_peak(const std::function<void()>& action) {
    reset_peak_bytes(device());
    const std::int64_t before = stats(device()).bytes_in_use;
    action();
    return stats(device()).peak_bytes - before;
  }
};

TEST_P(Memory, AFusedExpressionHoldsNoIntermediates) {
  const std::int64_t count = is_interpreted() ? large : 1 << 24;
  const std::int64_t allowance = std::min<std::int64_t>(count, 16 << 20);
  const Array x = reshape(counting(count, float32), {-1, 32});
  const Array named = x * 2;
  EXPECT_LT(extra_peak([&] { eval(sum(named * x), max(named + 1)); }), allowance);
  EXPECT_LT(extra_peak([&] { eval(sum(named, {.axes = 0}), argmax(x, {.axes = 0})); }), allowance);
  EXPECT_EQ(extra_peak([&] { eval(abs(named - x[0]) + named); }), x.nbytes());
}

TEST_P(Memory, EvaluationDropsTheGraph) {
  const std::int64_t before = stats(device()).bytes_in_use;
  const Array total = sum(counting(1000) * counting(1000));
  EXPECT_EQ(stats(device()).bytes_in_use, before + 8000);
  eval(total);
  EXPECT_EQ(stats(device()).bytes_in_use, before + 8);
}

TEST_P(Memory, StorageWithOneOwnerIsReused) {
  Array x = counting(large);
  x = x * 2 + 1;
  EXPECT_EQ(extra_peak([&] { eval(x); }), 0);
  x = update(update(x, {5}, -1), {Slice{.start = -2}}, -2);
  EXPECT_EQ(launches_in(device(), [&] { EXPECT_EQ(extra_peak([&] { eval(x); }), 0); }), 2);
  x = update(x, {4}, x[4] + x[5]);
  EXPECT_LT(extra_peak([&] { eval(x); }), 100);
  EXPECT_TRUE(holds(concat({x[Slice{3, 7}], x[Slice{.start = -3}]}), {7},
                    {7, 8, -1, 13, 2 * large - 5, -2, -2}));
}

TEST_P(Memory, StorageThatAnythingElseNeedsIsNot) {
  using Keep = Array (*)(const Array&);
  for (const Keep keep : std::initializer_list<Keep>{[](const Array& x) { return x; },
                                                     [](const Array& x) { return x[Slice{0, 10}]; },
                                                     [](const Array& x) { return x * 1; }}) {
    Array x = counting(large);
    const Array kept = keep(x);
    x = -x;
    eval(x);
    EXPECT_EQ(kept[7].item<int>(), 7);
    EXPECT_EQ(x[7].item<int>(), -7);
  }
  Array x = counting(large);
  x = x + flip(x);
  eval(x);
  EXPECT_TRUE(all(x == large - 1).item<bool>());
}

TEST_P(Memory, HeldAncestorsAreKeptIfSmallOrStoredAnyway) {
  const Array x = counting(large);
  const Array big = x + 1;
  const Array small = x[Slice{0, 10}] + 1;
  const Array total = sum(big);
  eval(small + total);
  EXPECT_TRUE(small.is_evaluated());
  EXPECT_TRUE(total.is_evaluated());
  EXPECT_FALSE(big.is_evaluated());
  EXPECT_EQ(big[-1].item<int>(), large);
}

TEST_P(Memory, ALoopThatReadsOnlyItsLossStaysLinear) {
  for (const std::int64_t size : {std::int64_t{100}, large}) {
    const int turns = is_interpreted() && size == large ? 7 : 60;
    Array w = counting(size);
    std::size_t longest_plan = 0;
    Stats early;
    for (int turn = 0; turn < turns; ++turn) {
      const Array loss = max(w);
      w = w - 1;
      if (turn == 4) early = stats(device());
      const std::size_t plan = explain(loss).size();
      if (turn <= 4) longest_plan = std::max(longest_plan, plan);
      ASSERT_LE(plan, longest_plan);
      ASSERT_EQ(loss.item<int>(), size - 1 - turn);
    }
    EXPECT_EQ(stats(device()).compilations, early.compilations);
    EXPECT_EQ(stats(device()).bytes_in_use, early.bytes_in_use);
  }
}

TEST_P(Memory, AMillionLazyAdditionsTakeLinearWork) {
  const int additions = is_interpreted() ? 20000 : 1000000;
  Array x = counting(3);
  const Stats before = stats(device());
  for (int turn = 0; turn < additions; ++turn) x = x + 1;
  EXPECT_TRUE(holds(x - additions, {3}, {0, 1, 2}));
  // Each number that a kernel adds is one of its arguments.
  const int in_a_kernel = std::min(200, device().context().traits().max_argument_bytes / 8);
  EXPECT_LE(stats(device()).launches - before.launches, additions / in_a_kernel);
  EXPECT_LE(stats(device()).compilations - before.compilations, 8);
}

TEST_P(Memory, ALongTraceIsWalkedAndDestroyedWithoutRecursion) {
  const int additions = effort(100000, 1000000);
  const auto count_up = compile([&](Array x) {
    const Array one = ones_like(x);
    for (int turn = 0; turn < additions; ++turn) x = x + one;
    return x;
  });
  EXPECT_EQ(count_up(counting(1)).item<int>(), additions);
}

TEST_P(Memory, RunningOutCanBeRetried) {
  const Array x = counting(10000);
  const Array result = x - max(x + 1);
  set_memory_limit(device(), stats(device()).bytes_in_use + 20000);
  expect_error<OutOfMemory>([&] { eval(result); }, {"eval", "memory_test.cpp"});
  EXPECT_EQ(min(x).item<int>(), 0);
  set_memory_limit(device(), 0);
  EXPECT_EQ(result[1].item<int>(), -9999);

  const Array vast = zeros({1 << 25, 1 << 25}, float32, device());
  EXPECT_THROW(eval(vast), OutOfMemory);
  EXPECT_THROW((void)broadcast_to(x[0], vast.shape()).to_vector<int>(), OutOfMemory);
  EXPECT_EQ((vast[{5, 5}] + x[3]).item<int>(), 3);
}

LANEFUSE_ON_EACH_DEVICE(Memory);

}  // namespace
}  // namespace lanefuse::test
