#pragma once

#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include "harness/scratch.hpp"

namespace lanefuse::test {

struct Outcome {
  int status;
  std::string out;
  std::string errors;
};

/// Runs the project's real programs in a scratch folder.
class Shell : public testing::Test {
 protected:
  /// `line` starts with the program's name.
  [[nodiscard]] Outcome shell(const std::string& line) const {
    const int status = std::system(
        fmt::format("cd '{}' && PATH='{}':$PATH && {{ {}; }} > '{}' 2> '{}'", folder_.path(),
                    LANEFUSE_PROGRAMS_DIR, line, streams_.file("out"), streams_.file("errors"))
            .c_str());
    return {WEXITSTATUS(status), read_file(streams_.file("out")),
            read_file(streams_.file("errors"))};
  }

  /// Gives the standard output of a line that must succeed.
  std::string succeeds(const std::string& line) const {
    const Outcome outcome = shell(line);
    EXPECT_EQ(outcome.status, 0) << line << "\n" << outcome.errors;
    return outcome.out;
  }

  void fails(const std::string& line, int status, std::initializer_list<std::string> parts) const {
    const Outcome outcome = shell(line);
    EXPECT_EQ(outcome.status, status) << line << "\n" << outcome.errors;
    for (const std::string& part : parts) {
      EXPECT_THAT(outcome.errors, testing::HasSubstr(part)) << line;
    }
  }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_.file(name); }
  void write(const std::string& name, std::string_view bytes) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    write_file(path(name), bytes);
  }
  [[nodiscard]] std::string read(const std::string& name) const { return read_file(path(name)); }
  [[nodiscard]] std::set<std::string> files() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
      names.insert(entry.path().filename());
    }
    return names;
  }

 private:
  ScratchDirectory folder_;
  ScratchDirectory streams_;
};

}  // namespace lanefuse::test
