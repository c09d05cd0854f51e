#include "devices/opencl/fresh_device.hpp"

#include <lanefuse/error.hpp>

#include "icd/control.hpp"

namespace lanefuse::test {

std::optional<std::string> MemoInMemory::read(std::string_view question) const {
  const auto found = answers_.find(question);
  return found == answers_.end() ? std::nullopt : std::optional(found->second);
}

void MemoInMemory::write(std::string_view question, std::string_view answer) {
  answers_[std::string(question)] = answer;
}

std::string MemoInMemory::answer(std::string_view start) const {
  const auto found = answers_.lower_bound(start);
  return found != answers_.end() && found->first.starts_with(start) ? found->second : "unknown";
}

void OnTestDriver::SetUp() {
  if (icd::platform() == nullptr) GTEST_SKIP() << "the test driver needs PoCL";
  // The loader reads this once, and no other test of this program uses it.
  setenv("OCL_ICD_VENDORS", icd::vendors_directory(), 1);
}

Device OnTestDriver::open(const std::string& name) {
  for (int index = 0;; ++index) {
    std::unique_ptr<backend::Device> device = opencl::open_opencl(index, memo_);
    if (!device->description().starts_with("Lanefuse test driver: " + name)) continue;
    const std::string number = "opencl:" + std::to_string(index);
    return Device(
        *contexts_.emplace_back(std::make_unique<runtime::Context>(number, std::move(device))));
  }
}

}  // namespace lanefuse::test
