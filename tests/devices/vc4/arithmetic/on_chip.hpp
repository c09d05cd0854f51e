#pragma once

#include <string>

#include <gtest/gtest.h>

#include "harness/devices.hpp"
#include "harness/math_trials.hpp"

namespace lanefuse::test {

/// The kernel as `lower_arithmetic` leaves it, which is checked against its contract.
ir::Function lowered_arithmetic(ir::Function kernel, bool fast_math = false);

/// Runs a test on `vc4-sim`, and on a `model`. That is the lowered IR on the default device, with
/// the chip's rules for floats and an SFU that is often as wrong as 13 bits allow. It is fast
/// enough for many more samples.
class OnChip : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] static int sample_count();
  /// As `run_on_samples`.
  static std::vector<std::vector<ir::Bits>> run(const ir::Function& kernel,
                                                const std::vector<Operands>& samples,
                                                std::size_t results = 1, bool fast_math = false);
};

}  // namespace lanefuse::test

#define LANEFUSE_ON_CHIP(Suite)                       \
  INSTANTIATE_TEST_SUITE_P(                           \
      On, Suite, testing::Values("model", "vc4-sim"), \
      [](const auto& instance) { return lanefuse::test::label_of(instance.param); })
