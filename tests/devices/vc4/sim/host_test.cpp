// What the device does on the host: dealing groups, finding overlaps, and keeping binaries.

#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <lanefuse/kernel.hpp>
#include <lanefuse/vc4.hpp>

#include "devices/vc4/host/address.hpp"
#include "devices/vc4/host/overlaps.hpp"
#include "devices/vc4/host/serialise.hpp"
#include "devices/vc4/host/sharing.hpp"
#include "devices/vc4/shared_memory.hpp"
#include "devices/vc4/sim/heap.hpp"
#include "harness/errors.hpp"
#include "harness/qpu_assembler.hpp"

namespace lanefuse::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using vc4::Sharing;

TEST(Sharing, DealsEveryGroupOnceInRuns) {
  const Sharing sharing({.global = {50, 7, 3}, .local = {16, 2, 1}}, {.vpm_rows = 9});
  ASSERT_EQ(sharing.qpus(), 7);
  std::int64_t next = 0;
  for (int qpu = 0; qpu < 7; ++qpu) {
    EXPECT_EQ(sharing.first_group(qpu, 0) +
                  4 * (sharing.first_group(qpu, 1) + 4 * sharing.first_group(qpu, 2)),
              next);
    EXPECT_THAT(sharing.groups_of(qpu), testing::AnyOf(6, 7));
    next += sharing.groups_of(qpu);
  }
  EXPECT_EQ(next, 48);
  EXPECT_EQ(Sharing({.global = {3, 1, 1}}, {}).qpus(), 3);
  EXPECT_EQ(Sharing({.global = {300, 1, 1}}, {}).qpus(), 12);
  expect_error<InvalidArgument>([] { Sharing({.global = {1 << 16, 1 << 16, 1}}, {}); }, {"groups"});
}

TEST(Sharing, CutsRowsOnlyWhenThereAreFew) {
  const auto group = [](std::int64_t length, std::int64_t rows) {
    return Sharing({.global = {length, rows, 1}, .local = {8, 8, 1}}, {.takes_rows = true})
        .grid()
        .local;
  };
  EXPECT_THAT(group(790, 533), ElementsAre(800, 1, 1));
  EXPECT_THAT(group(192'000, 1), ElementsAre(16'000, 1, 1));
  EXPECT_THAT(group(9600, 4), ElementsAre(3200, 1, 1));
  EXPECT_THAT(group(5, 1), ElementsAre(16, 1, 1));
}

TEST(Overlaps, JoinParametersThatShareAWord) {
  using Kind = ir::Parameter::Kind;
  const auto range = [](int first, int bytes) {
    return backend::Range{vc4::allocation_at(4096), first, bytes};
  };
  std::vector<ir::Parameter> parameters = {{.kind = Kind::Scalar},
                                           {.kind = Kind::Buffer},
                                           {.kind = Kind::Buffer},
                                           {.kind = Kind::Table}};
  const auto classes = [&](backend::Range a, backend::Range b,
                           const std::vector<backend::Range>& table) {
    const std::vector<backend::Argument> arguments = {
        {.range = a}, {.range = a}, {.range = b}, {.table = table}};
    return vc4::find_overlaps(parameters, arguments);
  };
  EXPECT_THAT(classes(range(0, 8), range(8, 8), {range(16, 4), range(16, 4), range(4, 0)}),
              ElementsAre());
  EXPECT_THAT(classes(range(0, 7), range(7, 8), {}), ElementsAre(0, 1, 1, 3));
  EXPECT_THAT(classes(range(0, 8), range(40, 8), {range(20, 4), range(44, 4)}),
              ElementsAre(0, 1, 2, 2));
  EXPECT_THAT(classes(range(0, 8), range(40, 8), {range(44, 4), range(4, 4)}),
              ElementsAre(0, 1, 1, 1));
  parameters[1].read_only = parameters[2].read_only = true;
  EXPECT_THAT(classes(range(0, 8), range(0, 8), {}), ElementsAre());
}

TEST(Serialising, KeepsEverythingAndRefusesDamage) {
  vc4::Compiled compiled = {assemble("nop\nldi r0, 5?"),
                            {.fast_math = true, .disabled_passes = {"a", "bc"}}};
  compiled.binary.uniforms = {{vc4::Uniform::Kind::FirstGroup, 2}};
  compiled.binary.constants = {1, 0, 3};
  compiled.binary.vpm_rows = 7;
  const std::string bytes = serialise(compiled);
  const auto [binary, options] = vc4::deserialise(bytes);
  EXPECT_EQ(binary.code, compiled.binary.code);
  EXPECT_EQ(binary.uniforms, compiled.binary.uniforms);
  EXPECT_THAT(binary.origins[1], testing::FieldsAre(0, 2, 1, true));
  EXPECT_THAT(binary.files, ElementsAre("test.s"));
  EXPECT_THAT(binary.constants, ElementsAre(1, 0, 3));
  EXPECT_EQ(binary.vpm_rows, 7);
  EXPECT_THAT(options, testing::FieldsAre(true, false, ElementsAre("a", "bc")));
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(vc4::deserialise(bytes.substr(0, size)), CompileError);
  EXPECT_THROW(vc4::deserialise(bytes + ' '), CompileError);
}

TEST(SharedMemory, MovesExactlyTheBytesAtAnyAlignment) {
  std::vector<std::byte> source(3000);
  std::ranges::generate(
      source, [random = std::mt19937(4)]() mutable { return static_cast<std::byte>(random()); });
  for (int start = 0; start < 9; ++start) {
    for (const int bytes : {0, 1, 7, 8, 21, 2500}) {
      std::vector<std::byte> got(source.size(), std::byte{9});
      std::vector<std::byte> wanted = got;
      vc4::copy_shared(&got[start], &source[3], bytes);
      std::copy_n(&source[3], bytes, &wanted[start]);
      vc4::zero_shared(&got[start + 1], bytes / 2);
      std::fill_n(&wanted[start + 1], bytes / 2, std::byte{0});
      ASSERT_EQ(got, wanted) << start << " " << bytes;
    }
  }
}

TEST(Heap, KeepsBlocksApartWhenAddressesComeRoundAgain) {
  vc4::sim::Heap heap;
  const std::uint32_t kept = heap.allocate(100).value().address;
  EXPECT_EQ(heap.allocate(vc4::sim::Heap::capacity), std::nullopt);
  bool has_wrapped = false;
  for (std::uint32_t last = kept, count = 0; count < 140'000 && !has_wrapped; ++count) {
    const std::uint32_t address = heap.allocate(4).value().address;
    ASSERT_GT(address, kept + vc4::page_bytes);
    has_wrapped = address < std::exchange(last, address);
    heap.release(address);
  }
  EXPECT_TRUE(has_wrapped);
  EXPECT_NE(heap.find(kept + 96, 4), nullptr);
  EXPECT_EQ(heap.find(kept + 97, 4), nullptr);
}

TEST(Emulated, IsListedJustBeforeCheck) {
  const std::vector<Device> present = devices();
  EXPECT_EQ(present.end()[-2].name(), "vc4-sim");
  EXPECT_EQ(qpu_stats(present.back()), std::nullopt);
}

TEST(Emulated, ThrowsAFaultAtTheNextReadWithItsLineAndGoesOn) {
  const Device emulator = device("vc4-sim");
  const int line = __LINE__ + 1;
  const Kernel fill("fill", [](Ptr<int> out) { out[global_id()] = 7; });
  const Buffer<int> out(emulator, 40);
  const std::int64_t before = qpu_stats(emulator)->instructions;
  fill.launch(emulator, {.global = {41}}, out);
  expect_error<KernelFault>([&] { emulator.synchronize(); },
                            {fmt::format("host_test.cpp:{}:", line), "kernel 'fill'",
                             "out-of-bounds DMA store", "vw_addr"});
  EXPECT_EQ(qpu_stats(emulator)->instructions, before);
  fill.launch(emulator, {.global = {40}}, out);
  EXPECT_THAT(out.to_vector(), Each(7));
  EXPECT_GT(qpu_stats(emulator)->instructions, before);
}

TEST(Emulated, CountsTheSameEachTime) {
  const Device emulator = device("vc4-sim");
  const Kernel scale(
      "scale", [](Ptr<const float> x, Ptr<float> y) { y[global_id()] = 2.0F * x[global_id()]; });
  const Buffer<float> x(emulator, 5000);
  const Buffer<float> y(emulator, 5000);
  const auto cycles = [&] {
    const std::int64_t before = qpu_stats(emulator)->cycles;
    scale.launch(emulator, {.global = {5000}}, x, y);
    return qpu_stats(emulator)->cycles - before;
  };
  const std::int64_t first = cycles();
  EXPECT_GT(first, 0);
  EXPECT_EQ(cycles(), first);
}

TEST(Emulated, RefusesBorrowedMemoryThatHasBeenFreed) {
  const Device emulator = device("vc4-sim");
  const auto dangling =
      Buffer<int>::borrow(emulator, static_cast<int*>(Buffer<int>(emulator, 3).native_handle()), 3);
  emulator.release_unused_memory();
  const Kernel clear("clear", [](Ptr<int> out) { out[0] = 0; });
  expect_error<InvalidArgument>([&] { clear.launch(emulator, {.global = {1}}, dangling); },
                                {"has been freed"});
}

TEST(Emulated, BorrowsOnlyItsOwnMemory) {
  const Device emulator = device("vc4-sim");
  std::vector<int> host = {1, 2, 3};
  expect_error<InvalidArgument>(
      [&] { std::ignore = Buffer<int>::borrow(emulator, host.data(), 3); }, {"copy the data"});
  const Buffer<int> own(emulator, host);
  EXPECT_THAT(Buffer<int>::borrow(emulator, static_cast<int*>(own.slice(1, 2).native_handle()), 2)
                  .to_vector(),
              ElementsAre(2, 3));
}

}  // namespace
}  // namespace lanefuse::test
