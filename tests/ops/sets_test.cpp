// Searching, membership and distinct elements, against the C++ library's.

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include <lanefuse/lanefuse.hpp>
#include <lanefuse/sets.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

class Sets : public OnEachDevice {
 protected:
  Array line(const std::vector<double>& elements, DType type = float32) {
    return HostArray{{elements.size()}, elements}.upload(type, device());
  }
};

TEST_P(Sets, SearchesAsTheStandardLibraryDoes) {
  const HostArray keys = HostArray::whole_numbers({5, 21}, -2, 42, 2);
  const Array sought = keys.upload(int16, device());
  for (const int length : {0, 1, 2, 7, 300}) {
    const HostArray given = HostArray::whole_numbers({length}, 0, 40);
    std::vector<double> sorted = given.elements;
    std::ranges::sort(sorted);
    const auto expected = [&](const auto& bound) {
      return HostArray::tabulate(keys.shape, [&](const Position& at) {
        return static_cast<double>(bound(sorted, keys.at(at)) - sorted.begin());
      });
    };
    const Array x = given.upload(uint8, device());
    EXPECT_TRUE(matches(searchsorted(sort(x), sought), expected(std::ranges::lower_bound)));
    EXPECT_TRUE(matches(searchsorted(x, sought, {.side = Side::Right, .sorter = argsort(x)}),
                        expected(std::ranges::upper_bound)));
    EXPECT_TRUE(matches(isin(sought, x), HostArray::tabulate(keys.shape, [&](const Position& at) {
                          return std::ranges::binary_search(sorted, keys.at(at));
                        })));
  }
}

TEST_P(Sets, TakesHostNumbers) {
  const Array x = line({1, 3, 3, 8}, int32);
  EXPECT_EQ(searchsorted(x, 3).dtype(), int64);
  EXPECT_TRUE(holds(searchsorted(x, 3), {}, {1}));
  EXPECT_TRUE(holds(searchsorted(x, 3.5), {}, {3}));
  EXPECT_TRUE(holds(isin(x, 3, {.invert = true}), {4}, {1, 0, 0, 1}));
  EXPECT_TRUE(holds(isin(8, x), {}, {1}));
  EXPECT_TRUE(holds(isin(x, line({}), {.invert = true}), {4}, {1, 1, 1, 1}));
  const auto place = compile([](const Array& a, const Array& key) { return searchsorted(a, key); });
  EXPECT_TRUE(holds(place(x, 2), {}, {1}));
  EXPECT_TRUE(holds(place(x, 9), {}, {4}));
}

TEST_P(Sets, NanSortsLastAndEqualsNothing) {
  LANEFUSE_NEEDS_IEEE_FLOATS();
  const Array x = line({-1, -0.0, 0, nan, nan});
  const Array keys = line({0, nan, 5});
  EXPECT_TRUE(holds(searchsorted(x, keys), {3}, {1, 3, 3}));
  EXPECT_TRUE(holds(searchsorted(x, keys, {.side = Side::Right}), {3}, {3, 5, 3}));
  EXPECT_TRUE(holds(isin(keys, x), {3}, {1, 0, 0}));
  const auto [values, counts] = unique_counts(flip(x));
  EXPECT_TRUE(holds(values, {4}, {-1, 0, nan, nan}));
  EXPECT_TRUE(holds(counts, {4}, {1, 2, 1, 1}));
}

TEST_P(Sets, FindsDistinctElementsAsAMapDoes) {
  const std::vector<std::pair<Shape, DType>> cases = {
      {{}, float16}, {{2, 0}, int32}, {{9}, bool_}, {{7, is_interpreted() ? 40 : 4000}, int16}};
  for (const auto& [shape, type] : cases) {
    const HostArray host = HostArray::whole_numbers(shape, 0, type == bool_ ? 1 : 500);
    std::map<double, std::vector<double>> places;
    for (std::size_t at = 0; at < host.elements.size(); ++at) {
      places[host.elements[at]].push_back(static_cast<double>(at));
    }
    std::vector<double> values;
    std::vector<double> indices;
    std::vector<double> counts;
    std::vector<double> inverse(host.elements.size());
    for (const auto& [value, list] : places) {
      for (const double at : list) inverse[std::lround(at)] = static_cast<double>(values.size());
      values.push_back(value);
      indices.push_back(list.front());
      counts.push_back(static_cast<double>(list.size()));
    }
    const Array x = host.upload(type, device());
    const UniqueAll all = unique_all(x);
    EXPECT_EQ(all.values.dtype(), type);
    EXPECT_EQ(all.counts.dtype(), int64);
    EXPECT_TRUE(holds(all.values, {values.size()}, values));
    EXPECT_TRUE(holds(all.indices, {values.size()}, indices));
    EXPECT_TRUE(holds(all.inverse_indices, shape, inverse));
    EXPECT_TRUE(holds(all.counts, {values.size()}, counts));
    EXPECT_TRUE(holds(unique_values(x), {values.size()}, values));
    EXPECT_TRUE(holds(unique_inverse(x).inverse_indices, shape, inverse));
  }
}

TEST_P(Sets, RefusesBadArguments) {
  const Array x = line({1, 2});
  expect_error<ShapeError>([&] { searchsorted(x[0], x); }, {"searchsorted", "sets_test.cpp"});
  expect_error<TypeError>([&] { searchsorted(x, x, {.sorter = x}); }, {"not integers"});
  expect_error<ShapeError>([&] { searchsorted(x, x, {.sorter = line({0}, int8)}); }, {"sorter"});
  expect_error<TypeError>([&] { isin(1, 2); }, {"isin", "host number"});
  expect_error<InvalidArgument>(
      [&] { compile([](const Array& a) { return unique_values(a); })(x); },
      {"unique_values", "depends on the data"});
}

LANEFUSE_ON_EACH_DEVICE(Sets);

}  // namespace
}  // namespace lanefuse::test
