#include <fmt/format.h>
#include <gmock/gmock.h>

#include "devices/vc4/sim/bench.hpp"

namespace lanefuse::test {
namespace {

using fmt::format;

constexpr int rounds = 200;

/// One round of a loop of `body` and five more instructions, with a buffer's address in r1.
QpuStats each_round(const std::string& before, const std::string& body, int qpus = 1) {
  const auto run = [&](int count) {
    Bench bench;
    const std::uint32_t data = bench.buffer(Words(1 << 14), vc4::Region::Use::Scratch);
    return bench.run(format("mov r1, unif\nldi r0, {}\n{}\nloop: sub.setf r0, r0, 1\n{}\nbrr.anynz "
                            "@loop\nnop\nnop\nnop\nread vr_wait\nread vw_wait",
                            count, before, body),
                     {data}, qpus);
  };
  const QpuStats once = run(rounds);
  const QpuStats twice = run(2 * rounds);
  return {(twice.instructions - once.instructions) / rounds, (twice.cycles - once.cycles) / rounds,
          (twice.dma_loads - once.dma_loads) / rounds,
          (twice.dma_stores - once.dma_stores) / rounds,
          (twice.tmu_loads - once.tmu_loads) / rounds};
}

TEST(Timing, AnInstructionTakesFourClocksOnEachQpuAtOnce) {
  const QpuStats one = each_round("", "nop");
  const QpuStats all = each_round("", "nop", 12);
  EXPECT_EQ(one.instructions, 6);
  EXPECT_EQ(one.cycles, 24);
  EXPECT_EQ(all.instructions, 72);
  EXPECT_EQ(all.cycles, 24);
}

TEST(Timing, EightInstructionsHideACachedLookup) {
  const QpuStats stalled = each_round("", "mov t0s, r1\nldtmu0");
  const QpuStats hidden =
      each_round("", "mov t0s, r1\nnop\nnop\nnop\nnop\nnop\nnop\nnop\nnop\nldtmu0");
  EXPECT_EQ(stalled.instructions, 7);
  EXPECT_EQ(stalled.tmu_loads, 1);
  EXPECT_EQ(hidden.cycles, 4 * hidden.instructions);
  EXPECT_EQ(stalled.cycles, hidden.cycles);
}

TEST(Timing, ALookupInRamTakesTwentySlots) {
  const QpuStats stats = each_round("ldi r2, 64", "mov t0s, r1\nldtmu0\nadd r1, r1, r2");
  EXPECT_EQ(stats.cycles, 4 * (20 + 7));
}

TEST(Timing, CodeBeyondTheInstructionCacheIsSlower) {
  const auto stalls = [](int length) {
    std::string body;
    for (int i = 0; i < length; ++i) body += "nop\n";
    const QpuStats stats = each_round("", body);
    return stats.cycles - 4 * stats.instructions;
  };
  EXPECT_EQ(stalls(400), 0);
  EXPECT_GT(stalls(800), 800);
}

double megabytes_per_second(int rows, const QpuStats& stats) {
  return 250.0 * 64 * rows / static_cast<double>(stats.cycles);
}

TEST(Timing, TransfersGoAtThePublishedRates) {
  for (const auto& [rows, rate] : {std::pair{1, 200.0}, std::pair{16, 690.0}}) {
    const QpuStats stats = each_round(format("ldi vr_setup, {}", LoadSetup{.rows = rows}.word()),
                                      "read vr_wait\nmov vr_addr, r1");
    EXPECT_NEAR(megabytes_per_second(rows, stats), rate, rate / 10);
  }
  for (const auto& [rows, rate] : {std::pair{1, 300.0}, std::pair{64, 1120.0}}) {
    const QpuStats stats = each_round(
        format("ldi vw_setup, {}\nldi vw_setup, 0xc0000000", StoreSetup{.rows = rows}.word()),
        "read vw_wait\nmov vw_addr, r1");
    EXPECT_NEAR(megabytes_per_second(rows, stats), rate, rate / 10);
  }
}

TEST(Timing, AllQpusShareOneEngineInEachDirection) {
  const std::string stores = format("ldi vw_setup, {}\n", StoreSetup{}.word());
  const std::string loads = format(
      "ldi r2, {}\nmov r3, qpu_num\nshl r3, r3, 4\nadd vr_setup, r2, r3\nldi r2, 64\nadd r2, r1, "
      "r2",
      LoadSetup{.y = 1}.word());
  const std::string store = "read vw_wait\nmov vw_addr, r1\n";
  const std::string load = "read vr_wait\nmov vr_addr, r2\n";
  const std::int64_t alone = each_round(stores, store).cycles;
  EXPECT_EQ(each_round(stores, store, 12).cycles, 12 * (alone - 4));
  EXPECT_EQ(each_round(stores + loads, store + load, 12).cycles,
            each_round(loads, load, 12).cycles);
}

}  // namespace
}  // namespace lanefuse::test
