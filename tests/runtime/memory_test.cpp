#include <lanefuse/buffer.hpp>
#include <lanefuse/error.hpp>

#include "devices/check/open.hpp"
#include "harness/errors.hpp"
#include "harness/forwarding_device.hpp"
#include "runtime/context.hpp"
#include "runtime/memory_pool.hpp"

namespace lanefuse::test {
namespace {

using runtime::MemoryPool;
using runtime::MemoryRef;

constexpr std::int64_t kilobyte = 1024;
constexpr std::int64_t memory_bytes = 1024 * kilobyte;

/// Has a megabyte, less whatever the test says that others are using.
class SmallDevice final : public ForwardingDevice {
 public:
  SmallDevice() : ForwardingDevice(check::open_check({.memory_bytes = memory_bytes})) {}

  void* allocate(std::int64_t bytes) override {
    if (held + bytes > memory_bytes) return nullptr;
    held += bytes;
    ++allocations;
    return ForwardingDevice::allocate(bytes);
  }

  void release(void* allocation, std::int64_t bytes) noexcept override {
    held -= bytes;
    ForwardingDevice::release(allocation, bytes);
  }

  std::int64_t held = 0;
  int allocations = 0;
};

class Pool : public testing::Test {
 protected:
  runtime::Context context{"small", std::make_unique<SmallDevice>()};
  SmallDevice& hardware = static_cast<SmallDevice&>(context.device());
  const Device small{context};
};

TEST_F(Pool, BlocksWasteLittle) {
  for (std::int64_t bytes = 0; bytes < std::int64_t{1} << 40; bytes += bytes / 3 + 1) {
    const std::int64_t waste = MemoryPool::block_size(bytes) - bytes;
    EXPECT_GE(waste, 0);
    EXPECT_LE(waste, std::clamp<std::int64_t>(bytes / 8, 256, 2 << 20));
  }
}

TEST_F(Pool, ReusesBlocksAndCountsRequestedBytes) {
  for (int round = 0; round < 10; ++round) {
    const MemoryRef a = context.allocate(1000 - round);
    const MemoryRef b = context.allocate(0);
    EXPECT_EQ(stats(small).bytes_in_use, 1000 - round);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(a->range.allocation) % 256, 0);
  }
  EXPECT_EQ(hardware.allocations, 2);
  EXPECT_EQ(stats(small).peak_bytes, 1000);
  EXPECT_EQ(stats(small).pooled_bytes, hardware.held);
  reset_peak_bytes(small);
  small.release_unused_memory();
  EXPECT_EQ(stats(small).peak_bytes, 0);
  EXPECT_EQ(hardware.held, 0);
}

TEST_F(Pool, KeepsOnlyTheLatestQuarterOfMemory) {
  for (std::int64_t size = kilobyte; size <= 120 * kilobyte; size += kilobyte) {
    context.allocate(size);
    ASSERT_LE(hardware.held, memory_bytes / 4);
  }
  context.allocate(memory_bytes / 2);
  const int allocations = hardware.allocations;
  context.allocate(120 * kilobyte);
  EXPECT_EQ(hardware.allocations, allocations);
}

TEST_F(Pool, GivesBackFreeBlocksBeforeRunningOut) {
  hardware.held = 700 * kilobyte;
  context.allocate(200 * kilobyte);
  MemoryRef kept = context.allocate(256 * kilobyte);
  expect_error<OutOfMemory>([&] { context.allocate(100 * kilobyte); },
                            {"102400 bytes", "small", "262144"});
  EXPECT_EQ(stats(small).bytes_in_use, 256 * kilobyte);
  kept.reset();
  EXPECT_EQ(context.allocate(100 * kilobyte)->range.bytes, 100 * kilobyte);
}

TEST_F(Pool, ObeysALimit) {
  set_memory_limit(small, 1000);
  const MemoryRef kept = context.allocate(600);
  expect_error<OutOfMemory>([&] { context.allocate(401); },
                            {"401", "600", "1000", "set_memory_limit"});
  EXPECT_NO_THROW(context.allocate(400));
  set_memory_limit(small, 0);
  EXPECT_NO_THROW(context.allocate(401));
  EXPECT_THROW(set_memory_limit(small, -1), InvalidArgument);
}

}  // namespace
}  // namespace lanefuse::test
