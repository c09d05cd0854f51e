// The cuda device beside an application that uses the driver itself.

#include "devices/cuda/driver.hpp"

#include <cstdlib>
#include <iostream>
#include <limits>

#include <lanefuse/kernel.hpp>

#include "harness/environment.hpp"
#include "harness/errors.hpp"
#include "harness/scratch.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using cuda::Status;
using testing::Each;

/// Adds 1, after long enough that work on a stream not ordered with it would overtake it.
auto make_slow_increment() {
  return Kernel("slow_increment", [](Ptr<unsigned> values) {
    const UInt before = values[global_id()];
    UInt noise = before | 1;
    for_(0, 2'000'000, [&](Int) { noise = noise * noise + 2; });
    values[global_id()] = before + (noise & 1);
  });
}

class CudaDriver : public testing::Test {
 protected:
  void SetUp() override {
    try {
      gpu.emplace(device("cuda"));
    } catch (const DeviceUnavailable& error) {
      GTEST_SKIP() << error.what();
    }
    driver = &cuda::Driver::get();
  }

  /// Runs the application's calls in the primary context, as the CUDA runtime would.
  template <class Calls>
  void as_application(const Calls& calls) {
    cuda::ContextHandle context = nullptr;
    ASSERT_EQ(driver->primary_context_retain(&context, 0), Status::Success);
    driver->context_push(context);
    EXPECT_EQ(calls(), Status::Success);
    driver->context_pop(&context);
  }

  cuda::Stream independent_stream() {
    constexpr unsigned non_blocking = 1;
    cuda::Stream stream = nullptr;
    as_application([&] { return driver->stream_create(&stream, non_blocking); });
    return stream;
  }

  std::optional<Device> gpu;
  const cuda::Driver* driver = nullptr;
};

TEST_F(CudaDriver, WorksInTheApplicationsMemoryAndStream) {
  cuda::Stream stream = independent_stream();
  cuda::Address memory = 0;
  as_application([&] { return driver->allocate(&memory, 256); });
  const Kernel increment = make_slow_increment();
  increment.prepare(*gpu);
  std::vector<unsigned> seen(64);
  {
    const Device lent = borrow_stream(*gpu, stream);
    as_application([&] { return driver->fill(memory, 1, 256, stream); });
    increment.launch(lent, {.global = 64},
                     Buffer<unsigned>::borrow(lent, reinterpret_cast<unsigned*>(memory), 64));
    as_application([&] { return driver->copy_to_host(seen.data(), memory, 256, stream); });
    as_application([&] { return driver->stream_synchronize(stream); });
  }
  EXPECT_THAT(seen, Each(0x01010102));
  cuda::ContextHandle current = nullptr;
  driver->context_current(&current);
  EXPECT_EQ(current, nullptr);
  as_application([&] { return driver->free(memory); });
  as_application([&] { return driver->stream_destroy(stream); });
}

TEST_F(CudaDriver, WorkIsOrderedAcrossEveryChangeOfStream) {
  const std::array streams = {independent_stream(), independent_stream()};
  const Kernel increment = make_slow_increment();
  const Buffer<unsigned> values(*gpu, 32);
  const auto step = [&] { increment.launch(*gpu, {.global = 32}, values); };
  step();
  std::optional<Device> first = borrow_stream(*gpu, streams[0]);
  step();
  std::optional<Device> second = borrow_stream(*gpu, streams[1]);
  step();
  first.reset();
  step();
  second.reset();
  for (cuda::Stream stream : streams)
    as_application([&] { return driver->stream_destroy(stream); });
  step();
  EXPECT_THAT(values.to_vector(), Each(5));
}

TEST_F(CudaDriver, RefusesWhatItCannotWorkWith) {
  std::vector<float> host(8);
  expect_error<InvalidArgument>([&] { Buffer<float>::borrow(*gpu, host.data(), 8); },
                                {"cudaMalloc"});
  expect_error<InvalidArgument>(
      [&] { (void)borrow_stream(*gpu, reinterpret_cast<void*>(cuda::per_thread_stream)); },
      {"cudaStreamPerThread"});
  expect_error<InvalidArgument>(
      [&] { Kernel("deep", [] {}).launch(*gpu, {.global = {1, 1, 99}, .local = {1, 1, 99}}); },
      {"dimension 2", "64"});
  expect_error<DeviceUnavailable>([] { device("cuda:99"); }, {"finds", "cuda:0"});
}

TEST_F(CudaDriver, RunsTheMostGroupsAndRefusesOneMore) {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  const Kernel last(
      "last", [](Ptr<int> out) { if_(global_id() == most - 1, [&] { out[0] = global_id(); }); });
  const Buffer<int> found(*gpu, 1);
  last.launch(*gpu, {.global = most, .local = 1}, found);
  EXPECT_THAT(found.to_vector(), Each(most - 1));
  expect_error<InvalidArgument>([&] { last.launch(*gpu, {.global = most + 1, .local = 1}, found); },
                                {"2147483648 groups", "2147483647"});
}

TEST_F(CudaDriver, StaysUsableWhenItsMemoryRunsOut) {
  const std::int64_t most = gpu->context().traits().memory_bytes - (4 << 20);
  const Buffer<char> taken(*gpu, 64 << 20);
  expect_error<OutOfMemory>([&] { Buffer<char>(*gpu, most); }, {"cuda:0", std::to_string(most)});
  EXPECT_THAT(taken.slice(0, 8).to_vector(), Each(0));
}

/// Exits with 0 if every use after a wild store throws DeviceLost, and destructors stay quiet.
void lose_the_device() {
  const Device gpu = device("cuda");
  const Kernel wild("wild", [](Ptr<int> p) { p[1LL << 44] = 1; });
  int lost = 0;
  const auto attempt = [&](const auto& use) {
    try {
      use();
    } catch (const DeviceLost& error) {
      std::cerr << error.what() << '\n';
      ++lost;
    }
  };
  {
    const Buffer<int> buffer(gpu, 1);
    wild.launch(gpu, {.global = 1}, buffer);
    attempt([&] { (void)buffer.to_vector(); });
    attempt([&] { wild.launch(gpu, {.global = 1}, buffer); });
  }
  attempt([&] { Buffer<int>(gpu, 1); });
  attempt([&] { gpu.synchronize(); });
  gpu.release_unused_memory();
  std::exit(lost == 4 ? 0 : 1);
}

/// Exits with work in flight, and with a buffer and a kernel that are destroyed after `main`.
void exit_with_live_objects() {
  static std::optional<Buffer<unsigned>> buffer;
  static const Kernel kernel = make_slow_increment();
  buffer.emplace(device("cuda"), 32);
  kernel.launch(buffer->device(), {.global = 32}, *buffer);
  std::exit(0);
}

void open_without_a_gpu() {
  try {
    device("cuda");
  } catch (const DeviceUnavailable& error) {
    std::cerr << error.what();
    std::exit(default_device().name().starts_with("cuda") ? 1 : 0);
  }
}

/// A forked child cannot use its parent's CUDA, so this starts the program afresh.
void expect_clean_exit(void (*program)(), const char* message) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const ScratchDirectory left_behind;
  const ScopedVariable temporaries("TMPDIR", left_behind.path());
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), message);
}

TEST_F(CudaDriver, AFaultLosesTheDeviceButNotTheProcess) {
  expect_clean_exit(lose_the_device, "cuda:0 is lost.*LANEFUSE_DEVICE=check");
}

TEST_F(CudaDriver, ObjectsMayOutliveMain) { expect_clean_exit(exit_with_live_objects, ""); }

TEST(CudaAbsent, GivesTheReasonAndAnotherDeviceServes) {
  const ScopedVariable hidden("CUDA_VISIBLE_DEVICES", "-1");
  const ScopedVariable no_choice("LANEFUSE_DEVICE", "");
  expect_clean_exit(open_without_a_gpu, "NVIDIA's driver.*present are: .*check");
}

}  // namespace
}  // namespace lanefuse::test
