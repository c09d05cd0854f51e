#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <gtest/gtest.h>

namespace lanefuse::test {
namespace {

namespace fs = std::filesystem;

/// A folder of src may include only itself and those before it.
const std::vector<std::string> layers = {"support",  "ir",        "lang",    "mathlib", "passes",
                                         "backend",  "devices",   "runtime", "clc",     "array",
                                         "sparse",   "templates", "fusion",  "api",     "ops",
                                         "autodiff", "io",        "nn",      "qpulib"};

struct Include {
  fs::path from;
  fs::path target;
  bool is_quoted;
};

/// `from` is relative to `folder`.
std::vector<Include> includes_under(const std::string& folder) {
  const fs::path root = fs::path(LANEFUSE_SOURCE_DIR) / folder;
  const std::string directive = "#include ";
  std::vector<Include> includes;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    if (!entry.is_regular_file()) continue;
    std::ifstream in(entry.path());
    for (std::string line; std::getline(in, line);) {
      if (!line.starts_with(directive)) continue;
      const std::size_t begin = directive.size() + 1;
      includes.push_back({entry.path().lexically_relative(root),
                          line.substr(begin, line.find_first_of("\">", begin) - begin),
                          line[begin - 1] == '"'});
    }
  }
  EXPECT_FALSE(includes.empty()) << root;
  return includes;
}

std::string top(const fs::path& path) { return *path.begin(); }

TEST(IncludeGraph, FoldersIncludeOnlyThoseAboveThem) {
  for (const auto& [from, target, is_quoted] : includes_under("src")) {
    SCOPED_TRACE(from.string() + " includes " + target.string());
    const auto own = std::ranges::find(layers, top(from));
    ASSERT_NE(own, layers.end());
    if (top(target) == "llvm" || top(target) == "clang") {
      EXPECT_TRUE(from.parent_path() == "devices/cpu" || from.parent_path() == "clc/clang");
    }
    if (!is_quoted) continue;
    EXPECT_LE(std::ranges::find(layers, top(target)) - own, 0);
    if (top(target) == "devices") {
      ASSERT_EQ(top(from), "devices");
      EXPECT_EQ(*++from.begin(), *++target.begin());
    }
  }
}

TEST(IncludeGraph, PublicHeadersNeedOnlyTheStandardLibrary) {
  for (const auto& [from, target, is_quoted] : includes_under("include")) {
    EXPECT_TRUE(!is_quoted && (top(target) == "lanefuse" || !target.has_extension()))
        << from << " includes " << target;
  }
}

TEST(IncludeGraph, ProgramsUseOnlyThePublicHeaders) {
  for (const char* folder : {"examples", "bench", "tools"}) {
    for (const auto& [from, target, is_quoted] : includes_under(folder)) {
      EXPECT_FALSE(is_quoted && target.has_parent_path()) << from << " includes " << target;
    }
  }
}

}  // namespace
}  // namespace lanefuse::test
