#include "passes/grouping.hpp"

#include <numeric>

#include <lanefuse/kernel.hpp>

#include "harness/devices.hpp"
#include "ir/text.hpp"

namespace lanefuse::test {
namespace {

template <class Body>
bool prefers_rows(Body body) {
  const Kernel kernel("k", [&](Int n, Ptr<int> p) { body(global_id(0), global_id(1), n, p); });
  return passes::prefers_rows(ir::parse(kernel.ir_text()).front());
}

TEST(Grouping, OnlyAKernelThatStreamsUnawaresPrefersRows) {
  EXPECT_TRUE(prefers_rows([](Int x, Int y, Int n, Ptr<int> p) {
    for_(0, 3, [&](Int k) { p[y * n + x] += p[(y + k) * n + x + 1]; });
  }));
  EXPECT_FALSE(prefers_rows([](Int x, Int y, Int n, Ptr<int> p) { p[x * n + y] = p[y * n + x]; }));
  EXPECT_FALSE(prefers_rows([](Int x, Int y, Int n, Ptr<int> p) { p[y * n + x] = local_id(); }));
  EXPECT_FALSE(prefers_rows([](Int x, Int y, Int n, Ptr<int> p) {
    for_(0, n, [&](Int k) { p[y * n + x] += p[k * n + x]; });
  }));
}

using Regrouping = OnEachDevice;
LANEFUSE_ON_EACH_DEVICE(Regrouping);

TEST_P(Regrouping, LeavesEachGroupItsLocalMemory) {
  const Kernel keep("keep", [](Ptr<int> out) {
    const Ptr<int> own = local_array<int>(1);
    own[0] = global_id(0) + 20 * global_id(1);
    out[global_id(0) + 20 * global_id(1)] = own[0];
  });
  const Buffer<int> out(device(), 40);
  keep.launch(device(), {.global = {20, 2}, .local = {1, 1}}, out);
  std::vector<int> expected(40);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(out.to_vector(), expected);
}

TEST_P(Regrouping, RunsEachItemOnce) {
  const Kernel count("count", [](Ptr<int> counts) {
    const Int row = (global_id(2) - 3) * global_size(1) + global_id(1) - 2;
    counts[row * global_size(0) + global_id(0) - 1] += 1;
  });
  ASSERT_TRUE(passes::prefers_rows(ir::parse(count.ir_text()).front()));
  for (const int width : {3, 9, 21, 50, 301}) {
    const Buffer<int> counts(device(), width * 7 * 5);
    count.launch(device(), {.global = {width, 7, 5}, .local = {4, 3, 4}, .offset = {1, 2, 3}},
                 counts);
    EXPECT_EQ(counts.to_vector(), std::vector<int>(counts.size(), 1)) << width;
  }
}

}  // namespace
}  // namespace lanefuse::test
