#include <fstream>
#include <thread>

#include <lanefuse/error.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include "devices/cpu/open.hpp"
#include "devices/cpu/thread_pool.hpp"
#include "harness/errors.hpp"
#include "harness/run_ir.hpp"

namespace lanefuse::test {
namespace {

using testing::Each;

/// How often each task ran; also expects each seat to hold one thread at a time.
std::vector<int> count_runs(cpu::ThreadPool& pool, int tasks) {
  std::vector<int> runs(tasks);
  std::vector<std::atomic<int>> occupants(std::min(pool.threads(), tasks));
  pool.run(tasks, [&](int seat, std::int64_t begin, std::int64_t end) {
    EXPECT_EQ(++occupants.at(seat), 1);
    for (std::int64_t task = begin; task < end; ++task) ++runs[task];
    --occupants[seat];
  });
  return runs;
}

/// Returns only if every thread of the pool takes part.
void meet(cpu::ThreadPool& pool) {
  std::atomic<int> arrived = 0;
  pool.run(pool.threads(), [&](int, std::int64_t, std::int64_t) {
    ++arrived;
    while (arrived < pool.threads()) std::this_thread::yield();
  });
}

TEST(ThreadPool, RunsEachTaskOnceForSeveralCallersAtOnce) {
  cpu::ThreadPool pool(4);
  meet(pool);
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int tasks = 1; tasks < 200; ++tasks) EXPECT_THAT(count_runs(pool, tasks), Each(1));
    });
  }
}

TEST(ThreadPool, RunsASingleTaskOnTheCaller) {
  std::thread::id runner;
  cpu::ThreadPool(4).run(
      1, [&](int, std::int64_t, std::int64_t) { runner = std::this_thread::get_id(); });
  EXPECT_EQ(runner, std::this_thread::get_id());
}

TEST(ThreadPool, HasWorkersAgainAfterAFork) {
  cpu::ThreadPool pool(3);
  meet(pool);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meet(pool);
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(CpuMemory, IsAlignedAndWhollyUsableAtEverySize) {
  const auto device = cpu::open_cpu();
  for (const std::int64_t bytes : {1, 4097, (4 << 20) - 1, 4 << 20, (6 << 20) + 3}) {
    const backend::Range first = {device->allocate(bytes), 0, bytes};
    const backend::Range second = {device->allocate(bytes), 0, bytes};
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(second.allocation) % 256, 0U);
    Bytes sent(bytes, 7);
    Bytes received(bytes, 1);
    device->write(first, sent.data());
    device->zero({first.allocation, 0, bytes - 1});
    device->copy(second, first);
    device->read(received.data(), second);
    std::memset(sent.data(), 0, bytes - 1);
    EXPECT_EQ(std::memcmp(received.data(), sent.data(), bytes), 0) << bytes;
    for (const backend::Range& each : {first, second}) device->release(each.allocation, bytes);
  }
}

TEST(CpuMemory, RefusesMoreThanTheMachineHas) {
  const auto device = cpu::open_cpu();
  const std::int64_t all = device->traits().memory_bytes;
  EXPECT_EQ(device->allocate(std::numeric_limits<std::int64_t>::max()), nullptr);
  void* some = device->allocate(8 << 20);
  ASSERT_NE(some, nullptr);
  EXPECT_EQ(device->allocate(all), nullptr);
  device->release(some, 8 << 20);
}

constexpr std::string_view every_parameter = R"(
  function "parameters"(%out: ptr.global buffer, %list: ptr.global table, %shared: ptr.local local,
                        %block: ptr.constant bytes bytes=8, %v: i16x3 scalar, %h: f16 scalar) {
    %one: i32 = const 1
    %two: i32 = const 2
    %entry: ptr.global = ptr_add %list, %one scale=8
    %second: ptr.global = load %entry align=8
    %listed: i32 = load %second align=4
    %own: ptr.local = alloc bytes=100000 align=64
    store %own, %listed align=4 volatile
    store %shared, %two align=4 volatile
    %a: i32 = load %own align=4 volatile
    %field: ptr.constant = ptr_add %block, %one scale=4
    %b: i32 = load %field align=4
    %narrow: i16 = extract %v, %two
    %c: i32 = cast %narrow
    %d: i32 = cast %h
    %all: i32x4 = pack %a, %b, %c, %d
    store %out, %all align=4
    print %v, %h text="{} and {}\n"
    return
  })";

TEST(CpuDevice, PassesEveryKindOfParameterToCodeFromAnotherDevice) {
  const ir::Function kernel = parse_function(every_parameter);
  const auto device = cpu::open_cpu();
  const auto executable = device->load(kernel, cpu::open_cpu()->compile(kernel, {}));
  std::array<int, 5> out = {};
  std::array listed = {10, 11};
  const std::array block = {20, 21};
  const std::array<std::int16_t, 3> lanes = {30, 31, -32};
  const std::array<backend::Range, 2> table = {{{listed.data(), 0, 4}, {listed.data(), 4, 4}}};
  std::array<backend::Argument, 6> arguments = {{{.range = {out.data(), 0, 20}, .start = 4},
                                                 {.table = table},
                                                 {.bits = 4},
                                                 {.bytes = std::as_bytes(std::span(block))},
                                                 {.bytes = std::as_bytes(std::span(lanes))},
                                                 {.bits = Half(2.5).bits}}};
  testing::internal::CaptureStdout();
  device->launch(*executable, {}, arguments);
  device->synchronize();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "(30, 31, -32) and 2.5\n");
  EXPECT_THAT(out, testing::ElementsAre(0, 11, 21, -32, 2));

  arguments[2].bits = device->traits().local_memory_bytes;
  expect_error<InvalidArgument>([&] { device->launch(*executable, {}, arguments); },
                                {"local memory"});
}

TEST(CpuDevice, CountsExactlyWhenThreadsContend) {
  const ir::Function kernel = parse_function(R"(
    function "count"(%whole: ptr.global buffer, %real: ptr.global buffer) {
      %i: i32 = const 1
      %f: f32 = const 1
      %a: i32 = atomic %whole, %i
      %b: f32 = atomic %real, %f
      return
    })");
  const Trial trial = {kernel, {3, {101, 53, 37}, {16, 2, 3}}, {Bytes(4), Bytes(4)}};
  const std::vector<Bytes> counts = run_ir(*cpu::open_cpu(), trial);
  EXPECT_EQ(from_bytes<int>(counts[0])[0], 101 * 53 * 37);
  EXPECT_EQ(from_bytes<float>(counts[1])[0], 101 * 53 * 37);
}

std::int64_t executable_bytes() {
  std::ifstream maps("/proc/self/maps");
  std::int64_t total = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find(" r-xp ") == std::string::npos) continue;
    total +=
        std::stoll(line.substr(line.find('-') + 1), nullptr, 16) - std::stoll(line, nullptr, 16);
  }
  return total;
}

TEST(CpuDevice, FreesCodeWithItsExecutable) {
  const ir::Function kernel = parse_function("function \"empty\"() { return }");
  const auto device = cpu::open_cpu();
  const std::string binary = device->compile(kernel, {});
  const std::int64_t before = executable_bytes();
  auto executable = device->load(kernel, binary);
  EXPECT_GT(executable_bytes(), before);
  executable.reset();
  EXPECT_EQ(executable_bytes(), before);
}

TEST(CpuDevice, RefusesWhatItCannotRunAndStaysUsable) {
  const auto device = cpu::open_cpu();
  ir::Function kernel = parse_function("function \"k\"() address_bits=32 { return }");
  expect_error<CompileError>([&] { device->compile(kernel, {}); }, {"32-bit addresses"});
  expect_error<CompileError>([&] { device->load(kernel, ""); }, {"cut short"});
  expect_error<CompileError>([&] { device->load(kernel, std::string(100, 'x')); },
                             {"machine code"});
  kernel.address_bits = 64;
  EXPECT_NE(device->load(kernel, device->compile(kernel, {})), nullptr);
}

}  // namespace
}  // namespace lanefuse::test
