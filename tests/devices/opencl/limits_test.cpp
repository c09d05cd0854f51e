// Kernels at the limits of small devices.

#include <numeric>

#include <gmock/gmock.h>
#include <lanefuse/kernel.hpp>

#include "devices/opencl/fresh_device.hpp"
#include "harness/effort.hpp"
#include "harness/errors.hpp"
#include "harness/launch.hpp"
#include "harness/random_kernel.hpp"
#include "icd/control.hpp"
#include "lang/flow.hpp"

namespace lanefuse::test {
namespace {

using testing::Each;
using testing::ElementsAre;

using Limits = OnTestDriver;

Kernel<void(Ptr<int>)> make_reversal(int group_size) {
  return {"reverse",
          [](Ptr<int> out) {
            const Ptr<int> shared = local_array<int>(64);
            shared[local_id()] = global_id();
            barrier();
            out[global_id()] = shared[local_size() - 1 - local_id()];
          },
          {.group_size = group_size}};
}

TEST_F(Limits, ATypeThatTheDeviceLacksIsRefusedByName) {
  const Device device = open("small");
  EXPECT_FALSE(device.supports(float64));
  const Kernel kernel("third", [](Ptr<float> x) { *x = cast<float>(Double(*x) / 3.0); });
  expect_error<CompileError>([&] { kernel.prepare(device); },
                             {"limits_test.cpp:", "'third'", "float64"});
}

TEST_F(Limits, UnusedMemoryGoesBackToTheDriver) {
  const Device device = open("small");
  const std::int64_t before = icd::counters().live_buffers;
  {
    const Buffer<int> held(device, {1, 2});
    EXPECT_GT(icd::counters().live_buffers, before);
  }
  device.release_unused_memory();
  EXPECT_EQ(icd::counters().live_buffers, before);
}

TEST_F(Limits, GroupsOfTwelveRunAndLargerOnesAreRefused) {
  const Device device = open("small");
  const Buffer<int> out(device, 24);
  make_reversal(12).launch(device, {.global = 24}, out);
  EXPECT_THAT(out.slice(10, 4).to_vector(), ElementsAre(1, 0, 23, 22));
  expect_error<CompileError>([&] { make_reversal(13).prepare(device); }, {"13", "12"});
}

TEST_F(Limits, TheBuiltKernelsOwnGroupLimitCounts) {
  const icd::ScopedQuirks quirks({.group_limit = 3});
  const Device device = open("old");
  const Kernel kernel("sizes", [](Ptr<int> out) { out[global_id()] = local_size(); });
  const Buffer<int> out(device, 7);
  kernel.launch(device, {.global = 7}, out);
  EXPECT_THAT(out.to_vector(), Each(2));
  expect_error<InvalidArgument>([&] { kernel.launch(device, {.global = 7, .local = 4}, out); },
                                {"4 items", "the 3"});
}

TEST_F(Limits, OneItemDoesTheWorkOfAGroupThatTheDriverCannotRun) {
  const icd::ScopedQuirks quirks({.group_limit_with_barriers = 1});
  const Device device = open("old");
  const Buffer<int> out(device, 128);
  make_reversal(64).launch(device, {.global = 128}, out);
  EXPECT_THAT(out.slice(62, 4).to_vector(), ElementsAre(1, 0, 127, 126));
}

TEST_F(Limits, SoItDoesWhenOnlyTheLaunchShowsTheLimit) {
  const icd::ScopedQuirks quirks({.unreported_group_limit = 32});
  const Device device = open("old");
  const Buffer<int> out(device, 128);
  make_reversal(64).launch(device, {.global = 128}, out);
  EXPECT_THAT(out.slice(62, 4).to_vector(), ElementsAre(1, 0, 127, 126));
}

TEST_F(Limits, ItemsMayReturnBeforeABarrierThatWasPromisedToAll) {
  const Device device = open("old");
  const ir::Function kernel = record_kernel([] {
    const lang::Expr item = lang::query(ir::Op::GlobalId, int32);
    lang::if_(item >= 11, [] { lang::builder().emit_effect(ir::Op::Return, {}); });
    lang::barrier();
    lang::store(lang::advance(buffer_parameter("out"), item, int32), item);
  });
  const Buffer<int> out(device, 16);
  launch_ir(device, kernel, 16, 8, {argument_for(out)});
  EXPECT_THAT(out.slice(8, 8).to_vector(), ElementsAre(8, 9, 10, 0, 0, 0, 0, 0));
}

TEST_F(Limits, AListMayHoldMoreThanTheLargestBuffer) {
  const Device device = open("old");
  constexpr int size = 4 << 20;
  const Kernel kernel("mark",
                      [](Ptr<Ptr<int>> entries) { entries[global_id()][size - 1] = global_id(); });
  std::vector<Buffer<int>> entries;
  entries.reserve(34);
  for (int k = 0; k < 34; ++k) entries.emplace_back(device, size);
  kernel.launch(device, {.global = 34}, entries);
  for (int k = 0; k < 34; ++k)
    EXPECT_THAT(entries[k].slice(size - 1, 1).to_vector(), ElementsAre(k));
}

TEST_F(Limits, RandomKernelsAgreeWithTheInterpreterOnOneItem) {
  const icd::ScopedQuirks quirks({.group_limit = 1});
  const Device device = open("old");
  for (int seed = 5000; seed < 5000 + effort(8, 100); ++seed) {
    Trial trial = random_kernel(seed, {.max_atomic_bytes = 4});
    std::ranges::copy(trial.grid.local, trial.kernel.group_size.begin());
    EXPECT_EQ(first_difference(run_ir(device.context().device(), trial), run_reference(trial, 1)),
              "")
        << "seed " << seed;
  }
}

TEST_F(Limits, LocalMemoryIsCountedBeforeTheDriverSeesIt) {
  const Device device = open("old");
  const Kernel kernel("large", [](Ptr<int> out) {
    const Ptr<int> shared = local_array<int>(9000);
    shared[*out] = 1;
    *out = shared[0];
  });
  expect_error<CompileError>([&] { kernel.prepare(device); }, {"36000 bytes of local memory"});
}

TEST_F(Limits, TheLargestBufferFitsAndOneByteMoreIsRefused) {
  const Device device = open("old");
  constexpr std::int64_t largest = 256 << 20;
  EXPECT_THAT(Buffer<std::uint8_t>(device, largest).slice(largest - 3, 3).to_vector(), Each(0));
  expect_error<OutOfMemory>([&] { Buffer<std::uint8_t>(device, largest + 1); },
                            {"largest buffer", std::to_string(largest)});
}

/// It adds its numbers to the first element of each of its buffers.
ir::Function with_parameters(int buffers, int numbers) {
  return record_kernel([&] {
    lang::Expr sum = lang::constant(int64, 0);
    for (int k = 0; k < numbers; ++k) sum = sum + lang::parameter(int64, {});
    for (int k = 0; k < buffers; ++k) lang::store(buffer_parameter("out"), sum + k);
  });
}

TEST_F(Limits, NumbersBeyondTheArgumentLimitTravelInABuffer) {
  const Device device = open("old");
  constexpr int buffers = 100;
  constexpr int numbers = 300;
  std::vector<backend::Argument> arguments(numbers + buffers);
  for (int k = 0; k < numbers; ++k) arguments[k].bits = k;
  const Buffer<std::int64_t> out(device, buffers);
  for (int k = 0; k < buffers; ++k) arguments[numbers + k] = argument_for(out.slice(k, 1));
  launch_ir(device, with_parameters(buffers, numbers), 1, 1, arguments);
  std::vector<std::int64_t> expected(buffers);
  std::iota(expected.begin(), expected.end(), numbers * (numbers - 1) / 2);
  EXPECT_EQ(out.to_vector(), expected);
  expect_error<CompileError>([&] { device.context().executable(with_parameters(200, 0), {}); },
                             {"pointers", "1024 bytes", "list"});
}

TEST_F(Limits, EntriesOfAListMayOverlapEachOtherAndOtherArguments) {
  const Device device = open("small");
  const Kernel kernel("chain", [](Int count, Ptr<Ptr<int>> entries, Ptr<int> also) {
    for_(0, count, [&](Int k) {
      entries[k][1] += entries[k][0];
      *also += 1;
    });
  });
  // More allocations than the kernel has pools, the smallest being those that overlap.
  for (const int others : {2, 40}) {
    const Buffer<int> chain(device, {1, 1, 1, 1});
    std::vector entries = {chain.slice(0, 2), chain.slice(1, 2), chain.slice(2, 2)};
    for (int k = 0; k < others; ++k) entries.emplace_back(device, std::vector<int>(50, k));
    kernel.launch(device, {.global = 1}, entries.size(), entries, chain.slice(2, 1));
    EXPECT_THAT(chain.to_vector(), ElementsAre(1, 2, 6 + others, 6));
    for (int k = 0; k < others; ++k) {
      EXPECT_THAT(entries[3 + k].slice(0, 3).to_vector(), ElementsAre(k, 2 * k, k));
    }
  }
}

TEST_F(Limits, MoreItemsThan32BitsCountAreRefused) {
  const Device device = open("old");
  const Kernel kernel("wide", [](Ptr<std::int64_t> out) { *out = global_id<std::int64_t>(); });
  const Buffer<std::int64_t> out(device, 1);
  kernel.launch(device, {.global = 1, .offset = 1LL << 40}, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(1LL << 40));
  expect_error<InvalidArgument>([&] { kernel.launch(device, {.global = 1LL << 32}, out); },
                                {"32 bits"});
}

TEST_F(Limits, PrintingBeyondTheLogIsReported) {
  const Device device = open("old");
  const Kernel kernel("chatty", [] { print("{}\n", Val<Vec<int, 16>>(7)); });
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  kernel.launch(device, {.global = 70000});
  const std::string printed = testing::internal::GetCapturedStdout();
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("the rest is lost"));
  EXPECT_GT(std::ranges::count(printed, '\n'), 60000);
  EXPECT_EQ(std::ranges::count(printed, '7'), 16 * std::ranges::count(printed, '\n'));
}

}  // namespace
}  // namespace lanefuse::test
