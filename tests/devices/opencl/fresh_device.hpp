#pragma once

#include <map>
#include <optional>

#include <gtest/gtest.h>
#include <lanefuse/device.hpp>

#include "devices/opencl/open.hpp"
#include "harness/environment.hpp"
#include "harness/scratch.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {

class MemoInMemory final : public backend::Memo {
 public:
  [[nodiscard]] std::optional<std::string> read(std::string_view question) const override;
  void write(std::string_view question, std::string_view answer) override;

  /// The answer to the question that starts so, or "unknown".
  [[nodiscard]] std::string answer(std::string_view start) const;

 private:
  std::map<std::string, std::string, std::less<>> answers_;
};

/// Each test starts with empty caches, as on a machine that has never met the test driver.
class OnTestDriver : public testing::Test {
 protected:
  void SetUp() override;

  /// "old" or "small". Each call is like a new process: only the caches on disk carry over.
  Device open(const std::string& name);
  [[nodiscard]] const MemoInMemory& memo() const { return *memo_; }

 private:
  ScratchDirectory folder_;
  ScopedVariable cache_{"LANEFUSE_CACHE_DIR", folder_.file("cache")};
  ScopedVariable temporary_{"TMPDIR", folder_.path()};
  std::shared_ptr<MemoInMemory> memo_ = std::make_shared<MemoInMemory>();
  std::vector<std::unique_ptr<runtime::Context>> contexts_;
};

}  // namespace lanefuse::test
