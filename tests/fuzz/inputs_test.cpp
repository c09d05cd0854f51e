#include <filesystem>

#include <gtest/gtest.h>

#include "fuzz/targets.hpp"
#include "harness/scratch.hpp"

namespace lanefuse::test {
namespace {

// An input's name starts with "bad" if it must be refused.
TEST(FuzzInputs, AreAcceptedOrRefusedAsTheirNamesSay) {
  for (const FuzzTarget& target : fuzz_targets()) {
    if (target.name == "npz" && !LANEFUSE_HAS_ZLIB) continue;
    const auto folder =
        std::filesystem::path(LANEFUSE_SOURCE_DIR) / "tests/fuzz/inputs" / target.name;
    ASSERT_FALSE(is_empty(folder));
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      SCOPED_TRACE(file.path());
      const bool is_bad = file.path().filename().string().starts_with("bad");
      EXPECT_EQ(target.accepts(read_file(file.path())), !is_bad);
    }
  }
}

}  // namespace
}  // namespace lanefuse::test
