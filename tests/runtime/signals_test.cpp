#include <csignal>

#include <gtest/gtest.h>
#include <lanefuse/device.hpp>

namespace lanefuse::test {
namespace {

TEST(Discovery, LeavesTheProgramsSignalsAlone) {
  ASSERT_FALSE(devices().empty());
  for (const int number : {SIGFPE, SIGUSR1, SIGINT, SIGTERM}) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    EXPECT_TRUE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) << number;
  }
}

}  // namespace
}  // namespace lanefuse::test
