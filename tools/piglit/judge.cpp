#include "judge.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace piglit {

namespace {

struct Finding {
  Outcome outcome = Outcome::Pass;
  std::string cause;
};

/// A finding stands for all of the file's subtests; without one, they can run.
std::optional<Finding> build(Platform& platform, const TestFile& file) {
  if (!file.out_of_scope.empty()) return Finding{Outcome::Skip, file.out_of_scope};
  try {
    for (const std::string& name : file.extensions) {
      if (!platform.has_extension(name)) return Finding{Outcome::Skip, "needs " + name};
    }
    platform.build(file);
    if (file.subtests.empty()) platform.finish_building();
  } catch (const std::exception& error) {
    return file.expects_build_failure ? Finding{} : Finding{Outcome::Fail, error.what()};
  }
  if (file.expects_build_failure) return Finding{Outcome::Fail, "it builds, and should not"};
  return file.subtests.empty() ? std::optional(Finding{}) : std::nullopt;
}

Finding run(Platform& platform, const Subtest& test) {
  constexpr std::size_t beyond_any_group = 1 << 16;
  if (std::ranges::any_of(test.local, [](std::size_t n) { return n > beyond_any_group; })) {
    return {Outcome::Skip, "its group is larger than any device has"};
  }
  try {
    const std::vector<Bytes> results = platform.run(test);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto& [argument, type, expected, tolerance] = test.expectations[i];
      const auto difference = first_difference(type, expected, results[i], tolerance);
      if (difference.has_value() == test.expects_failure) continue;
      return {Outcome::Fail, fmt::format("argument {}: {}", argument,
                                         difference.value_or("it matches, and should not"))};
    }
    return {};
  } catch (const std::exception& error) {
    return {Outcome::Fail, error.what()};
  }
}

}  // namespace

std::vector<Verdict> blank_verdicts(const std::string& path, const TestFile& file) {
  if (file.subtests.empty()) return {{.file = path, .name = "build"}};
  std::vector<Verdict> verdicts;
  verdicts.reserve(file.subtests.size());
  for (const Subtest& test : file.subtests) {
    verdicts.push_back({.file = path, .subtest = verdicts.size(), .name = test.name});
  }
  return verdicts;
}

void judge(Platform& platform, const std::string& path, const TestFile& file, std::size_t first,
           const std::function<void(const Verdict&)>& report) {
  const std::optional<Finding> for_all = build(platform, file);
  for (Verdict& verdict : blank_verdicts(path, file)) {
    if (verdict.subtest < first) continue;
    const Finding finding = for_all ? *for_all : run(platform, file.subtests[verdict.subtest]);
    verdict.outcome = finding.outcome;
    verdict.cause = finding.cause;
    report(verdict);
  }
}

}  // namespace piglit
