#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <set>

#include <lanefuse/dtype.hpp>
#include <lanefuse/error.hpp>

#include "harness/errors.hpp"
#include "harness/scratch.hpp"
#include "support/atomic_file.hpp"
#include "support/hash.hpp"
#include "support/settings.hpp"

namespace lanefuse::test {
namespace {

TEST(Half, EveryNumberSurvivesARoundTrip) {
  for (unsigned bits = 0; bits <= 0xffff; ++bits) {
    Half half;
    half.bits = bits;
    if (std::isnan(float{half})) continue;
    ASSERT_EQ(Half(double{half}).bits, bits);
  }
}

TEST(Half, RoundsTiesToEven) {
  EXPECT_EQ(Half(1.0).bits, 0x3c00);
  EXPECT_EQ(float{Half(2049.0)}, 2048.0f);
  EXPECT_EQ(float{Half(2051.0)}, 2052.0f);
  EXPECT_EQ(float{Half(65519.9)}, 65504.0f);
  EXPECT_EQ(float{Half(65520.0)}, INFINITY);
  EXPECT_EQ(Half(0x1p-25).bits, 0);
  EXPECT_EQ(Half(0x1.8p-24).bits, 2);
}

TEST(Digest, TellsLengthsAndSingleBitsApart) {
  std::set<Digest> seen;
  for (std::size_t length = 0; length < 40; ++length) {
    const std::string zeros(length, '\0');
    ASSERT_TRUE(seen.insert(digest(zeros)).second);
    for (std::size_t bit = 0; bit < 8 * length; ++bit) {
      std::string flipped = zeros;
      flipped[bit / 8] = static_cast<char>(1 << (bit % 8));
      ASSERT_TRUE(seen.insert(digest(flipped)).second);
    }
  }
}

TEST(AtomicFile, ChangesNothingUntilCommitted) {
  const ScratchDirectory scratch;
  const std::string path = scratch.file("data");
  write_file(path, "old");
  AtomicFile(path).write("abandoned");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 1);

  AtomicFile file(path);
  file.write("new");
  file.commit(AtomicFile::Durability::Synced);
  EXPECT_EQ(read_file(path), "new");
}

TEST(AtomicFile, NamesThePathAndTheCause) {
  const ScratchDirectory scratch;
  expect_error<IoError>([&] { AtomicFile(scratch.file("missing/data")).write(""); },
                        {"missing/data", "No such file"});
  expect_error<IoError>([&] { AtomicFile(scratch.path()).write(""); }, {"not a regular file"});
}

TEST(Settings, RefusesANonsensicalThreadCount) {
  setenv("LANEFUSE_THREADS", "many", 1);
  expect_error<InvalidArgument>(settings::threads, {"LANEFUSE_THREADS", "many"});
  setenv("LANEFUSE_THREADS", "3", 1);
  EXPECT_EQ(settings::threads(), 3);
  unsetenv("LANEFUSE_THREADS");
}

}  // namespace
}  // namespace lanefuse::test
