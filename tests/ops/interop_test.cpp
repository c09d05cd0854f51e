#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {
namespace {

using Interop = OnEachDevice;

/// Never ends for 0, which is what positions out of range are filled with.
Int collatz_steps(Int n) {
  Int steps = 0;
  while_([&] { return n != 1; },
         [&] {
           n = select((n & 1) == 0, n / 2, 3 * n + 1);
           steps += 1;
         });
  return steps;
}

TEST_P(Interop, MapFusesAndRunsOnlyOnRealElements) {
  const Array starts = asarray({1, 6, 27}, device());
  const Array total = sum(pad(map(collatz_steps, starts), {{2, 2}}) * 2);
  EXPECT_EQ(launches_in(device(), [&] { eval(total); }), 1);
  EXPECT_EQ(total.item<int>(), 2 * (0 + 8 + 111));
}

TEST_P(Interop, MapBroadcastsAndTakesNumbersAndTuples) {
  const Array x = asarray({7, -7}, {2, 1}, device());
  const Array y = asarray<std::uint8_t>({2, 3}, device());
  const auto [quotient, rest] = map([](Int a, Int b) { return std::tuple{a / b, a % b}; }, x, y);
  EXPECT_TRUE(holds(quotient, {2, 2}, {3, 2, -3, -2}));
  EXPECT_TRUE(holds(rest, {2, 2}, {1, 1, -1, -1}));
  EXPECT_TRUE(holds(map([](auto a, auto k) { return a * k; }, y, 0.5), {2}, {1, 1.5}));
  expect_error<TypeError>([&] { map(collatz_steps, x * 0.5); }, {"map", "int32", "float32"});
  expect_error<InvalidArgument>([&] { map(collatz_steps, x, y); }, {"1 parameters", "2 operands"});
}

TEST_P(Interop, ConversionsBehaveAsCopies) {
  const Buffer<int> buffer(device(), {1, 2, 3, 4});
  const Array x = asarray(buffer, {2, 2});
  buffer.write(std::vector{0, 0, 0, 0});
  const Buffer<int> out = to_buffer<int>(x);
  const Buffer<float> transposed = to_buffer<float>(x.T());
  out.write(std::vector{9, 9, 9, 9});
  EXPECT_TRUE(holds(x, {2, 2}, {1, 2, 3, 4}));
  EXPECT_EQ(transposed.to_vector(), (std::vector<float>{1, 3, 2, 4}));
  expect_error<ShapeError>([&] { asarray(buffer, {3}); }, {"(3,)", "4"});
}

TEST_P(Interop, BorrowedMemoryIsSharedAndNeverOverwritten) {
  const Buffer<int> buffer(device(), 9);
  const Buffer<int> unaligned = buffer.slice(1, 8);
  Array x = borrow(unaligned, {8});
  unaligned.write(std::vector(8, 5));
  x = update(std::move(x), {0}, 7);
  EXPECT_EQ(sum(x).item<int>(), 42);
  EXPECT_EQ(sum(borrow(unaligned, {2, 4})).item<int>(), 40);
}

LANEFUSE_ON_EACH_DEVICE(Interop);

}  // namespace
}  // namespace lanefuse::test
