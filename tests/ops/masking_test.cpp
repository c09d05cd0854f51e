#include <limits>

#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"
#include "ops/other_traits.hpp"

namespace lanefuse::test {
namespace {

void expect_long_selections(const Device& device, std::int64_t length) {
  const HostArray host = HostArray::whole_numbers({length}, 0, 99);
  const Array x = host.upload(float32, device);
  for (const int least : {0, 1, 50, 99, 100}) {
    std::vector<double> values;
    std::vector<double> positions;
    for (std::int64_t at = 0; at < length; ++at) {
      if (host.elements[at] < least) continue;
      values.push_back(host.elements[at]);
      positions.push_back(static_cast<double>(at));
    }
    EXPECT_TRUE(holds(x[x >= least], {values.size()}, values)) << least;
    EXPECT_TRUE(holds(nonzero(x >= least).front(), {values.size()}, positions)) << least;
  }
}

class Masking : public OnEachDevice {
 protected:
  Array counting(const Shape& shape) {
    return reshape(arange(0, ones(shape, device()).size(), 1, int32, device()), shape);
  }
  Array mask(const Shape& shape, const std::vector<double>& flags) {
    return HostArray{shape, flags}.upload(bool_, device());
  }
};

TEST_P(Masking, SelectsFromLongLines) {
  expect_long_selections(device(), is_interpreted() ? 3001 : 300001);
}

TEST_P(Masking, AMaskReplacesTheLeadingAxes) {
  const Array x = counting({2, 3, 2});
  EXPECT_TRUE(holds(x[mask({2}, {0, 1})], {1, 3, 2}, {6, 7, 8, 9, 10, 11}));
  EXPECT_TRUE(holds(x[mask({2, 3}, {1, 0, 0, 0, 1, 1})], {3, 2}, {0, 1, 8, 9, 10, 11}));
  EXPECT_TRUE(holds(x.mT()[x.mT() % 3 == 1], {4}, {4, 1, 10, 7}));
  EXPECT_TRUE(holds(x[mask({2}, {0, 0})], {0, 3, 2}, {}));
  EXPECT_TRUE(holds(counting({2})[mask({}, {1})], {1, 2}, {0, 1}));
  EXPECT_TRUE(holds(counting({2})[mask({}, {0})], {0, 2}, {}));
  EXPECT_TRUE(holds(counting({0, 2})[mask({0}, {})], {0, 2}, {}));
}

TEST_P(Masking, CompressesAlongAnAxis) {
  const Array x = counting({2, 3});
  EXPECT_TRUE(holds(compress(mask({3}, {1, 0, 1}), x, -1), {2, 2}, {0, 2, 3, 5}));
  EXPECT_TRUE(holds(compress(counting({2}), x, 0), {1, 3}, {3, 4, 5}));
  EXPECT_TRUE(holds(compress(counting({6}) % 2, x), {3}, {1, 3, 5}));
}

TEST_P(Masking, NonzeroGivesCoordinates) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const HostArray host{{2, 1, 3}, {0, 0.5, -0.0, nan, 0, -2}};
  const std::vector<Array> found = nonzero(host.upload(float32, device()));
  ASSERT_EQ(found.size(), 3);
  EXPECT_EQ(found[2].dtype(), int64);
  EXPECT_TRUE(holds(found[0], {3}, {0, 1, 1}));
  EXPECT_TRUE(holds(found[1], {3}, {0, 0, 0}));
  EXPECT_TRUE(holds(found[2], {3}, {1, 0, 2}));
  EXPECT_TRUE(holds(nonzero(counting({2, 0}))[1], {0}, {}));
}

TEST_P(Masking, RefusesBadArguments) {
  const Array x = counting({2, 3});
  expect_error<IndexError>([&] { x[mask({3}, {1, 1, 1})]; },
                           {"x[mask]", "(3,)", "masking_test.cpp"});
  expect_error<IndexError>([&] { x[0][x > 0]; }, {"leading axes"});
  expect_error<ShapeError>([&] { compress(counting({2}), x, 1); }, {"compress", "axis 1"});
  expect_error<ShapeError>([&] { compress(x, x); }, {"compress", "6 elements"});
  expect_error<ShapeError>([&] { nonzero(sum(x)); }, {"nonzero", "no axes"});
  expect_error<InvalidArgument>([&] { x[Array()]; }, {"holds nothing"});
  expect_error<InvalidArgument>([&] { compile([](const Array& a) { return a[a > 0]; })(x); },
                                {"x[mask]", "depends on the data", "compile"});
}

LANEFUSE_ON_EACH_DEVICE(Masking);

using MaskingSchedules = WithOtherTraits;

TEST_P(MaskingSchedules, MatchALoop) { expect_long_selections(device(), 3001); }

LANEFUSE_WITH_OTHER_TRAITS(MaskingSchedules);

}  // namespace
}  // namespace lanefuse::test
