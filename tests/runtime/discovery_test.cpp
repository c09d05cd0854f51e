#include <csignal>
#include <map>

#include <gtest/gtest.h>
#include <lanefuse/device.hpp>

#include "harness/environment.hpp"
#include "harness/errors.hpp"

namespace lanefuse::test {
namespace {

auto signal_handlers() {
  std::map<int, void (*)(int)> handlers;
  for (const int number : {SIGFPE, SIGUSR1, SIGINT, SIGTERM}) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    handlers[number] = action.sa_handler;
  }
  return handlers;
}

/// Taken before any test has opened a device. A sanitizer has set some by then.
const auto handlers_at_start = signal_handlers();

TEST(Discovery, LeavesTheProgramsSignalsAlone) {
  ASSERT_FALSE(devices().empty());
  EXPECT_EQ(signal_handlers(), handlers_at_start);
}

TEST(Discovery, ListsWhatOpensByNameWithCheckLast) {
  const ScopedVariable no_choice("LANEFUSE_DEVICE", "");
  const std::vector<Device> present = devices();
  EXPECT_EQ(present.back().name(), "check");
  const bool has_real_device = present.front().name() != "vc4-sim";
  EXPECT_EQ(default_device(), has_real_device ? present.front() : present.back());
  for (const Device& each : present) {
    EXPECT_EQ(device(each.name()), each);
    EXPECT_THAT(each.description(), testing::Not(testing::IsEmpty()));
  }
}

TEST(Discovery, SaysWhyANameDoesNotOpen) {
  expect_error<DeviceUnavailable>([] { device("gpu"); }, {"'gpu'", "no such kind", "check"});
  expect_error<DeviceUnavailable>([] { device("check:0"); }, {"takes no number"});
  const char* reason = LANEFUSE_HAS_CUDA ? "'cuda:0'" : "leaves it out";
  for (const char* name : {"cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"}) {
    expect_error<DeviceUnavailable>([&] { device(name); }, {name, reason});
  }
  expect_error<InvalidArgument>([] { (void)borrow_stream(device("check"), nullptr); },
                                {"no streams"});
}

TEST(Discovery, TheEnvironmentChoosesTheDefault) {
  const ScopedVariable chosen("LANEFUSE_DEVICE", "check");
  EXPECT_EQ(default_device(), device("check"));
  const ScopedVariable wrong("LANEFUSE_DEVICE", "abacus");
  expect_error<DeviceUnavailable>([] { default_device(); }, {"LANEFUSE_DEVICE", "'abacus'"});
}

}  // namespace
}  // namespace lanefuse::test
