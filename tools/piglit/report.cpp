#include "report.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include <fmt/core.h>

namespace piglit {

namespace {

struct Family {
  std::string_view name;
  std::string_view folder;
  int passed = 0;
  int failed = 0;
  int excused = 0;
  int skipped = 0;
};

/// The first whose folder holds a file is that file's.
constexpr std::array<Family, 4> no_counts = {{{"build", "tests/cl/program/build/"},
                                              {"execute", "tests/"},
                                              {"generated built-in", "generated_tests/cl/builtin/"},
                                              {"other generated", ""}}};

class Failures {
 public:
  void add(const Verdict& verdict) { by_file_[verdict.file].push_back(&verdict); }

  /// A file's failures usually have one cause, so by default the first stands for all.
  void print(std::string_view title, bool verbose) const {
    constexpr std::size_t brief_cause = 300;
    if (!by_file_.empty()) fmt::print("{}:\n", title);
    for (const auto& [file, verdicts] : by_file_) {
      fmt::print("  {}: {} failed\n", file, verdicts.size());
      for (const Verdict* each : std::span(verdicts).first(verbose ? verdicts.size() : 1)) {
        fmt::print("    {}: {}\n", each->name,
                   verbose ? each->cause : each->cause.substr(0, brief_cause));
      }
    }
  }

  [[nodiscard]] bool empty() const { return by_file_.empty(); }

 private:
  std::map<std::string, std::vector<const Verdict*>> by_file_;
};

}  // namespace

bool report(std::span<const Verdict> verdicts, std::span<const Verdict> reference, bool verbose) {
  std::map<std::pair<std::string, std::size_t>, Outcome> elsewhere;
  for (const Verdict& each : reference) elsewhere[{each.file, each.subtest}] = each.outcome;

  std::array families = no_counts;
  Failures failures;
  Failures excused;
  std::map<std::string, int> skips;
  for (const Verdict& verdict : verdicts) {
    Family& family = *std::ranges::find_if(
        families, [&](const Family& each) { return verdict.file.starts_with(each.folder); });
    const auto other = elsewhere.find({verdict.file, verdict.subtest});
    const bool is_known = other != elsewhere.end();
    if (verdict.outcome == Outcome::Pass) {
      ++family.passed;
    } else if (verdict.outcome == Outcome::Skip && !(is_known && other->second == Outcome::Pass)) {
      ++family.skipped;
      ++skips[verdict.cause];
    } else if (is_known && other->second != Outcome::Pass) {
      ++family.excused;
      excused.add(verdict);
    } else {
      ++family.failed;
      failures.add(verdict);
    }
  }

  excused.print("Failures that the reference does not pass either", verbose);
  failures.print("Failures", verbose);
  for (const auto& [cause, count] : skips) fmt::print("Skipped {}: {}\n", count, cause);
  constexpr std::string_view row = "{:<20}{:>8}{:>8}{:>9}{:>9}\n";
  fmt::print(row, "Subtests", "passed", "failed", "excused", "skipped");
  for (const Family& f : families)
    fmt::print(row, f.name, f.passed, f.failed, f.excused, f.skipped);
  return failures.empty();
}

}  // namespace piglit
