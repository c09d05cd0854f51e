#include "harness/devices.hpp"

#include <lanefuse/error.hpp>

namespace lanefuse::test {

void OnEachDevice::SetUp() {
  try {
    device_ = lanefuse::device(GetParam());
  } catch (const DeviceUnavailable& error) {
    GTEST_SKIP() << error.what();
  }
}

}  // namespace lanefuse::test
