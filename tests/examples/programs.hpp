#pragma once

#include <cstdlib>
#include <string>

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include "harness/scratch.hpp"

namespace lanefuse::test {

/// Runs an example in `folder`, and gives what it printed.
inline std::string run_example(const ScratchDirectory& folder, const std::string& command,
                               int expected_status = 0) {
  const int status = std::system(
      fmt::format("cd '{}' && '{}'/{} > output 2>&1", folder.path(), LANEFUSE_PROGRAMS_DIR, command)
          .c_str());
  std::string output = read_file(folder.file("output"));
  EXPECT_EQ(WEXITSTATUS(status), expected_status) << command << "\n" << output;
  return output;
}

}  // namespace lanefuse::test
