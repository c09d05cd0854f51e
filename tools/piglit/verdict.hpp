#pragma once

#include <cstddef>
#include <string>

namespace piglit {

enum class Outcome { Pass, Fail, Skip };

/// What became of one subtest, or of a file that has none.
struct Verdict {
  /// Reads what `line` wrote. Throws std::runtime_error.
  static Verdict from_line(const std::string& line);
  /// The members between tabs, with no line break.
  [[nodiscard]] std::string line() const;

  Outcome outcome = Outcome::Pass;
  /// From piglit's folder.
  std::string file;
  std::size_t subtest = 0;
  std::string name;
  std::string cause;
};

}  // namespace piglit
