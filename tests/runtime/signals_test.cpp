#include <csignal>
#include <map>

#include <gtest/gtest.h>
#include <lanefuse/device.hpp>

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

}  // namespace
}  // namespace lanefuse::test
