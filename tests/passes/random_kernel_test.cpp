#include "harness/random_kernel.hpp"

#include <gtest/gtest.h>

#include "harness/effort.hpp"
#include "passes/emulation.hpp"
#include "passes/passes.hpp"
#include "passes/pipeline.hpp"
#include "passes/vectorize.hpp"

namespace lanefuse::test {
namespace {

TEST(RandomKernels, KeepTheirMeaningThroughScalarPasses) {
  for (int seed = 0; seed < effort(100, 1500); ++seed) {
    Trial trial = random_kernel(seed);
    const std::vector<Bytes> expected = run_reference(trial, 8);
    passes::run(passes::scalar_passes(), trial.kernel);
    EXPECT_EQ(first_difference(run_reference(trial, 8), expected), "") << "seed " << seed;
  }
}

// `check` reports a barrier that some item misses, and any race in the emulation.
TEST(RandomKernels, KeepTheirMeaningWhenAllItemsConverge) {
  for (int seed = 0; seed < effort(100, 1500); ++seed) {
    Trial trial = random_kernel(seed);
    if (trial.kernel.subgroup_size == 0) trial.kernel.subgroup_size = 4;
    const std::vector<Bytes> expected = run_reference(trial, 4);
    passes::run(passes::scalar_passes(), trial.kernel);
    // The missing items of a partial group would have to be launched.
    if (!std::ranges::equal(trial.grid.global, trial.grid.local,
                            [](auto items, auto group) { return items % group == 0; })) {
      continue;
    }
    passes::converge(trial.kernel, 1024, [] { return lang::constant(bool_, 1); });
    passes::promote_variables(trial.kernel);
    passes::expand_atomics(trial.kernel, {});
    EXPECT_EQ(first_difference(run_reference(trial, 4), expected), "") << "seed " << seed;
  }
}

class RandomKernelsAtWidth : public testing::TestWithParam<int> {};

TEST_P(RandomKernelsAtWidth, KeepTheirMeaningWhenVectorised) {
  const int width = GetParam();
  for (int round = 0; round < effort(100, 1500); ++round) {
    const int seed = width * 10'000 + round;
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Trial trial = random_kernel(seed);
    // The QPU has narrow addresses, and no pass but the first is needed for the right result.
    if (round % 4 == 1) trial.kernel.address_bits = 32;
    const std::vector<std::string> disabled = {"fold", "unroll", "hoist", "merge", "dead-code"};
    const std::vector<Bytes> expected = run_reference(trial, width);
    passes::run(passes::scalar_passes(), trial.kernel,
                std::span(disabled).first(round % 5 == 0 ? 5 : 0));
    const auto [x, y, z] = trial.grid.local;
    passes::vectorize(trial.kernel, {.width = width,
                                     .max_group_size = static_cast<int>(x * y * z),
                                     .may_leave_lanes_unused = round % 7 == 3});
    ASSERT_TRUE(trial.kernel.per_group);
    EXPECT_EQ(first_difference(run_reference(trial, width), expected), "");
  }
}

INSTANTIATE_TEST_SUITE_P(Of, RandomKernelsAtWidth, testing::Values(4, 8, 16),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace lanefuse::test
