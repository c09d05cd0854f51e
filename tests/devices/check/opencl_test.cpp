// The kernels of faults.cl, whose comments say what must be reported and where.

#include <numeric>

#include <lanefuse/program.hpp>

#include "harness/environment.hpp"
#include "reports.hpp"

namespace lanefuse::test {
namespace {

/// What the comments on a line of source expect of an error or a note there.
std::string expectation(const std::string& code, const std::string& kind) {
  const std::string mark = "// " + kind + ": ";
  const std::size_t at = code.find(mark);
  if (at == std::string::npos) return "no " + kind + " at: " + code;
  const std::size_t start = at + mark.size();
  return code.substr(start, code.find("  //", start) - start);
}

TEST(OpenClFaults, AreReportedAtTheMarkedLinesAndTheirTwinsAreNot) {
  if (!LANEFUSE_HAS_CLANG) GTEST_SKIP() << "this build has no Clang";
  const ScopedVariable limit("LANEFUSE_CHECK_STEPS", "1000000");
  const Device checker = device("check");
  std::vector<int> counting(16);
  std::iota(counting.begin(), counting.end(), 0);
  for (const bool faulty : {false, true}) {
    const Program program = Program::load(LANEFUSE_SOURCE_DIR "/tests/devices/check/faults.cl",
                                          {.options = faulty ? "-DFAULTY=1" : "-DFAULTY=0"});
    ASSERT_FALSE(program.kernel_names().empty());
    for (const std::string& name : program.kernel_names()) {
      SCOPED_TRACE(name);
      program.kernel(name).launch(checker, {.global = 16, .local = 8}, Buffer<int>(checker, 16),
                                  Buffer(checker, counting));
      const std::vector<Remark> report = take_report(checker);
      EXPECT_EQ(!report.empty(), faulty) << (report.empty() ? "" : report[0].message);
      for (std::size_t k = 0; k < report.size(); ++k) {
        EXPECT_THAT(report[k].message,
                    testing::HasSubstr(expectation(report[k].code, k == 0 ? "error" : "note")));
      }
    }
  }
}

}  // namespace
}  // namespace lanefuse::test
