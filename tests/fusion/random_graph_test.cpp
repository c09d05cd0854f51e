#include "fusion/random_graph.hpp"

#include <lanefuse/eval.hpp>

#include "devices/check/open.hpp"
#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/oclgrind.hpp"
#include "harness/seeds.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

void check_graphs(const Device& device, unsigned first, unsigned count) {
  for (unsigned seed = seed_base() + first; seed < seed_base() + first + count; ++seed) {
    const RandomGraph graph =
        seed % 2 == 0 ? random_graph(seed, device) : random_row_graph(seed, device);
    std::vector<Array> outputs;
    outputs.reserve(graph.outputs.size());
    for (const Twin& output : graph.outputs) outputs.push_back(output.array);
    SCOPED_TRACE(testing::Message() << "seed " << seed << "\n" << graph.story << explain(outputs));
    ASSERT_NO_THROW(eval(outputs); device.synchronize());
    for (const Twin& twin : graph.outputs) ASSERT_TRUE(matches(twin.array, twin.host));
    for (const Twin& twin : graph.held) ASSERT_TRUE(matches(twin.array, twin.host));
  }
}

using RandomGraphs = OnEachDevice;

// Every device runs the same seeds and must be exact, so each also agrees with `check`.
TEST_P(RandomGraphs, MatchPlainLoops) {
  check_graphs(device(), 0, is_oclgrind(device()) ? 20 : effort(100, 400));
}

TEST_P(RandomGraphs, MatchPlainLoopsUnfused) {
  const ScopedOptions unfused({.fusion = false});
  check_graphs(device(), 10000, effort(5, 30));
}

LANEFUSE_ON_EACH_DEVICE(RandomGraphs);

class OtherTraits : public testing::TestWithParam<int> {};

// Under `check`, an access out of bounds in the schedules for SIMD cores is a fault.
TEST_P(OtherTraits, SimdSchedulesStayInBounds) {
  backend::Traits traits = check::default_traits();
  traits.simd_cores = true;
  traits.subgroup_size = traits.preferred_group_size = GetParam();
  traits.last_level_cache_bytes = 1024;
  runtime::Context context("check", check::open_check(traits));
  check_graphs(Device(context), 20000 + 1000 * GetParam(), effort(80, 600));
}

TEST_P(OtherTraits, SmallDevicesGetKernelsThatFit) {
  backend::Traits traits = check::default_traits();
  traits.subgroup_size = GetParam();
  traits.preferred_group_size = 2 * GetParam();
  traits.max_argument_bytes = 512;
  traits.local_memory_bytes = 2048;
  runtime::Context context("check", check::open_check(traits));
  check_graphs(Device(context), 50000 + 1000 * GetParam(), effort(40, 400));
}

TEST(WithoutSubgroups, RandomGraphsFitGroupsOfAnySize) {
  for (const auto& [largest, preferred] : {std::pair{256, 256}, {12, 8}, {1, 1}}) {
    backend::Traits traits = check::default_traits();
    traits.subgroup_size = 1;
    traits.max_group_size = largest;
    traits.preferred_group_size = preferred;
    traits.local_memory_bytes = 32704;
    runtime::Context context("check", check::open_check(traits));
    check_graphs(Device(context), 80000 + 1000 * preferred, effort(30, 300));
  }
}

INSTANTIATE_TEST_SUITE_P(Lanes, OtherTraits, testing::Values(4, 8, 16));

}  // namespace
}  // namespace lanefuse::test
