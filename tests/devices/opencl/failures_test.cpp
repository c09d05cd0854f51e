// What happens when the driver lacks something, gets it wrong, or fails.

#include <cmath>
#include <regex>

#include <gmock/gmock.h>
#include <lanefuse/kernel.hpp>

#include "devices/opencl/fresh_device.hpp"
#include "harness/errors.hpp"
#include "icd/control.hpp"

namespace lanefuse::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;

constexpr int allocation_failure = -4;
constexpr int out_of_resources = -5;
constexpr int build_failure = -11;

using Failures = OnTestDriver;

float on_device(const Device& device, Float (*function)(const Float&), float x) {
  const Buffer<float> value(device, {x});
  Kernel("apply", [&](Ptr<float> at) { *at = function(*at); }).launch(device, {.global = 1}, value);
  return value.to_vector()[0];
}

Float tanh_and_exp(const Float& x) { return tanh(x) + exp(x); }
Float logarithm(const Float& x) { return log(x); }
Float twice(const Float& x) { return x * 2.0f; }

TEST_F(Failures, AMissingBuiltinIsSuppliedAndSoIsWhatItsStandInLacks) {
  const icd::ScopedQuirks quirks({.missing = {"fma", "copysign", "rint"}});
  EXPECT_NEAR(on_device(open("old"), tanh_and_exp, 0.75F), std::tanh(0.75) + std::exp(0.75), 1e-6);
  EXPECT_EQ(memo().answer("tanh on float32"), "is missing");
  EXPECT_EQ(memo().answer("exp on float32"), "works");
  EXPECT_EQ(memo().answer("sin on float32"), "unknown");
}

TEST_F(Failures, AWrongBuiltinIsReplaced) {
  const icd::ScopedQuirks quirks({.wrong = {{"log", "* 1.00001f"}}});
  EXPECT_NEAR(on_device(open("old"), logarithm, 1000), std::log(1000.0), 1e-6);
  EXPECT_THAT(memo().answer("log on float32"), HasSubstr("is right"));
}

TEST_F(Failures, ALaterProcessNeitherProbesNorBuildsAgain) {
  on_device(open("old"), logarithm, 2);
  const icd::Counters before = icd::counters();
  const Device later = open("old");
  EXPECT_THAT(on_device(later, logarithm, 1), FloatNear(0, 0));
  EXPECT_EQ(icd::counters().builds_from_source, before.builds_from_source);
  EXPECT_EQ(icd::counters().builds_from_binary, before.builds_from_binary + 1);
  on_device(later, [](const Float& x) -> Float { return -log(x); }, 2);
  EXPECT_EQ(icd::counters().builds_from_source, before.builds_from_source + 1);
}

TEST_F(Failures, ABinaryThatTheDriverRefusesIsBuiltAgain) {
  const icd::ScopedQuirks quirks({.refuses_binaries = true});
  EXPECT_EQ(on_device(open("old"), twice, 2), 4);
  EXPECT_EQ(on_device(open("old"), twice, 3), 6);
}

TEST_F(Failures, AFailedBuildGivesTheWholeLogAndSavesTheSource) {
  std::string log;
  for (int line = 0; line < 3000; ++line)
    log += "i % n; %s %d {} {0} " + std::to_string(line) + "\n";
  log += "the end";
  const Device device = open("old");
  std::string message;
  try {
    const icd::ScopedQuirks quirks(
        {.build = {.code = build_failure, .times = 100}, .build_log = log});
    on_device(device, twice, 1);
  } catch (const CompileError& error) {
    message = error.what();
  }
  for (const char* part : {"'apply'", "test driver: old", "CL_BUILD_PROGRAM_FAILURE"}) {
    EXPECT_THAT(message.substr(0, 200), HasSubstr(part));
  }
  EXPECT_NE(message.find(log), std::string::npos);
  const std::string before_path = "saved in ";
  const std::string path = message.substr(message.rfind(before_path) + before_path.size());
  EXPECT_THAT(read_file(path), HasSubstr("__kernel void lf_apply("));
  EXPECT_EQ(on_device(device, twice, 1), 2);
}

TEST_F(Failures, AFailureAtKernelCreationIsReportedLikewise) {
  const icd::ScopedQuirks quirks({.missing = {"get_local_id"}});
  const Device device = open("old");
  const Kernel kernel("ids", [](Ptr<int> out) { *out = local_id(); });
  expect_error<CompileError>(
      [&] { kernel.prepare(device); },
      {"'ids'", "clCreateKernel", "CL_INVALID_PROGRAM_EXECUTABLE (-45)", "get_local_id", "saved"});
}

TEST_F(Failures, AFailedAllocationIsTriedAgainAndThenReported) {
  const Device device = open("old");
  const Buffer<int> kept(device, {1, 2});
  {
    const icd::ScopedQuirks once({.allocation = {.code = allocation_failure}});
    EXPECT_THAT(Buffer<int>(device, 1).to_vector(), ElementsAre(0));
  }
  {
    const icd::ScopedQuirks always({.allocation = {.code = allocation_failure, .times = 100}});
    expect_error<OutOfMemory>([&] { Buffer<int>(device, 1000); }, {"4000 bytes", device.name()});
  }
  EXPECT_THAT(kept.to_vector(), ElementsAre(1, 2));
}

TEST_F(Failures, AFailedLaunchNamesTheKernelAndLeavesTheDeviceUsable) {
  const Device device = open("old");
  {
    const icd::ScopedQuirks quirks({.launch = {.code = out_of_resources, .times = 100}});
    expect_error<Error>([&] { on_device(device, twice, 1); },
                        {"'apply'", device.name(), "CL_OUT_OF_RESOURCES"});
  }
  {
    const icd::ScopedQuirks quirks({.launch = {.code = allocation_failure, .times = 100}});
    expect_error<OutOfMemory>([&] { on_device(device, twice, 1); }, {"'apply'"});
  }
  EXPECT_EQ(on_device(device, twice, 4), 8);
}

TEST_F(Failures, AProcessMayExitWhileTheDriverIsAtWork) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const ScopedVariable cold("POCL_KERNEL_CACHE", "0");
  const auto launch_and_exit = [&] {
    const Device device = open("old");
    const Buffer<int> out(device, 1);
    Kernel("late", [](Ptr<int> at) { *at = 1; }).launch(device, {.global = 1}, out);
    std::exit(7);
  };
  EXPECT_EXIT(launch_and_exit(), testing::ExitedWithCode(7), "");
}

TEST_F(Failures, AProbeThatFailsForAnotherReasonIsNotRemembered) {
  const Device device = open("old");
  {
    const icd::ScopedQuirks quirks({.build = {.code = build_failure, .times = 100}});
    expect_error<CompileError>([&] { on_device(device, logarithm, 1); }, {"FAILURE"});
  }
  EXPECT_EQ(memo().answer("log on float32"), "unknown");
}

}  // namespace
}  // namespace lanefuse::test
