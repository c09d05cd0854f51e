#include "harness/devices.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include <lanefuse/error.hpp>

#include "harness/cuda_rehearsal.hpp"
#include "harness/effort.hpp"
#include "harness/oclgrind.hpp"
#include "runtime/kinds.hpp"
#include "support/hash.hpp"

namespace lanefuse::test {

namespace {

// NVRTC takes 30 to 60 ms a kernel.
constexpr int one_test_in = 3;
constexpr int kernels_per_sampled_test = 4;

std::optional<Device> rehearsal_for_this_test() {
  const char* name = testing::UnitTest::GetInstance()->current_test_info()->name();
  if (digest(name).low % effort(one_test_in, 1) != 0) return std::nullopt;
  return cuda_rehearsal(effort(kernels_per_sampled_test, std::numeric_limits<int>::max()));
}

}  // namespace

std::vector<std::string> device_names() {
  std::vector<std::string> names;
  for (const backend::Kind& kind : runtime::kinds()) {
    // The emulator stands in for a real Pi.
    if (kind.name != "vc4") names.emplace_back(kind.name);
  }
  return names;
}

std::string label_of(std::string device_name) {
  std::ranges::replace(device_name, '-', '_');
  return device_name;
}

bool OnEachDevice::is_interpreted() const {
  if (GetParam() == "check" || GetParam() == "vc4-sim" || !absence_.empty()) return true;
  const std::string& description = device_->description();
  return is_oclgrind(*device_) || (description.starts_with("Lanefuse test driver") &&
                                   std::getenv("LANEFUSE_TEST_ICD_OPTIMISE") == nullptr);
}

void OnEachDevice::SetUp() {
  // A device that was asked for by name must not be skipped.
  if (const char* chosen = GetParam() == "opencl" ? std::getenv("LANEFUSE_TEST_OPENCL") : nullptr) {
    device_ = lanefuse::device(chosen);
    return;
  }
  try {
    device_ = lanefuse::device(GetParam());
  } catch (const DeviceUnavailable& error) {
    absence_ = error.what();
    if (GetParam() == "cuda") device_ = rehearsal_for_this_test();
    if (!device_) GTEST_SKIP() << absence_;
  }
}

void OnEachDevice::TearDown() {
  if (device_ && !absence_.empty()) GTEST_SKIP() << "compiled, but not run on a GPU: " << absence_;
}

}  // namespace lanefuse::test
