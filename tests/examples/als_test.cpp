// Runs the ALS program on a third of the entries of a matrix of rank 2.

#include <cmath>
#include <cstdlib>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lanefuse/lanefuse.hpp>

#include "harness/host_array.hpp"
#include "harness/scratch.hpp"

namespace lanefuse::test {
namespace {

TEST(AlsExample, PredictsTheEntriesThatItNeverSaw) {
  const HostArray whole = HostArray::tabulate({90, 80}, [](const Position& p) {
    return 3 + std::cos(static_cast<double>(p[0] - 2 * p[1]));
  });
  const Array truth = whole.upload(float32, default_device());
  const ScratchDirectory scratch;
  save(scratch.file("ratings.mtx"),
       to_csr(truth * random::bernoulli(random::key(1), truth.shape(), 0.33)));
  const std::string command = fmt::format(
      "cd '{}' && '{}'/als ratings.mtx --rank 3 --penalty 0.005 --output fit_ > output 2>&1",
      scratch.path(), LANEFUSE_PROGRAMS_DIR);
  ASSERT_EQ(std::system(command.c_str()), 0) << read_file(scratch.file("output"));
  const std::string output = read_file(scratch.file("output"));
  EXPECT_THAT(output, testing::ContainsRegex("iteration  10 .* held-out RMSE 0\\.0"));
  const Array model = matmul(load(scratch.file("fit_u.npy")), load(scratch.file("fit_v.npy")).T());
  EXPECT_TRUE(matches(model + 3, whole, 0.1));
}

}  // namespace
}  // namespace lanefuse::test
