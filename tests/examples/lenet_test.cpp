// Trains LeNet on images whose class is the height of a bright bar.

#include <gmock/gmock.h>
#include <lanefuse/io.hpp>

#include "programs.hpp"

namespace lanefuse::test {
namespace {

using testing::HasSubstr;

/// Not compressed, which zlib reads all the same.
void write_images(const ScratchDirectory& folder, const std::string& part, char count) {
  std::string labels = {0, 0, 8, 1, 0, 0, 0, count};
  std::string images = {0, 0, 8, 3, 0, 0, 0, count, 0, 0, 0, 28, 0, 0, 0, 28};
  for (int image = 0; image < count; ++image) {
    labels += static_cast<char>(image % 10);
    for (int pixel = 0; pixel < 28 * 28; ++pixel)
      images +=
          static_cast<char>(pixel / 56 == image % 10 + 2 ? 255 : pixel * (image + count) % 37);
  }
  write_file(folder.file(part + "-labels-idx1-ubyte.gz"), labels);
  write_file(folder.file(part + "-images-idx3-ubyte.gz"), images);
}

TEST(LenetExample, LearnsAndSavesAModelThatLoadsAgain) {
  if (!LANEFUSE_HAS_ZLIB) GTEST_SKIP() << "this build has no zlib";
  const ScratchDirectory scratch;
  write_images(scratch, "train", 120);
  write_images(scratch, "t10k", 30);
  const std::string output = run_example(scratch, "lenet . --epochs 6 --batch 30 --save bars.npz");
  EXPECT_THAT(output,
              testing::ContainsRegex("epoch  1 of 6: loss [12]\\..*epoch  6 of 6: loss 0\\.0"));
  EXPECT_THAT(output, HasSubstr("test accuracy: 100.00% of 30 images"));
  EXPECT_EQ(load_npz(scratch.file("bars.npz")).at("3.weight").shape(), (Shape{16, 6, 5, 5}));
  EXPECT_EQ(run_example(scratch, "lenet . --epochs 0 --load bars.npz"),
            "test accuracy: 100.00% of 30 images\n");

  EXPECT_THAT(run_example(scratch, "lenet . --save bars.npy", 2), HasSubstr("must end in .npz"));
  EXPECT_THAT(run_example(scratch, "lenet elsewhere", 1), HasSubstr("cannot open elsewhere/"));
}

}  // namespace
}  // namespace lanefuse::test
