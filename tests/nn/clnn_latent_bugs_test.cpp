// What the kernels of cltorch and clnn got wrong without failing a test.

#include <cmath>

#include <lanefuse/lanefuse.hpp>

#include "harness/effort.hpp"
#include "nn/clnn_cases.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using LatentBugs = OnEachDevice;

/// Along memory and across it.
void expect_argmax(const HostArray& rows, const Device& device) {
  const HostArray due = rows.reduce({1}, first_greatest);
  const HostArray columns = HostArray::tabulate(
      {rows.shape[1], rows.shape[0]}, [&](const Position& p) { return rows.at({p[1], p[0]}); });
  EXPECT_TRUE(matches(argmax(rows.upload(float32, device), {.axes = {1}}), due));
  EXPECT_TRUE(matches(argmax(columns.upload(float32, device), {.axes = {0}}), due));
}

TEST_P(LatentBugs, ArgmaxMakesNothingUpForRowsOfLowestValuesOrNan) {
  constexpr double lowest = std::numeric_limits<float>::lowest();
  const HostArray rows = HostArray::tabulate({5, 301}, [](const Position& p) {
    const std::array<double, 5> usual = {-HUGE_VAL, lowest, NAN, -HUGE_VAL, 1};
    const std::array<double, 5> odd_one = {-HUGE_VAL, lowest, NAN, lowest, NAN};
    return p[1] == 170 ? odd_one[p[0]] : usual[p[0]];
  });
  expect_argmax(rows, device());
  EXPECT_TRUE(holds(max(rows.upload(float32, device()), {.axes = {1}}), {5},
                    {-HUGE_VAL, lowest, NAN, lowest, NAN}));
}

TEST_P(LatentBugs, ArgmaxGivesTiesToTheFirstInAnyLane) {
  expect_argmax(
      HostArray::tabulate({5, 301}, [](const Position& p) { return p[1] > 61 * p[0] ? 1 : 0; }),
      device());
}

TEST_P(LatentBugs, IndicesStayExactBeyondWhatAFloatHolds) {
  constexpr int odd = (1 << 24) + 1;
  const Array positions = arange(odd + 2, int32, device());
  EXPECT_EQ(take(positions, asarray({odd}, device())).item<int>(), odd);
  if (!is_interpreted()) {
    EXPECT_EQ(argmax((positions == odd).astype(float32)).item<std::int64_t>(), odd);
  }
}

/// `check` reports a missing barrier, whatever order the items happen to run in.
TEST_P(LatentBugs, ArgmaxOfLongRowsHasNoRace) { expect_argmax(spread({3, 4001}), device()); }

TEST_P(LatentBugs, PositionsBeyond32BitsDoNotWrap) {
  constexpr std::int64_t far = (std::int64_t{1} << 32) + 5;
  EXPECT_TRUE(holds(arange(far + 2, int64, device())[Slice{far, {}}], {2}, {far, far + 1}));
}

TEST_P(LatentBugs, AViewFarIntoItsStorageIsReadThereOrRefused) {
  constexpr std::int64_t bytes = (std::int64_t{1} << 31) + 16;
  const std::int64_t largest = device().context().device().traits().max_buffer_bytes;
  const Array large = (arange(bytes, int64, device()) >> 28).astype(uint8);
  if (largest != 0 && largest < bytes) {
    EXPECT_THROW(eval(large), OutOfMemory);
    return;
  }
  if (is_interpreted() || effort(true, false))
    GTEST_SKIP() << "2 GiB is for compiled kernels in a full run";
  eval(large);
  EXPECT_TRUE(holds(large[Slice{-17, -15}] + 1, {2}, {8, 9}));
}

TEST_P(LatentBugs, AStridedReductionWritesEverySlice) {
  for (const int slices : {301, 1601}) {
    const HostArray x = HostArray::whole_numbers({19, slices}, 1, 9);
    EXPECT_TRUE(matches(sum(x.upload(float32, device()), {.axes = {0}}), x.sum({0})));
  }
}

TEST_P(LatentBugs, AContiguousReductionFitsTheDevicesGroups) {
  const HostArray x = HostArray::whole_numbers({3, 5001}, 1, 9);
  EXPECT_TRUE(matches(sum(x.upload(float32, device()), {.axes = {1}}), x.sum({1})));
}

TEST_P(LatentBugs, LogSoftMaxAndLogSigmoidSurviveUnderflowAndOverflow) {
  const Array x = asarray<float>({-1000, -90, 1000, 1000}, device());
  EXPECT_TRUE(matches(nn::LogSigmoid()({}, x), {{4}, {-1000, -90, 0, 0}}, 1e-6));
  const double tie = std::log(2);
  EXPECT_TRUE(
      matches(nn::LogSoftmax()({}, x), {{4}, {-2000 - tie, -1090 - tie, -tie, -tie}}, 1e-6));
}

LANEFUSE_ON_EACH_DEVICE(LatentBugs);

}  // namespace
}  // namespace lanefuse::test
