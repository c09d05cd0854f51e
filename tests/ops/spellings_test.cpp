// Ways of writing a call that users expect to work.

#include <array>
#include <cmath>
#include <span>

#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {
namespace {

using Spellings = OnEachDevice;
LANEFUSE_ON_EACH_DEVICE(Spellings);

TEST_P(Spellings, ListsOfArraysComeInAnyContainer) {
  const Array x = asarray({1, 2}, device());
  std::vector<Array> list = {x + 1, x + 2};
  const Array extra = x + 3;
  EXPECT_EQ(explain({extra}), explain(extra));
  EXPECT_EQ(launches_in(device(), [&] { eval(list, extra); }), 1);
  EXPECT_TRUE(list[1].is_evaluated() && extra.is_evaluated());
  eval({x});
  eval(std::tuple{x, extra});
  EXPECT_TRUE(holds(concat(std::array{x, extra}), {4}, {1, 2, 4, 5}));
  EXPECT_TRUE(holds(stack(std::span(list).first(1)), {1, 2}, {2, 3}));
  EXPECT_TRUE(holds(reduce({x}, monoid::add)[0], {}, {3}));
  EXPECT_TRUE(holds(reduce(std::pair{x, extra}, monoid::argmax)[1], {}, {5}));
}

TEST_P(Spellings, TiedArraysAreNotMovedFrom) {
  Array values = asarray({3, 9}, device());
  Array positions = arange(2, device());
  const auto [best, where] = reduce(std::tie(values, positions), monoid::argmax);
  EXPECT_TRUE(holds(where, {}, {1}));
  EXPECT_TRUE(holds(values + positions, {2}, {3, 10}));
}

TEST_P(Spellings, ADeviceNeedsNoTypeBeforeIt) {
  const Device d = device();
  for (const Array& x : {zeros(std::array{2, 3}, d), ones({2}, d), empty({2}, d),
                         full({2}, Half(1), d), linspace(0, 1, 2, d), eye(2, d), eye(2, 3, d),
                         arange(1, 3, float32, d), arange(0, 1, 0.5, d)}) {
    EXPECT_EQ(x.device(), d);
    EXPECT_EQ(x.dtype(), float32);
  }
  EXPECT_TRUE(holds(arange(1, 3, d), {2}, {1, 2}));
}

TEST_P(Spellings, TheStandardsShortForms) {
  const Array x = asarray({1, 2, 3, 4}, {2, 2}, device());
  EXPECT_TRUE(holds(x.mT(), {2, 2}, {1, 3, 2, 4}));
  EXPECT_TRUE(holds(x[asarray({-1}, device())], {1, 2}, {3, 4}));
  EXPECT_TRUE(holds(roll(x, 1), {2, 2}, {4, 1, 2, 3}));
  EXPECT_TRUE(holds(clip(x, 2), {2, 2}, {2, 2, 3, 4}));
  EXPECT_TRUE(holds(clip(x, {}, 2), {2, 2}, {1, 2, 2, 2}));
  EXPECT_TRUE(holds(real(conj(x)) * Half(0.5), {2, 2}, {0.5, 1, 1.5, 2}));
}

TEST_P(Spellings, KernelsHaveTheNamesOfC) {
  const Kernel kernel("names", [](Ptr<float> p) {
    p[2] = fmin(p[0], p[1]);
    p[3] = fmax(p[1], p[0]);
    p[0] = fmod(p[1], 2);
    atomic_sub(&p[1], fabs(p[1]));
  });
  const Buffer<float> buffer(device(), 4);
  buffer.write({NAN, -3, 0, 0});
  kernel.launch(device(), {.global = {1}}, buffer);
  EXPECT_TRUE(holds(borrow(buffer), {4}, {-1, -6, -3, -3}));
}

}  // namespace
}  // namespace lanefuse::test
