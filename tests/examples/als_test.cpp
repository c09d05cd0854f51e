// Runs the ALS program on a third of the entries of a matrix of rank 2.

#include <cmath>

#include <gmock/gmock.h>
#include <lanefuse/lanefuse.hpp>

#include "harness/host_array.hpp"
#include "programs.hpp"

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
  const std::string output =
      run_example(scratch, "als ratings.mtx --rank 3 --penalty 0.005 --output fit_");
  EXPECT_THAT(output, testing::ContainsRegex("iteration  10 .* held-out RMSE 0\\.0"));
  const Array model = matmul(load(scratch.file("fit_u.npy")), load(scratch.file("fit_v.npy")).T());
  EXPECT_TRUE(matches(model + 3, whole, 0.1));
}

}  // namespace
}  // namespace lanefuse::test
