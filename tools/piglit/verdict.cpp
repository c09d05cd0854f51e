#include "verdict.hpp"

#include <algorithm>
#include <array>
#include <sstream>
#include <stdexcept>

#include <fmt/core.h>

namespace piglit {

namespace {

constexpr std::array<std::string_view, 3> outcomes = {"pass", "fail", "skip"};

std::string as_field(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\t' || c == '\n'; }, ' ');
  return text;
}

}  // namespace

Verdict Verdict::from_line(const std::string& line) {
  std::istringstream in(line);
  std::array<std::string, 5> fields;
  for (std::string& field : fields) std::getline(in, field, '\t');
  const auto* outcome = std::ranges::find(outcomes, fields[0]);
  if (outcome == outcomes.end()) throw std::runtime_error("not a verdict: " + line);
  return {static_cast<Outcome>(outcome - outcomes.begin()), fields[1], std::stoul(fields[2]),
          fields[3], fields[4]};
}

std::string Verdict::line() const {
  return fmt::format("{}\t{}\t{}\t{}\t{}", outcomes.at(static_cast<int>(outcome)), file, subtest,
                     as_field(name), as_field(cause));
}

}  // namespace piglit
