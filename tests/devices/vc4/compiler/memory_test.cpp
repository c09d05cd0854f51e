// Which way loads and stores go, and that the fast ways are faster.

#include <lanefuse/kernel.hpp>

#include "devices/vc4/compiler/compiler.hpp"
#include "devices/vc4/compiler/on_emulator.hpp"

namespace lanefuse::test {
namespace {

using namespace lang;
using ir::Op;

constexpr int items = 16 * 12 * 32;
constexpr int vectors = items / 16;

/// `body` is given the item's own elements of two buffers.
Trial over_items(FunctionRef<void(Expr a, Expr b)> body, DType type = int32) {
  const ir::Function kernel = record_kernel([&] {
    const Expr i = query(Op::GlobalId, int32);
    const Expr a = advance(buffer_parameter("a"), i, type);
    body(a, advance(buffer_parameter("b"), i, type));
  });
  const Bytes contents = noise(std::size_t{items} * itemsize(type));
  return {kernel, {.global = {items, 1, 1}, .local = {64, 1, 1}}, {contents, contents}};
}

void copy_doubled(Expr a, Expr b) { store(b, load(int32, a) * 2); }

TEST(TmuLoads, TakeWhatIsReadBeforeItIsWritten) {
  const QpuStats stats =
      run_checked(over_items([](Expr a, Expr b) { store(a, load(int32, a) + load(int32, b)); }));
  EXPECT_EQ(stats.tmu_loads, 2 * vectors);
  EXPECT_EQ(stats.dma_loads, 0);
}

TEST(TmuLoads, LeaveWhatMayHaveBeenStored) {
  const QpuStats stats = run_checked(over_items([](Expr a, Expr b) {
    store(a, load(int32, a) + 1);
    copy_doubled(a, b);
  }));
  EXPECT_EQ(stats.tmu_loads, vectors);
  EXPECT_EQ(stats.dma_loads, vectors);
}

TEST(TmuLoads, LeaveBytesWhoseNeighboursAreStored) {
  const QpuStats stats =
      run_checked(over_items([](Expr a, Expr) { store(a, load(uint8, a) + 1); }, uint8));
  EXPECT_EQ(stats.tmu_loads, 0);
}

TEST(TmuLoads, LeaveLocalAndPrivateMemory) {
  const QpuStats stats = run_checked(over_items([](Expr, Expr b) {
    const Expr i = query(Op::LocalId, int32);
    const Expr shared = allocate(ir::Space::Local, int32, 64, "shared");
    const Expr own = allocate(ir::Space::Private, int32, 40, "own");
    for_(constant(int32, 0), 40, 1, [&](Expr k) { store(advance(own, k, int32), k * i); });
    store(advance(shared, i, int32), load(int32, advance(own, i % 40, int32)));
    lang::barrier();
    store(b, load(int32, advance(shared, 63 - i, int32)));
  }));
  EXPECT_EQ(stats.tmu_loads, 0);
}

TEST(TmuLoads, FollowALoopThatUpdatesInPlace) {
  const ir::Function kernel = record_kernel([] {
    const Expr a = buffer_parameter("a");
    for_(query(Op::GlobalId, int32), number_parameter("n"), query(Op::GlobalSize, int32),
         [&](Expr i) { copy_doubled(advance(a, i, int32), advance(a, i, int32)); });
  });
  EXPECT_EQ(run_checked({kernel, {.global = {64, 1, 1}}, {noise(4000), number(1000)}}).dma_loads,
            0);
}

TEST(TmuLoads, HeedBuffersThatOverlapAtTheLaunch) {
  const Kernel kernel("twice", [](Ptr<int> a, Ptr<int> b) {
    a[global_id()] = b[global_id()] + 1;
    a[global_id()] = b[global_id()] * 3;
  });
  const Device emulator = device("vc4-sim");
  const Buffer<int> a(emulator, std::vector<int>(100, 1));
  const Buffer<int> b(emulator, std::vector<int>(100, 1));
  kernel.launch(emulator, {.global = {100}}, a, b);
  kernel.launch(emulator, {.global = {100}}, b, b);
  EXPECT_EQ(a.to_vector(), std::vector<int>(100, 3));
  EXPECT_EQ(b.to_vector(), std::vector<int>(100, 6));
}

TEST(BatchStores, MoveSeveralRowsAtOnce) {
  const Trial trial = over_items(&copy_doubled);
  const QpuStats single = run_checked(trial, {"batch-stores"});
  const QpuStats batched = run_checked(trial);
  EXPECT_EQ(single.dma_stores, vectors);
  EXPECT_LE(batched.dma_stores, vectors / 4);
  EXPECT_LT(batched.cycles, single.cycles);
}

TEST(Stores, TakeOneTransferForEachRunOfLanes) {
  const auto stores = [](FunctionRef<Expr(Expr lane)> takes_part) {
    const auto body = [&](Expr a, Expr b) {
      if_(takes_part(query(Op::GlobalId, int32) & 15), [&] { copy_doubled(a, b); });
    };
    return run_checked(over_items(body)).dma_stores / vectors;
  };
  EXPECT_EQ(stores([](Expr lane) { return (lane > 2) & (lane < 11); }), 1);
  EXPECT_EQ(stores([](Expr lane) { return (lane & 4) == 0; }), 2);
  EXPECT_EQ(stores([](Expr lane) { return (lane & 1) == 1; }), 8);
}

TEST(Stores, OfWordsAtAStrideTakeOneTransfer) {
  const ir::Function kernel = record_kernel([] {
    const Expr i = query(Op::GlobalId, int32);
    store(advance(buffer_parameter("out"), i * 5, int32), i);
  });
  EXPECT_EQ(run_checked({kernel, {.global = {40, 1, 1}}, {noise(800)}}).dma_stores, 3);
}

TEST(Stores, OfShortVectorsTakeWholeRows) {
  for (const int align : {1, 4}) {
    const ir::Type pixel(uint8, 4);
    const Trial trial =
        over_items([&](Expr a, Expr b) { store(b, load(pixel, a, align) + 1, align); });
    EXPECT_LE(run_checked(trial).dma_stores, (align == 1 ? 4 : 1) * vectors);
    EXPECT_LE(run_checked(trial, {"tmu-loads"}).dma_loads, vectors);
  }
}

TEST(BatchStores, TakeAnAddressFromWhichALoadCancels) {
  const ir::Function kernel = record_kernel([] {
    const Expr in = buffer_parameter("in");
    const Expr out = buffer_parameter("out");
    for_(0, number_parameter("n"), 1, [&](Expr k) {
      const Expr length = load(int32, advance(in, k, int32));
      store(advance(out, k + length - length, int32), length);
    });
  });
  run_checked({kernel, {}, {noise(80), Bytes(80), number(20)}});
}

TEST(TmuLoads, LeaveWhatAtomicsUpdate) {
  const Kernel peak("peak", [](Ptr<int> most) {
    lanefuse::if_(global_id() > most[0], [&] { atomic_max(most, global_id()); });
  });
  const Buffer<int> most(device("vc4-sim"), 1);
  peak.launch(device("vc4-sim"), {.global = {1000}}, most);
  EXPECT_EQ(most.to_vector(), std::vector{999});
}

TEST(Loops, WithAnotherWayOutMayHaveAnyBound) {
  for (const int step : {1, 8}) {
    const ir::Function kernel = record_kernel([&] {
      const Expr out = buffer_parameter("out");
      const Expr limit = number_parameter("limit", uint32);
      const Var counter(constant(uint32, 0));
      const Var trips(constant(int32, 0));
      while_([&] { return step == 1 ? counter.get() <= limit : counter.get() < limit; },
             [&] {
               trips.set(trips.get() + 1);
               store(out, trips.get());
               if_(trips.get() == 21, [] { builder().emit_effect(Op::Return, {}); });
               counter.set(counter.get() + step);
             });
    });
    run_checked({kernel, {}, {Bytes(4), number(-1)}});
  }
}

TEST(Passes, EachSaveModelledTimeOnAChainOfLoads) {
  const ir::Function kernel = record_kernel([] {
    const Expr in = buffer_parameter("in");
    const Expr out = buffer_parameter("out");
    const ir::Type type(int32, 16);
    for_(0, number_parameter("n"), 1, [&](Expr y) {
      const auto row = [&](int k) { return load(type, advance(in, (y * 3 + k) * 16, int32)); };
      store(advance(out, y * 16, int32), (row(0) ^ row(1)) + row(2) * 7);
    });
  });
  const Trial trial = {kernel, {}, {noise(3 * 64 * 200), Bytes(64 * 200), number(200)}};
  const std::int64_t cycles = run_checked(trial).cycles;
  for (const char* pass : {"tmu-loads", "pipeline-loads", "schedule"}) {
    EXPECT_LT(cycles, run_checked(trial, {pass}).cycles) << pass;
  }
}

/// That many values are needed at once.
Trial crowded(int count) {
  return over_items([&](Expr a, Expr b) {
    Exprs values = {load(int32, a)};
    for (int k = 1; k < count; ++k) values.push_back(values.back() * 5 + k);
    Expr hash = values.back();
    for (const Expr value : values) hash = select(hash < value, hash ^ value, hash + value);
    store(b, hash);
  });
}

TEST(Spills, GoToSpareRowsAndThenToMemory) {
  for (int count = 50; count < 70; ++count) {
    Trial trial = crowded(count);
    trial.grid.global[0] = 200;
    run_checked(trial);
  }
  EXPECT_EQ(vc4::compile(crowded(20).kernel, {}).scratch_bytes, 0);
  EXPECT_EQ(vc4::compile(crowded(150).kernel, {}).vpm_rows, 64 / 12);
  const QpuStats stats = run_checked(crowded(150));
  EXPECT_GT(stats.dma_loads, 0);
  EXPECT_EQ(stats.tmu_loads, vectors);
}

}  // namespace
}  // namespace lanefuse::test
