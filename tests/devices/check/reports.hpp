#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <lanefuse/kernel.hpp>

namespace lanefuse::test {

/// One line of a report, or part of one.
struct Remark {
  std::string message;
  /// The line of source that it points at.
  std::string code;
};

/// For a file of this folder.
inline std::string source_line(const std::filesystem::path& file, int number) {
  std::ifstream in(LANEFUSE_SOURCE_DIR "/tests/devices/check" / file.filename());
  std::string line;
  while (number-- > 0) std::getline(in, line);
  return line;
}

/// What `device` has to report; nothing if its launches were clean.
inline std::vector<Remark> take_report(const Device& device) {
  std::vector<Remark> remarks;
  try {
    device.synchronize();
  } catch (const KernelFault& fault) {
    std::istringstream lines(fault.what());
    for (std::string line; std::getline(lines, line);) {
      const std::size_t colon = line.find(':');
      remarks.push_back({line, source_line(line.substr(0, colon), std::atoi(&line[colon + 1]))});
    }
  }
  return remarks;
}

/// Each test writes one kernel whose flag, known as it is recorded, makes it faulty or sound.
class Twins : public testing::Test {
 protected:
  /// Runs `body(out, faulty)` both ways. The sound twin's results stay in `out`.
  template <class Body>
  void expect_twins(const LaunchOptions& grid, const Body& body,
                    const std::vector<Remark>& expected) {
    launch(grid, [&](Ptr<int> p) { body(p, true); });
    expect_report(expected);
    launch(grid, [&](Ptr<int> p) { body(p, false); });
    expect_report({});
  }

  template <class Body>
  void launch(const LaunchOptions& grid, const Body& body) {
    out = Buffer<int>(checker, out.size());
    Kernel("k", body, {.parameter_names = {"out"}}).launch(checker, grid, out);
  }

  /// The error, and then each note.
  void expect_report(const std::vector<Remark>& expected) const {
    const std::vector<Remark> report = take_report(checker);
    ASSERT_EQ(report.size(), expected.size()) << (report.empty() ? "" : report[0].message);
    for (std::size_t k = 0; k < report.size(); ++k) {
      EXPECT_THAT(report[k].message, testing::HasSubstr(k == 0 ? ": error: " : ": note: "));
      EXPECT_THAT(report[k].message, testing::HasSubstr(expected[k].message));
      EXPECT_THAT(report[k].code, testing::HasSubstr(expected[k].code)) << report[k].message;
    }
  }

  [[nodiscard]] int result(int index) const { return out.to_vector()[index]; }

  const Device checker = device("check");
  Buffer<int> out{checker, 64};
};

}  // namespace lanefuse::test
