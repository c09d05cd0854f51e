#include "harness/random_kernel.hpp"

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/seeds.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using RandomKernels = OnEachDevice;
LANEFUSE_ON_EACH_DEVICE(RandomKernels);

// On `check` itself, this shows that the kernels have no faults and give one result.
TEST_P(RandomKernels, AgreeWithTheInterpreter) {
  for (int seed = seed_base(); seed < seed_base() + effort(30, 400); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const backend::Traits& traits = device().context().traits();
    const Trial trial = random_kernel(seed, traits);
    if (trial.kernel.subgroup_size > traits.max_subgroup_size) continue;
    EXPECT_EQ(first_difference(run_ir(device().context().device(), trial),
                               run_reference(trial, traits.subgroup_size)),
              "");
  }
}

}  // namespace
}  // namespace lanefuse::test
