// Every update class under every strategy, against a sequential loop.

#include <cmath>

#include <lanefuse/error.hpp>

#include "devices/check/open.hpp"
#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/oclgrind.hpp"
#include "histogram/operators.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using enum HistogramStrategy;

/// `scale` is about the number of inputs.
std::vector<Case> awkward_cases(std::int64_t scale) {
  std::vector<std::int64_t> skewed = random_keys(scale, 1, 4000);
  for (std::int64_t& key : skewed) key = 37 * (4000 / key) % (scale / 2);
  return {
      {.bins = 31, .keys = random_keys(scale + 1, -3, 34)},
      {.bins = scale / 2, .keys = skewed},
      {.bins = 0, .keys = random_keys(10, -1, 1)},
      {.bins = 5},
      {.bins = 1, .keys = {0}},
      {.bins = 700, .keys = std::vector<std::int64_t>(scale, 699)},
      {.bins = 9, .keys = random_keys(100, 9, 99)},
      {.bins = 9,
       .keys = {std::int64_t{1} << 32, -1, 3, (std::int64_t{1} << 32) + 4},
       .key_type = int64},
      {.bins = 3 * scale, .keys = random_keys(41, 0, 3 * scale)},
      {.bins = 4, .keys = random_keys(7 * (scale / 11), 0, 4), .segments = scale / 11},
      {.bins = 50,
       .keys = random_keys(3 * (scale / 2 + 1), 0, 50),
       .segments = 3,
       .key_type = uint8},
      {.bins = 6, .keys = random_keys(scale / 32, -1, 6), .width = 37},
      {.bins = 20, .keys = random_keys(scale / 4 * 2, 0, 20), .segments = 2, .width = 3},
  };
}

/// Apart, since a race detector cannot follow locks.
enum class Which : std::uint8_t { LockFree, Locked, All };

/// Bins too wide for an atomic take a lock. Groups can share one only with fences, and Oclgrind
/// takes any for a race.
bool needs_absent_locks(HistogramStrategy strategy, const Operator& op, const Device& device) {
  const backend::Traits& traits = device.context().traits();
  int bytes = 0;
  // Long sums of floats are kept in float64.
  for (const DType type : op.types) bytes += is_floating(type) ? 8 : itemsize(type);
  if (bytes <= traits.max_atomic_bytes) return false;
  if (strategy == Global) return !traits.has_device_fences || !traits.has_forward_progress;
  return (strategy == Local || strategy == Partition) && is_oclgrind(device);
}

/// The quick run gives each case to a quarter of the operators, and the full run to all.
void check_strategy(HistogramStrategy strategy, const Device& device, std::int64_t scale,
                    Which which = Which::All) {
  const std::vector<Case> cases = awkward_cases(scale);
  for (std::size_t op = 0; op < operators().size(); ++op) {
    if (which == (operators()[op].name == "locked" ? Which::LockFree : Which::Locked)) continue;
    if (needs_absent_locks(strategy, operators()[op], device)) continue;
    for (std::size_t number = 0; number < cases.size(); ++number) {
      if ((op + number + static_cast<std::size_t>(strategy)) % effort(4, 1) != 0) continue;
      EXPECT_TRUE(equals_a_loop(operators()[op], cases[number], device, {.strategy = strategy}))
          << "case " << number;
    }
  }
}

class Strategies : public OnEachDevice {
 protected:
  void check(HistogramStrategy strategy, Which which = Which::LockFree) const {
    check_strategy(strategy, device(), is_interpreted() ? 5000 : effort(40000, 150000), which);
  }
};

TEST_P(Strategies, Automatic) { check(Automatic); }
TEST_P(Strategies, Local) { check(Local); }
TEST_P(Strategies, Global) { check(Global); }
TEST_P(Strategies, Private) { check(Private); }
TEST_P(Strategies, Partition) { check(Partition); }
TEST_P(Strategies, Sort) { check(Sort); }

TEST_P(Strategies, Locks) {
  for (const HistogramStrategy strategy : {Automatic, Local, Global, Private, Partition, Sort})
    check(strategy, Which::Locked);
}

LANEFUSE_ON_EACH_DEVICE(Strategies);

void check_with(const backend::Traits& traits, HistogramStrategy strategy, std::int64_t scale) {
  runtime::Context context("check", check::open_check(traits));
  check_strategy(strategy, Device(context), scale);
}

TEST(OtherTraits, CoresKeepToTheirOwnBins) {
  backend::Traits traits = check::default_traits();
  traits.simd_cores = true;
  traits.subgroup_size = traits.preferred_group_size = traits.resident_items = 8;
  traits.local_memory_bytes = 8192;
  traits.last_level_cache_bytes = 64 << 10;
  check_with(traits, Private, 70000);
}

TEST(OtherTraits, LittleLocalMemoryTakesManyPasses) {
  backend::Traits traits = check::default_traits();
  traits.subgroup_size = 4;
  traits.preferred_group_size = 16;
  traits.local_memory_bytes = 4096;
  traits.max_atomic_bytes = 4;
  traits.has_float_atomics = false;
  for (const HistogramStrategy strategy : {Local, Global, Partition})
    check_with(traits, strategy, 1500);
}

TEST(OtherTraits, NoAtomicsAreNeeded) {
  backend::Traits traits = check::default_traits();
  traits.max_atomic_bytes = 0;
  traits.has_float_atomics = traits.has_device_fences = traits.has_forward_progress = false;
  check_with(traits, Automatic, 2000);
}

TEST(OtherTraits, LocksInDeviceMemoryNeedFences) {
  backend::Traits traits = check::default_traits();
  traits.has_device_fences = false;
  runtime::Context context("check", check::open_check(traits));
  const Case given{.bins = 30000, .keys = random_keys(50, 0, 30000)};
  EXPECT_TRUE(equals_a_loop(operator_named("locked"), given, Device(context), {}));
  EXPECT_THROW(
      equals_a_loop(operator_named("locked"), given, Device(context), {.strategy = Global}),
      InvalidArgument);
}

}  // namespace
}  // namespace lanefuse::test
