#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <lanefuse/device.hpp>

#include "harness/within_traits.hpp"

namespace lanefuse::test {

/// The devices that a suite is instantiated for, present or not.
std::vector<std::string> device_names();
/// As a test's name can hold it.
std::string label_of(std::string device_name);

/// Runs one test body on every device. A device that is absent is skipped, with the reason. Where
/// there is NVRTC but no GPU, a sample of the bodies (all under LANEFUSE_TEST_FULL=1) first runs on
/// `cuda_rehearsal`, so that CUDA which does not compile still fails.
class OnEachDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] Device device() const { return *device_; }
  /// Kernels are interpreted or unoptimised, and would take minutes over sizes meant for tuned
  /// code.
  [[nodiscard]] bool is_interpreted() const;

 private:
  std::optional<Device> device_;
  std::string absence_;
};

}  // namespace lanefuse::test

/// Instantiates `Suite`, which is or derives from OnEachDevice.
#define LANEFUSE_ON_EACH_DEVICE(Suite)                              \
  INSTANTIATE_TEST_SUITE_P(                                         \
      On, Suite, testing::ValuesIn(lanefuse::test::device_names()), \
      [](const auto& instance) { return lanefuse::test::label_of(instance.param); })
