// One use of each template on devices with small groups, which the generic tests cannot run on
// because they compute in float64.

#include <algorithm>
#include <numeric>

#include <gmock/gmock.h>
#include <lanefuse/lanefuse.hpp>

#include "devices/opencl/fresh_device.hpp"
#include "harness/errors.hpp"
#include "icd/control.hpp"

namespace lanefuse::test {
namespace {

struct Setting {
  const char* name;
  const char* device;
  std::size_t group_limit_with_barriers = SIZE_MAX;
};

class Templates : public OnTestDriver, public testing::WithParamInterface<Setting> {
 protected:
  static constexpr int rows = 53;
  static constexpr int columns = 301;

  void SetUp() override {
    OnTestDriver::SetUp();
    if (!IsSkipped()) x = reshape(asarray(host, open(GetParam().device)), {rows, columns});
  }

  static std::vector<float> elements() {
    std::vector<float> numbers(std::size_t{rows} * columns);
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<float>(i * i % 11);
    return numbers;
  }

  /// Adds `term` of each element to the total that `place` names.
  template <class Place, class Term>
  std::vector<float> totals(int count, Place place, Term term) const {
    std::vector<float> sums(count);
    for (int i = 0; i < rows * columns; ++i) sums[place(i)] += term(i);
    return sums;
  }

  const icd::ScopedQuirks quirks{
      {.group_limit_with_barriers = GetParam().group_limit_with_barriers}};
  const std::vector<float> host = elements();
  Array x;
};

TEST_P(Templates, CellsAndReductions) {
  const auto element = [&](int i) { return host[i]; };
  const auto transposed = [](int i) { return i % columns * rows + i / columns; };
  EXPECT_EQ((x.T() + 0).to_vector<float>(), totals(rows * columns, transposed, element));
  EXPECT_EQ(sum(x).item<float>(), std::accumulate(host.begin(), host.end(), 0.0F));
  EXPECT_EQ(sum(x, {.axes = 1}).to_vector<float>(),
            totals(rows, [](int i) { return i / columns; }, element));
  EXPECT_EQ(sum(x, {.axes = 0}).to_vector<float>(),
            totals(columns, [](int i) { return i % columns; }, element));
}

TEST_P(Templates, RowsAndProducts) {
  const auto row_of = [](int i) { return i / columns; };
  const std::vector<float> dots =
      totals(rows, row_of, [&](int i) { return host[i] * host[i % columns]; });
  const auto weighted = [&](int i) { return host[i] * dots[i / columns]; };
  EXPECT_EQ(matmul(x.T(), matmul(x, x[0])).to_vector<float>(),
            totals(columns, [](int i) { return i % columns; }, weighted));
  const std::vector<float> gram = matmul(x, x.T()).to_vector<float>();
  EXPECT_EQ(std::vector(gram.begin(), gram.begin() + rows), dots);
}

TEST_P(Templates, ScansSortsAndHistograms) {
  const Array flat = reshape(x, {rows * columns});
  std::vector<float> expected(host.size());
  std::partial_sum(host.begin(), host.end(), expected.begin());
  EXPECT_EQ(cumulative_sum(flat).to_vector<float>(), expected);
  expected = host;
  std::ranges::sort(expected);
  EXPECT_EQ(sort(flat).to_vector<float>(), expected);
  const auto key = [&](int i) { return static_cast<int>(host[i]); };
  const Array bins = zeros({11}, float32, x.device());
  EXPECT_EQ(reduce_by_index(bins, flat.astype(int32), flat, monoid::add).to_vector<float>(),
            totals(11, key, [&](int i) { return host[i]; }));
}

TEST_P(Templates, SparseProducts) {
  const auto term = [&](int i) { return host[i] * host[i % columns]; };
  EXPECT_EQ(matmul(to_csr(x), x[0]).to_vector<float>(),
            totals(rows, [](int i) { return i / columns; }, term));
}

INSTANTIATE_TEST_SUITE_P(With, Templates,
                         testing::Values(Setting{"groups_of_256", "old"},
                                         Setting{"groups_of_12", "small"},
                                         Setting{"groups_of_1", "old", 1}),
                         [](const auto& instance) { return instance.param.name; });

TEST_F(OnTestDriver, ArraysOfALackingTypeAreRefusedByName) {
  const Device device = open("small");
  expect_error<TypeError>([&] { (void)zeros({3}, float64, device); }, {"float64", device.name()});
  expect_error<TypeError>([&] { (void)ones({3}, float32, device).astype(float64); }, {"float64"});
}

}  // namespace
}  // namespace lanefuse::test
