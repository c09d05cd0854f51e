// The standard's functions that are composed from views, joins and products.

#include <cmath>
#include <limits>

#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {
namespace {

class Composed : public OnEachDevice {
 protected:
  Array upload(const HostArray& host, DType type = int32) { return host.upload(type, device()); }

  const HostArray block = HostArray::whole_numbers({2, 3, 4}, 1, 99);
};

TEST_P(Composed, DiagonalsAreCountedUpwards) {
  constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max();
  for (const std::int64_t k : std::vector<std::int64_t>{-far, -2, 0, 1, 4, far}) {
    const auto kept = [&](const auto& keeps) {
      return HostArray::tabulate(block.shape, [&](const Position& at) {
        return keeps(at[2] - at[1], k) ? block.at(at) : 0;
      });
    };
    EXPECT_TRUE(matches(tril(upload(block), k), kept(std::less_equal())));
    EXPECT_TRUE(matches(triu(upload(block), k), kept(std::greater_equal())));
    EXPECT_TRUE(matches(
        eye(3, 4, k, device()),
        HostArray::tabulate({3, 4}, [&](const Position& at) { return at[1] - at[0] == k; })));
  }
  EXPECT_EQ(tril(upload(block) > 5).dtype(), bool_);
  EXPECT_TRUE(holds(triu(zeros({0, 2}, device())), {0, 2}, {}));
}

TEST_P(Composed, LinspaceMayStopShortOrSpanEveryFloat) {
  EXPECT_TRUE(holds(linspace(1, 2, 4, {.endpoint = false}, device()), {4}, {1, 1.25, 1.5, 1.75}));
  EXPECT_TRUE(holds(linspace(1, 2, 1, {.endpoint = false}, device()), {1}, {1}));
  const DType type = widest_float(device());
  const double half = type == float64 ? 0x1.8p1022 : 0x1.8p126;
  EXPECT_TRUE(holds(linspace(-2 * half, 2 * half, 5, type, device()), {5},
                    {-2 * half, -half, 0, half, 2 * half}));
  EXPECT_TRUE(holds(linspace(2 * half, -2 * half, 2, type, device()), {2}, {2 * half, -2 * half}));
  EXPECT_TRUE(
      holds(arange(-2 * half, 2 * half, half, type, device()), {4}, {-2 * half, -half, 0, half}));
}

TEST_P(Composed, MeshgridSpreadsEachLine) {
  const Array x = upload({{3}, {1, 2, 3}});
  const Array y = upload({{2}, {8, 9}});
  EXPECT_TRUE(holds(meshgrid({x, y})[0], {2, 3}, {1, 2, 3, 1, 2, 3}));
  EXPECT_TRUE(holds(meshgrid({x, y})[1], {2, 3}, {8, 8, 8, 9, 9, 9}));
  EXPECT_TRUE(holds(meshgrid({x, y}, GridIndexing::IJ)[1], {3, 2}, {8, 9, 8, 9, 8, 9}));
  EXPECT_EQ(meshgrid({x, y, x})[2].shape(), (Shape{2, 3, 3}));
  EXPECT_TRUE(holds(meshgrid({y})[0], {2}, {8, 9}));
}

TEST_P(Composed, AxesComeInLists) {
  const Array x = upload(block);
  EXPECT_EQ(expand_dims(x, {-1, 0, 2}).shape(), (Shape{1, 2, 1, 3, 4, 1}));
  EXPECT_EQ(expand_dims(x, Integer(1)).shape(), (Shape{2, 1, 3, 4}));
  EXPECT_TRUE(
      matches(moveaxis(x, {0, -1}, {2, 1}), HostArray::tabulate({3, 4, 2}, [&](const Position& at) {
                return block.at({at[2], at[0], at[1]});
              })));
  const auto rolled = [&](int down, int right) {
    return HostArray::tabulate(block.shape, [&](const Position& at) {
      return block.at({at[0], (at[1] + 6 - down) % 3, (at[2] + 8 - right) % 4});
    });
  };
  EXPECT_TRUE(matches(roll(x, {1, -2, 5}, {2, 1, -1}), rolled(-2, 6)));
  EXPECT_TRUE(matches(roll(x, 1, {1, 2}), rolled(1, 1)));
}

TEST_P(Composed, RepeatsAndTilesInOneKernel) {
  const Array x = upload(block);
  const Array both = tile(repeat(x, 2, 1), {2, 1, 1, 3});
  EXPECT_EQ(launches_in(device(), [&] { eval(both); }), 1);
  EXPECT_TRUE(matches(both, HostArray::tabulate({2, 2, 6, 12}, [&](const Position& at) {
                        return block.at({at[1], at[2] / 2, at[3] % 4});
                      })));
  const Array square = upload({{2, 2}, {1, 2, 3, 4}});
  EXPECT_TRUE(holds(repeat(square, 2), {8}, {1, 1, 2, 2, 3, 3, 4, 4}));
  EXPECT_TRUE(holds(repeat(square, 0, 0), {0, 2}, {}));
  EXPECT_TRUE(holds(tile(square, {2}), {2, 4}, {1, 2, 1, 2, 3, 4, 3, 4}));
}

TEST_P(Composed, RepeatsByCounts) {
  const HostArray counts = HostArray::whole_numbers({300}, 0, 3);
  std::vector<double> expected;
  for (int at = 0; at < 300; ++at) {
    expected.insert(expected.end(), std::lround(counts.elements[at]), at);
  }
  EXPECT_TRUE(
      holds(repeat(arange(300, device()), upload(counts, uint8)), {expected.size()}, expected));
  const Array x = upload({{2, 3}, {1, 2, 3, 4, 5, 6}});
  EXPECT_TRUE(holds(repeat(x, upload({{3}, {0, 2, 0}}), 1), {2, 2}, {2, 2, 5, 5}));
  EXPECT_TRUE(holds(repeat(x[0], upload({{1}, {2}})), {6}, {1, 1, 2, 2, 3, 3}));
  EXPECT_TRUE(holds(repeat(x, upload({{2}, {0, 0}}), 0), {0, 3}, {}));
  EXPECT_TRUE(holds(repeat(x[Slice{0, 0}], upload({{}, {2}}), 0), {0, 3}, {}));
}

TEST_P(Composed, DiffTakesDifferences) {
  const Array x = upload({{5}, {1, 4, 9, 16, 20}});
  EXPECT_TRUE(holds(diff(x), {4}, {3, 5, 7, 4}));
  EXPECT_TRUE(holds(diff(x, {.n = 3}), {2}, {0, -5}));
  EXPECT_TRUE(holds(diff(x, {.n = 6}), {0}, {}));
  EXPECT_TRUE(
      holds(diff(x, {.prepend = x[1], .append = x[Slice{0, 2}]}), {7}, {-3, 3, 5, 7, 4, -19, 3}));
  EXPECT_TRUE(holds(diff(x > 5), {4}, {0, 1, 0, 0}));
  EXPECT_TRUE(matches(diff(upload(block), {.axis = 1}),
                      HostArray::tabulate({2, 2, 4}, [&](const Position& at) {
                        return block.at({at[0], at[1] + 1, at[2]}) - block.at(at);
                      })));
}

TEST_P(Composed, TensordotSumsOverPairsOfAxes) {
  const HostArray other = HostArray::whole_numbers({4, 5, 2}, -9, 9, 3);
  const HostArray terms = HostArray::tabulate({3, 5, 2, 4}, [&](const Position& at) {
    return block.at({at[2], at[0], at[3]}) * other.at({at[3], at[1], at[2]});
  });
  const Array a = upload(block);
  const Array b = upload(other);
  EXPECT_TRUE(matches(tensordot(a, b, {0, -1}, {2, 0}), terms.sum({2, 3})));
  EXPECT_TRUE(matches(tensordot(moveaxis(a, 1, 0), moveaxis(b, 2, 0)), terms.sum({2, 3})));
  EXPECT_EQ(tensordot(a, b, 0).shape(), (Shape{2, 3, 4, 4, 5, 2}));
  EXPECT_TRUE(holds(tensordot(ones({2, 0}, device()), ones({0}, device()), 1), {2}, {0, 0}));
}

TEST_P(Composed, ImaginaryPartsAreZero) {
  EXPECT_TRUE(holds(imag(upload({{2}, {-3, 4}}, float32)), {2}, {0, 0}));
}

TEST_P(Composed, RefusesBadArguments) {
  const Array x = upload(block);
  const Array row = x[{0, 0}];
  expect_error<ShapeError>([&] { tril(row); }, {"tril", "(4,)", "composed_test.cpp"});
  expect_error<ShapeError>([&] { meshgrid({row, x}); }, {"meshgrid", "array 1"});
  expect_error<IndexError>([&] { expand_dims(x, {0, -5}); }, {"expand_dims", "twice"});
  expect_error<InvalidArgument>([&] { moveaxis(x, {0, 1}, 2); }, {"moveaxis", "2 axes"});
  expect_error<InvalidArgument>([&] { roll(x, {1, 2}, {0, 1, 2}); }, {"roll", "(1, 2)"});
  expect_error<InvalidArgument>([&] { repeat(x, -1); }, {"repeat", "negative"});
  expect_error<InvalidArgument>([&] { repeat(row, -row); }, {"repeat", "negative"});
  expect_error<ShapeError>([&] { repeat(x, row, 0); }, {"repeat", "2 positions"});
  expect_error<ShapeError>([&] { repeat(row, full({4}, std::int64_t{1} << 62, device())); },
                           {"repeat", "limit"});
  expect_error<ShapeError>([&] { tile(x, {std::int64_t{1} << 62}); }, {"tile", "too large"});
  expect_error<InvalidArgument>([&] { diff(x, {.n = -1}); }, {"diff", "-1"});
  expect_error<ShapeError>([&] { diff(x, {.prepend = row}); }, {"diff", "(4,)"});
  expect_error<ShapeError>([&] { tensordot(x, x); }, {"tensordot", "(3, 4)", "(2, 3)"});
  expect_error<ShapeError>([&] { tensordot(x, row); }, {"tensordot", "2 axes"});
}

LANEFUSE_ON_EACH_DEVICE(Composed);

TEST(Rules, NeedNoArrays) {
  EXPECT_EQ(broadcast_shapes({{3, 1}, {}, {2, 1, 0}}), (Shape{2, 3, 0}));
  EXPECT_EQ(broadcast_shapes({}), Shape{});
  expect_error<ShapeError>([] { broadcast_shapes({{1, 2}, {1, 3}}); }, {"broadcast_shapes"});
  EXPECT_TRUE(can_cast(uint8, int16));
  EXPECT_FALSE(can_cast(uint8, int8));
  EXPECT_FALSE(can_cast(int8, uint64));
  EXPECT_FALSE(can_cast(float64, float32));
  EXPECT_EQ(result_type(int8, 300), int8);
  EXPECT_EQ(result_type(int8, 0.5), float32);
}

}  // namespace
}  // namespace lanefuse::test
