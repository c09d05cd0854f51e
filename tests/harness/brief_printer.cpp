#include "harness/brief_printer.hpp"

#include <cstdio>
#include <map>
#include <string>

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace lanefuse::test {

namespace {

class BriefPrinter : public testing::EmptyTestEventListener {
  void OnTestPartResult(const testing::TestPartResult& part) override {
    if (part.skipped()) ++skips_[part.message()];
    if (!part.failed()) return;
    fmt::print("{}:{}: {}\n", part.file_name() != nullptr ? part.file_name() : "?",
               part.line_number(), part.message());
    std::fflush(stdout);
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    if (test.result()->Failed()) fmt::print("FAILED {}.{}\n", test.test_suite_name(), test.name());
    std::fflush(stdout);
  }

  void OnTestProgramEnd(const testing::UnitTest& all) override {
    fmt::print("tally: {} passed\n", all.successful_test_count());
    if (all.Failed()) fmt::print("tally: {} failed\n", all.failed_test_count());
    for (const auto& [reason, count] : skips_) fmt::print("tally: {} skipped, {}\n", count, reason);
  }

  std::map<std::string, int> skips_;
};

}  // namespace

void use_brief_printer() {
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new BriefPrinter);
}

}  // namespace lanefuse::test
