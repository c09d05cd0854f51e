// Runs the equalise program on images small enough to work out by hand.

#include <gmock/gmock.h>
#include <lanefuse/lanefuse.hpp>

#include "harness/host_array.hpp"
#include "programs.hpp"

namespace lanefuse::test {
namespace {

using testing::HasSubstr;

class EqualiseExample : public testing::Test {
 protected:
  void SetUp() override {
    if (LANEFUSE_HAS_PNG == 0) GTEST_SKIP() << "this build has no libpng";
  }

  void expect_result(DType type, const HostArray& image, const std::vector<double>& expected) {
    save(scratch_.file("in.png"), image.upload(type, default_device()));
    run_example(scratch_, "equalise in.png out.png");
    const Array result = load(scratch_.file("out.png"));
    EXPECT_EQ(result.dtype(), type);
    EXPECT_TRUE(holds(result, image.shape, expected));
  }

  ScratchDirectory scratch_;
};

TEST_F(EqualiseExample, GreyLevelsFollowTheirRanks) {
  // Of the five pixels above the darkest, the levels reach 1, 4 and 5.
  const HostArray image{{1, 7}, {100, 103, 101, 103, 100, 110, 103}};
  expect_result(uint8, image, {0, 204, 51, 204, 0, 255, 204});
  expect_result(uint16, image, {0, 52428, 13107, 52428, 0, 65535, 52428});
  expect_result(uint8, {{2, 1}, {77, 77}}, {77, 77});
}

TEST_F(EqualiseExample, ColoursKeepTheirProportions) {
  expect_result(uint8, {{2, 2, 3}, {0, 0, 0, 10, 4, 2, 12, 20, 0, 6, 18, 30}},
                {0, 0, 0, 85, 34, 17, 102, 170, 0, 51, 153, 255});
  expect_result(uint16, {{1, 2, 3}, {1, 0, 0, 65535, 65534, 9}}, {0, 0, 0, 65535, 65534, 9});
}

TEST_F(EqualiseExample, AlphaIsKeptAndInvisiblePixelsDoNotCount) {
  expect_result(uint8, {{1, 5, 2}, {5, 0, 10, 255, 20, 1, 30, 9, 40, 200}},
                {0, 0, 0, 255, 85, 1, 170, 9, 255, 200});
  expect_result(uint8, {{1, 2, 4}, {1, 2, 3, 0, 4, 5, 6, 0}}, {1, 2, 3, 0, 4, 5, 6, 0});
}

TEST_F(EqualiseExample, MistakesAreExplained) {
  write_file(scratch_.file("text.png"), "not an image");
  EXPECT_THAT(run_example(scratch_, "equalise text.png out.png", 1), HasSubstr("not a PNG"));
  EXPECT_THAT(run_example(scratch_, "equalise gone.png out.png", 1), HasSubstr("gone.png"));
  EXPECT_THAT(run_example(scratch_, "equalise text.png out.jpg", 2), HasSubstr("end in .png"));
}

}  // namespace
}  // namespace lanefuse::test
