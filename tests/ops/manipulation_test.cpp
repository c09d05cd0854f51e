#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {
namespace {

static_assert(!std::is_assignable_v<decltype(std::declval<Array&>()[0]), Array>,
              "x[0] = y would silently change nothing");

class Manipulation : public OnEachDevice {
 protected:
  /// 0, 1, 2 and so on, evaluated.
  Array counting(const Shape& shape) {
    double next = 0;
    return HostArray::tabulate(shape, [&](const Position&) { return next++; })
        .upload(int32, device());
  }
  Array indices(std::initializer_list<std::int64_t> list) { return asarray(list, device()); }
};

TEST_P(Manipulation, SlicesFollowPython) {
  const Array x = counting({6});
  EXPECT_TRUE(holds(x[Slice{1, 5, 2}], {2}, {1, 3}));
  EXPECT_TRUE(holds(x[Slice{.start = -2}], {2}, {4, 5}));
  EXPECT_TRUE(holds(x[Slice{.step = -2}], {3}, {5, 3, 1}));
  EXPECT_TRUE(holds(x[Slice{4, -100, -3}], {2}, {4, 1}));
  EXPECT_TRUE(holds(x[Slice{3, 100, INT64_MAX}], {1}, {3}));
  EXPECT_TRUE(holds(x[Slice{4, 2}], {0}, {}));
  EXPECT_TRUE(holds(x[-1], {}, {5}));
  EXPECT_TRUE(holds(counting({2, 2, 3})[{ellipsis, newaxis, -1}], {2, 2, 1}, {2, 5, 8, 11}));
  EXPECT_TRUE(holds(counting({2, 3})[{1, Slice{.stop = 2}}], {2}, {3, 4}));
}

TEST_P(Manipulation, ViewsOfEvaluatedArraysCostNothing) {
  const Array x = counting({4, 6});
  const Stats before = stats(device());
  const Array view = broadcast_to(
      sliding_window_view(flip(reshape(x, {2, 12}).T()[Slice{.step = 2}]), {3}, {.axes = 0}),
      {1000, 4, 2, 3});
  eval(view);
  EXPECT_EQ(stats(device()).launches, before.launches);
  EXPECT_EQ(stats(device()).bytes_in_use, before.bytes_in_use);
  EXPECT_TRUE(holds(view[{999, 1}], {2, 3}, {20, 18, 16, 8, 6, 4}));
}

TEST_P(Manipulation, AxesMove) {
  const Array x = counting({2, 1, 3});
  EXPECT_TRUE(holds(moveaxis(x, 0, -1), {1, 3, 2}, {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(holds(flatten(permute_dims(x, {2, 1, 0})), {6}, {0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(matrix_transpose(x).shape(), (Shape{2, 3, 1}));
  EXPECT_EQ(squeeze(x).shape(), (Shape{2, 3}));
  EXPECT_EQ(expand_dims(x, -1).shape(), (Shape{2, 1, 3, 1}));
  EXPECT_EQ(broadcast_arrays({x, counting({4, 1})}).back().shape(), (Shape{2, 4, 3}));
  EXPECT_TRUE(holds(unstack(x, -1).at(1), {2, 1}, {1, 4}));
  EXPECT_TRUE(holds(roll(x, -1, 2), {2, 1, 3}, {1, 2, 0, 4, 5, 3}));
}

TEST_P(Manipulation, ListsComeInBracesOrVectors) {
  const Array x = counting({2});
  EXPECT_TRUE(holds(stack({x, x + 0.5}, 1), {2, 2}, {0, 0.5, 1, 1.5}));
  EXPECT_TRUE(holds(concat(std::vector{x, counting({0}), x}), {4}, {0, 1, 0, 1}));
  std::vector<Array> many;
  many.reserve(100);
  for (int k = 0; k < 100; ++k) many.push_back(x + 2 * k);
  EXPECT_TRUE(holds(flatten(stack(many)) == counting({200}), {200}, std::vector<double>(200, 1)));
}

TEST_P(Manipulation, PaddingModes) {
  const Array x = counting({3}) + 1;
  EXPECT_TRUE(holds(pad(x, {{2, 1}}), {6}, {0, 0, 1, 2, 3, 0}));
  EXPECT_TRUE(holds(pad(x, {{2, 1}}, {.mode = PadMode::Edge}), {6}, {1, 1, 1, 2, 3, 3}));
  EXPECT_TRUE(holds(pad(x, {{2, 2}}, {.mode = PadMode::Reflect}), {7}, {3, 2, 1, 2, 3, 2, 1}));
  EXPECT_TRUE(holds(pad(x, {{2, 1}}, {.mode = PadMode::Wrap}), {6}, {2, 3, 1, 2, 3, 1}));
  EXPECT_TRUE(holds(pad(counting({1, 1}), {{1, 0}}, {.value = 9}), {2, 2}, {9, 9, 9, 0}));
}

TEST_P(Manipulation, TakeGivesZeroOutOfRange) {
  const Array x = counting({3}) + 1;
  EXPECT_TRUE(holds(take(x, indices({2, -1, -3, 3, -4, std::int64_t{1} << 32, INT64_MIN})), {7},
                    {3, 3, 1, 0, 0, 0, 0}));
  EXPECT_TRUE(holds(take(x, asarray({UINT32_MAX, 1U}, device())), {2}, {0, 2}));
  EXPECT_TRUE(holds(take(x, asarray({UINT64_MAX}, device())), {1}, {0}));
  EXPECT_TRUE(holds(take(counting({0}), indices({0})), {1}, {0}));
  EXPECT_TRUE(
      holds(take(counting({2, 3}), reshape(indices({2, 0}), {1, 2}), 1), {2, 1, 2}, {2, 0, 5, 3}));
  EXPECT_TRUE(holds(take(counting({2, 3}).T(), indices({1, 4})), {2}, {3, 2}));
  EXPECT_TRUE(
      holds(take_along_axis(counting({2, 3}), reshape(indices({2, 0}), {2, 1})), {2, 1}, {2, 3}));
}

TEST_P(Manipulation, UpdateLeavesTheOriginalAlone) {
  const Array x = counting({2, 3});
  EXPECT_TRUE(holds(update(x, {1, Slice{.step = 2}}, -1), {2, 3}, {0, 1, 2, -1, 4, -1}));
  EXPECT_TRUE(holds(update(x, {ellipsis, Slice{.step = -1}}, x[0]), {2, 3}, {2, 1, 0, 2, 1, 0}));
  EXPECT_TRUE(holds(x, {2, 3}, {0, 1, 2, 3, 4, 5}));

  Array shifted = counting({5});
  shifted = update(shifted, {Slice{.start = 1}}, shifted[Slice{.stop = -1}]);
  EXPECT_TRUE(holds(shifted, {5}, {0, 0, 1, 2, 3}));
}

TEST_P(Manipulation, MistakesAreNamedAtTheCall) {
  const Array x = counting({2, 3});
  expect_error<IndexError>([&] { x[2]; }, {"index 2", "(2, 3)", "manipulation_test.cpp"});
  expect_error<IndexError>([&] { x[{0, -4}]; }, {"index -4", "axis 1"});
  expect_error<IndexError>([&] { x[SIZE_MAX]; }, {"out of range"});
  expect_error<IndexError>([&] { x[{0, 0, 0}]; }, {"3 subscripts", "(2, 3)"});
  expect_error<InvalidArgument>([&] { x[Slice{.step = 0}]; }, {"step", "0"});
  expect_error<ShapeError>([&] { reshape(x, {4, -1}); }, {"reshape", "(2, 3)", "(4, -1)"});
  expect_error<ShapeError>([&] { broadcast_to(x, {3}); }, {"broadcast_to", "(2, 3)", "(3,)"});
  expect_error<IndexError>([&] { permute_dims(x, {0, -2}); }, {"permute_dims", "twice"});
  expect_error<IndexError>([&] { flip(x, 2); }, {"flip", "axis 2", "-2 to 1"});
  expect_error<ShapeError>([&] { squeeze(x, 0); }, {"squeeze", "extent 2"});
  expect_error<ShapeError>([&] { (void)counting({1, 2, 3}).T(); }, {"matrix_transpose"});
  expect_error<ShapeError>([&] { concat({x, x.T()}); }, {"concat", "(3, 2)", "(2, 3)"});
  expect_error<ShapeError>([&] { stack({x, x[0]}); }, {"stack", "(3,)"});
  expect_error<InvalidArgument>([&] { concat(std::vector<Array>{}); }, {"concat", "empty"});
  expect_error<ShapeError>([&] { sliding_window_view(x, {4}); }, {"window of 4", "(2, 3)"});
  expect_error<ShapeError>([&] { pad(x, {{-1, 0}}); }, {"pad", "-1"});
  expect_error<ShapeError>([&] { pad(x, {{2, 0}}, {.mode = PadMode::Reflect}); },
                           {"pad", "too few"});
  expect_error<TypeError>([&] { take(x, x * 0.5); }, {"take", "float32"});
  expect_error<ShapeError>([&] { take_along_axis(x, x[0]); }, {"take_along_axis", "(3,)"});
  expect_error<TypeError>([&] { update(x, {0}, 0.5); }, {"update", "0.5", "int32"});
  expect_error<TypeError>([&] { update(x, {0}, x[0] * 0.5); }, {"update", "float32", "int32"});
  expect_error<ShapeError>([&] { update(x, {0}, x); }, {"update", "(2, 3)", "(3,)"});
}

LANEFUSE_ON_EACH_DEVICE(Manipulation);

}  // namespace
}  // namespace lanefuse::test
