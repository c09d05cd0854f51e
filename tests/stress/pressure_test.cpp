#include <latch>
#include <numeric>
#include <thread>

#include <lanefuse/lanefuse.hpp>

#include "harness/devices.hpp"
#include "harness/effort.hpp"

namespace lanefuse::test {
namespace {

using Pressure = OnEachDevice;
LANEFUSE_ON_EACH_DEVICE(Pressure);

TEST_P(Pressure, EightThreadsBuildCompileAndEvaluate) {
  constexpr int threads = 8;
  constexpr int n = 40;
  const Array shared = arange(n, float32, device()) + 1;
  const Monoid add{0, [](Array a, Array b) { return a + b; }};
  const auto scaled_total = compile([&](Array x, Array by) { return reduce(x * by, add); });
  const auto slope = grad([](Array w, const Array& x) { return sum(w * w * x); });
  const Kernel fill("fill", [](Int value, Ptr<int> out) { out[global_id()] = value; });
  std::latch start(threads);

  const auto work = [&](int thread) {
    start.arrive_and_wait();
    for (int round = 0; round < effort(2, 6); ++round) {
      // Each length of chain is a kernel that two threads want at once.
      const int length = 1 + thread / 2 + 4 * round;
      Array chain = shared;
      for (int k = 0; k < length; ++k) chain = abs(chain) + 1;
      EXPECT_EQ(max(chain).item<float>(), n + length);
      EXPECT_EQ(scaled_total(shared, thread).item<float>(), thread * n * (n + 1) / 2);
      EXPECT_EQ(slope(shared, chain)[0].item<float>(), 2 * (1 + length));
      EXPECT_EQ(bincount(shared.astype(int32) % 4, 4)[round % 4].item<int>(), n / 4);
      EXPECT_EQ(sort(-chain)[0].item<float>(), -n - length);

      const Buffer<int> buffer(device(), n);
      fill.launch(device(), {.global = {n}}, length, buffer);
      EXPECT_EQ(buffer.to_vector(), std::vector(n, length));
      if (thread == round) device().release_unused_memory();
    }
  };
  std::vector<std::jthread> running;
  running.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) running.emplace_back(work, thread);
}

TEST_P(Pressure, MemoryMayRunOutAtAnyPointOfAPlan) {
  // Where it is affordable, the arrays are large enough to be overwritten in place.
  const int n = is_interpreted() ? 256 : 1 << 18;
  std::vector<int> host(n);
  std::iota(host.rbegin(), host.rend(), 0);
  const auto program = [](Array x) {
    const Array total = cumulative_sum(sort(std::move(x) + 1) % 2, {.dtype = int32});
    return concat({total + flip(total), total - max(total)});
  };
  const auto compiled = compile(program);
  std::vector<int> expected(2 * n);
  for (int k = 0; k < n; ++k) {
    expected[k] = (k / 2 + 1) + ((n - 1 - k) / 2 + 1);
    expected[n + k] = k / 2 + 1 - n / 2;
  }

  for (const bool replays : {false, true}) {
    int refusals = 0;
    for (bool fits = false; !fits;) {
      const std::int64_t idle = stats(device()).bytes_in_use;
      {
        const Array kept = replays ? asarray(host, device()) : Array();
        Array result = replays ? Array() : program(asarray(host, device()));
        const auto run = [&] { replays ? void(result = compiled(kept)) : eval(result); };
        set_memory_limit(device(), stats(device()).bytes_in_use + std::int64_t{n} * refusals);
        try {
          run();
          fits = true;
        } catch (const OutOfMemory&) {
          ++refusals;
        }
        set_memory_limit(device(), 0);
        run();
        ASSERT_TRUE(result.to_vector<int>() == expected) << "after " << refusals << " refusals";
      }
      ASSERT_EQ(stats(device()).bytes_in_use, idle);
    }
    EXPECT_GT(refusals, 4);
  }
}

}  // namespace
}  // namespace lanefuse::test
