#include <limits>
#include <random>

#include <lanefuse/indexing.hpp>
#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {
namespace {

class Indexing : public OnEachDevice {
 protected:
  Array counting(const Shape& shape) {
    return reshape(arange(0, ones(shape, device()).size(), 1, int32, device()), shape);
  }
  Array list(const Shape& shape, const std::vector<double>& indices, DType type = int32) {
    return HostArray{shape, indices}.upload(type, device());
  }
  Array mask(const Shape& shape, const std::vector<double>& flags) {
    return list(shape, flags, bool_);
  }
};

constexpr Slice whole;

TEST_P(Indexing, SubscriptsAloneAreAView) {
  const Array x = counting({2, 3});
  EXPECT_TRUE(holds(select_at(x, {-1, newaxis, Slice{1}}), {1, 2}, {4, 5}));
  EXPECT_TRUE(holds(update_at(x, {ellipsis, 0}, 9), {2, 3}, {9, 1, 2, 9, 4, 5}));
  EXPECT_TRUE(holds(update_at(x, {0}, list({1, 1, 3}, {7, 8, 9})), {2, 3}, {7, 8, 9, 3, 4, 5}));
}

TEST_P(Indexing, ArraysBroadcastTogether) {
  const Array x = counting({3, 4});
  EXPECT_TRUE(holds(select_at(x, {list({2, 1}, {2, -3}, int8), list({2}, {3, 1}, uint64)}), {2, 2},
                    {11, 9, 3, 1}));
  EXPECT_TRUE(holds(select_at(x, {list({}, {1}), list({}, {-1})}), {}, {7}));
  EXPECT_TRUE(holds(select_at(x, {mask({3}, {1, 0, 1}), list({2}, {0, 3})}), {2}, {0, 11}));
  EXPECT_TRUE(holds(select_at(x, {list({0}, {}), list({2, 1}, {0, 1})}), {2, 0}, {}));
}

TEST_P(Indexing, SeparatedArraysComeFirst) {
  const Array x = counting({2, 3, 2});
  const Array pair = list({2}, {1, 0});
  EXPECT_TRUE(holds(select_at(x, {whole, pair, 1}), {2, 2}, {3, 1, 9, 7}));
  EXPECT_TRUE(holds(select_at(x, {whole, pair, ellipsis, 1}), {2, 2}, {3, 9, 1, 7}));
  EXPECT_TRUE(holds(select_at(x, {1, whole, pair}), {2, 3}, {7, 9, 11, 6, 8, 10}));
  EXPECT_TRUE(holds(select_at(x, {newaxis, pair, newaxis, pair}), {2, 1, 1, 2}, {8, 9, 0, 1}));
  EXPECT_TRUE(holds(select_at(x, {Slice{1}, 0, pair}), {1, 2}, {7, 6}));
}

TEST_P(Indexing, MasksCoverAnyAxes) {
  const Array x = counting({2, 3, 2});
  const Array inner = mask({3, 2}, {0, 1, 0, 0, 1, 0});
  EXPECT_TRUE(holds(select_at(x, {ellipsis, inner}), {2, 2}, {1, 4, 7, 10}));
  EXPECT_TRUE(holds(select_at(x, {list({2}, {1, 0}), inner}), {2}, {7, 4}));
  EXPECT_TRUE(holds(select_at(x[0], {whole, mask({}, {1})}), {3, 1, 2}, {0, 1, 2, 3, 4, 5}));
  EXPECT_TRUE(holds(select_at(x, {mask({}, {0}), 0}), {0, 3, 2}, {}));
  EXPECT_TRUE(holds(select_at(counting({}), {mask({}, {1})}), {1}, {0}));
  EXPECT_TRUE(holds(select_at(x, {mask({2, 0}, {})}), {0, 2}, {}));
  EXPECT_TRUE(holds(update_at(x[0], {mask({0}, {})}, 9), {3, 2}, {0, 1, 2, 3, 4, 5}));
  EXPECT_TRUE(holds(update_at(x[0], {inner}, list({2}, {7, 8})), {3, 2}, {0, 7, 2, 3, 8, 5}));
  EXPECT_TRUE(holds(update_at(counting({}), {mask({}, {1})}, 4), {}, {4}));
}

TEST_P(Indexing, NoIndexOutOfRangeReachesAnotherElement) {
  const Array x = counting({2, 3}) + 1;
  const Array rows = list({5}, {0, 1, 2, -3, 1});
  const Array columns = list({5}, {3, -4, -1, 2, 1});
  EXPECT_TRUE(holds(select_at(x, {rows, columns}), {5}, {0, 0, 0, 0, 5}));
  EXPECT_TRUE(holds(update_at(x, {rows, columns}, 0), {2, 3}, {1, 2, 3, 4, 0, 6}));
  for (const Array& huge : {full({1}, std::numeric_limits<std::uint64_t>::max(), uint64, device()),
                            full({1}, std::numeric_limits<std::uint32_t>::max(), uint32, device()),
                            full({1}, std::int64_t{1} << 32, int64, device())}) {
    EXPECT_TRUE(holds(select_at(x, {rows[0], huge}), {1}, {0})) << huge.dtype();
  }
  EXPECT_TRUE(holds(select_at(counting({2, 0}), {rows[0], rows[0]}), {}, {0}));
}

TEST_P(Indexing, FillingAMaskReadsNothing) {
  const Array x = list({2, 3}, {0, 1, 2, 3, 4, 5});
  Array filled;
  EXPECT_EQ(launches_in(device(), [&] { filled = update_at(x, {x > 3}, -1); }), 0);
  EXPECT_EQ(launches_in(device(), [&] { eval(filled); }), 1);
  EXPECT_TRUE(holds(filled, {2, 3}, {0, 1, 2, 3, -1, -1}));
  const auto fill_rows = compile([](const Array& a, const Array& row) {
    return update_at(a, {a[{whole, 0}] > 0, Slice{1}}, row);
  });
  EXPECT_TRUE(holds(fill_rows(x, list({2}, {8, 9})), {2, 3}, {0, 1, 2, 3, 8, 9}));
}

TEST_P(Indexing, IntegerArraysCompile) {
  const auto swap = compile([](const Array& a, const Array& i, const Array& j) {
    return update_at(a, {i, j}, select_at(a, {j, i}));
  });
  const Array x = counting({2, 2});
  EXPECT_TRUE(holds(swap(x, list({1}, {0}), list({1}, {1})), {2, 2}, {0, 2, 2, 3}));
  EXPECT_TRUE(holds(swap(x, list({1}, {1}), list({1}, {0})), {2, 2}, {0, 1, 1, 3}));
}

TEST_P(Indexing, ScatteredElementsMatchALoop) {
  std::mt19937 engine(7);
  for (int trial = 0; trial < effort(3, 20); ++trial) {
    const auto extent = [&] { return 1 + static_cast<int>(engine() % 9); };
    const Shape shape{extent(), extent(), extent()};
    const int count = 10 * extent();
    const HostArray x = HostArray::whole_numbers(shape, 1, 99, engine());
    const HostArray first = HostArray::whole_numbers({count}, -10, 10, engine());
    const HostArray last = HostArray::whole_numbers({count}, -10, 10, engine());
    const HostArray values = HostArray::whole_numbers({count, shape[1]}, 100, 999, engine());
    HostArray updated = x;
    const HostArray selected = HostArray::tabulate(values.shape, [&](const Position& at) {
      Position from = {std::llround(first.elements[at[0]]), shape[1] - 1 - at[1],
                       std::llround(last.elements[at[0]])};
      for (const int axis : {0, 2}) {
        if (from[axis] < 0) from[axis] += shape[axis];
        if (from[axis] < 0 || from[axis] >= shape[axis]) return 0.0;
      }
      updated.elements[(from[0] * shape[1] + from[1]) * shape[2] + from[2]] = values.at(at);
      return x.at(from);
    });
    const Array source = x.upload(float32, device());
    const std::vector<Index> at = {first.upload(int64, device()), Slice{.step = -1},
                                   last.upload(int16, device())};
    EXPECT_TRUE(matches(select_at(source, at), selected));
    EXPECT_TRUE(matches(update_at(source, at, values.upload(float32, device())), updated));
  }
}

TEST_P(Indexing, RefusesBadArguments) {
  const Array x = counting({2, 3});
  const Array two = counting({2});
  expect_error<IndexError>([&] { select_at(x, {two, two, two}); },
                           {"select_at", "too many", "indexing_test.cpp"});
  expect_error<IndexError>([&] { select_at(x, {two, counting({3})}); }, {"do not broadcast"});
  expect_error<IndexError>([&] { select_at(x, {two, 3}); }, {"index 3", "axis 1"});
  expect_error<IndexError>([&] { select_at(x, {whole, two > 0}); }, {"mask of shape (2,)", "(3,)"});
  expect_error<IndexError>([&] { select_at(x, {two * 0.5}); }, {"float32"});
  expect_error<ShapeError>([&] { update_at(x, {x > 2}, two); }, {"update_at", "(2,)", "(3,)"});
  expect_error<TypeError>([&] { update_at(x, {two}, x * 0.5); }, {"update_at", "may not fit"});
  expect_error<InvalidArgument>([&] { select_at(x, {Array()}); }, {"holds nothing"});
  expect_error<InvalidArgument>(
      [&] { compile([](const Array& a) { return select_at(a, {a > 0}); })(x); },
      {"select_at", "depends on the data"});
}

LANEFUSE_ON_EACH_DEVICE(Indexing);

}  // namespace
}  // namespace lanefuse::test
