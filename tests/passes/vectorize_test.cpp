#include "passes/vectorize.hpp"

#include <map>
#include <numeric>

#include <lanefuse/error.hpp>

#include "harness/errors.hpp"
#include "harness/launch.hpp"
#include "harness/run_ir.hpp"
#include "lang/flow.hpp"
#include "passes/pipeline.hpp"

namespace lanefuse::test {
namespace {

using namespace lang;
using ir::Op;

Expr exactly(Op op, Term a, Term b) { return apply(op, {a, b}, ir::NoWrap); }
Expr at(Expr pointer, Expr index) { return advance(pointer, index, int32); }
Expr item() { return query(Op::GlobalId, int32); }

/// What the vectoriser made.
struct Census {
  std::map<Op, int> ops;
  int scattered = 0;
  int masked = 0;
  int scalar_loads = 0;

  void count(const ir::Instruction& instruction) {
    ++ops[instruction.op];
    if (instruction.op != Op::Load && instruction.op != Op::Store) return;
    const bool loads = instruction.op == Op::Load;
    scattered += instruction.operands[0].type.is_vector() ? 1 : 0;
    masked += instruction.operands.size() == (loads ? 2U : 3U) ? 1 : 0;
    scalar_loads += loads && !instruction.result().type.is_vector() ? 1 : 0;
  }
};

class Vectorize : public testing::TestWithParam<int> {
 protected:
  using Body = FunctionRef<void(Expr in, Expr out, Expr n)>;
  static constexpr int elements = 4096;

  [[nodiscard]] static int width() { return GetParam(); }

  /// Three groups of one subgroup each, with `n` one short of their items.
  static Trial trial_of(Body body) {
    const auto buffer = [] {
      return parameter(ir::Type::pointer(ir::Space::Global), {.kind = ir::Parameter::Kind::Buffer});
    };
    ir::Function kernel = record("k", [&] {
      const Expr in = buffer();
      const Expr out = buffer();
      body(in, out, parameter(int32, {}));
      return std::vector<ir::Value>{};
    });
    kernel.whole_groups = true;
    kernel.group_size = {width(), 1, 1};
    std::vector<int> in(elements);
    std::iota(in.begin(), in.end(), 1);
    return {kernel,
            {.global = {3 * width(), 1, 1}, .local = {width(), 1, 1}},
            {to_bytes(in), Bytes(4 * elements), to_bytes<int>({3 * width() - 1})}};
  }

  static void vectorize(ir::Function& kernel) {
    passes::run(passes::scalar_passes(), kernel);
    passes::vectorize(kernel, {.width = width(), .max_group_size = 64});
    passes::run(passes::scalar_passes(), kernel);
  }

  /// Also expects the results not to change.
  static Census census(Trial trial) {
    const std::vector<Bytes> expected = run_reference(trial, width());
    vectorize(trial.kernel);
    EXPECT_EQ(first_difference(run_reference(trial, width()), expected), "");
    Census census;
    ir::walk(trial.kernel.body, [&](const ir::Instruction& each) { census.count(each); });
    return census;
  }

  static Census census(Body body) { return census(trial_of(body)); }
};

INSTANTIATE_TEST_SUITE_P(AtWidth, Vectorize, testing::Values(4, 8, 16),
                         testing::PrintToStringParamName());

TEST_P(Vectorize, AUniformLoopHasNoMasks) {
  Census made = census([](Expr in, Expr out, Expr n) {
    const Var sum(constant(int32, 0));
    for_(0, n, 1,
         [&](Expr k) { sum.set(sum.get() + load(int32, at(in, exactly(Op::Add, k, item())))); });
    store(at(out, item()), sum.get());
  });
  EXPECT_EQ(made.scattered + made.masked + made.ops[Op::Select] + made.ops[Op::Reduce], 0);
  EXPECT_EQ(made.ops[Op::Load], 1);
  EXPECT_EQ(made.ops[Op::Loop], 1);
}

TEST_P(Vectorize, ConsecutiveAccessesStayWholeUnderAMask) {
  const Census made = census([](Expr in, Expr out, Expr) {
    // Lane 0 is idle, and its index would wrap.
    if_(item() > 0, [&] {
      store(at(out, item()), load(int32, at(in, exactly(Op::Sub, query(Op::GlobalId, uint32), 1))));
    });
  });
  EXPECT_EQ(made.masked, 2);
  EXPECT_EQ(made.scattered, 0);
}

TEST_P(Vectorize, AnIndexThatMayWrapIsTestedAtRunTime) {
  Census made = census([](Expr in, Expr out, Expr) {
    // It wraps inside the second subgroup.
    const Expr index = cast(uint8, item()) + (255 - width());
    store(at(out, item()), load(int32, at(in, index)));
  });
  EXPECT_EQ(made.ops[Op::Load], 2);
  EXPECT_EQ(made.scattered, 1);
}

TEST_P(Vectorize, AGridStrideLoopInPartialGroupsHasNoGathers) {
  Trial trial = trial_of([](Expr in, Expr out, Expr n) {
    for_(item(), n * 9, query(Op::GlobalSize, int32),
         [&](Expr i) { store(at(out, i), load(int32, at(in, i))); });
  });
  trial.kernel.whole_groups = false;
  trial.kernel.group_size = {};
  trial.grid = {.global = {37, 1, 1}, .local = {21, 1, 1}};
  EXPECT_EQ(census(trial).scattered, 0);
}

TEST_P(Vectorize, SmallStridesAndShortVectorsAreWideAccesses) {
  for (const int lanes : {1, 2, 3, 4, 16}) {
    for (const int stride : {lanes, -lanes, std::max(lanes, 4)}) {
      SCOPED_TRACE(testing::Message() << lanes << " lanes, stride " << stride);
      const Census made = census([&](Expr in, Expr out, Expr n) {
        const Expr index = exactly(Op::Add, exactly(Op::Mul, item(), stride), 1000);
        const Expr value = load({int32, lanes}, at(in, index));
        if_(item() < n, [&] { store(at(out, index), value + value); });
      });
      EXPECT_EQ(made.scattered + made.scalar_loads, 0);
    }
  }
}

TEST_P(Vectorize, ReadsNothingBeyondTheLastItemsElement) {
  const Census made = census([](Expr in, Expr out, Expr n) {
    const Expr index = exactly(Op::Mul, exactly(Op::Sub, item(), n), 3);
    store(at(out, item()), load(int32, at(in, exactly(Op::Add, index, elements - 1))));
  });
  EXPECT_EQ(made.scattered + made.masked, 0);
}

TEST_P(Vectorize, ShortVectorsAtUnrelatedAddressesAreLoadedByLane) {
  Census made = census([](Expr in, Expr out, Expr) {
    const Expr value = load({int32, 4}, at(in, item() * item()));
    store(at(out, item()), extract(value, 0) * extract(value, 3));
  });
  EXPECT_EQ(made.scattered + made.scalar_loads, 0);
  EXPECT_EQ(made.ops[Op::Load], width());
}

TEST_P(Vectorize, AUniformAddressIsReadOnceAndOnlyForARunningLane) {
  const Census made = census([](Expr in, Expr out, Expr n) {
    if_(item() > n, [&] { store(at(out, item()), load(int32, at(in, n + elements))); });
    if_(item() == 1, [&] { store(out, item() + load(int32, in)); });
  });
  EXPECT_EQ(made.scalar_loads, 2);
  EXPECT_EQ(made.scattered, 0);
}

TEST_P(Vectorize, OneIndexIntoPrivateArraysIsConsecutive) {
  const Census made = census([](Expr, Expr out, Expr n) {
    const Expr own = allocate(ir::Space::Private, int32, 64, "own");
    for_(0, n, 1, [&](Expr k) { store(at(own, k), k * item()); });
    store(at(out, item()), load(int32, at(own, n / 2)));
  });
  EXPECT_EQ(made.scattered, 0);
}

TEST_P(Vectorize, ConstantShufflesAreSwizzles) {
  Census made = census([](Expr in, Expr out, Expr) {
    const Expr value = load(int32, at(in, item()));
    store(at(out, item()), shuffle(value, query(Op::LaneId, int32) ^ 2));
  });
  EXPECT_EQ(made.ops[Op::Swizzle], 1);
  EXPECT_EQ(made.ops[Op::Permute] + made.ops[Op::Extract], 0);
}

void rotate_through_local_memory(Expr in, Expr out, Expr n) {
  const Expr shared = allocate(ir::Space::Local, int32, 64, "shared");
  const Expr id = query(Op::LocalId, int32);
  const Var value(load(int32, at(in, item())));
  for_(0, n, 1, [&](Expr) {
    store(at(shared, id), value.get());
    plain_barrier();
    value.set(value.get() + load(int32, at(shared, (id + 1) % query(Op::LocalSize, int32))));
    plain_barrier();
  });
  store(at(out, item()), value.get());
}

TEST_P(Vectorize, BarriersAreFreeInAGroupOfOneSubgroup) {
  Trial trial = trial_of(&rotate_through_local_memory);
  EXPECT_EQ(census(trial).ops[Op::Loop], 1);
  trial.kernel.group_size[0] = 3 * width();
  trial.grid.local = trial.grid.global;
  EXPECT_EQ(census(trial).ops[Op::Barrier], 0);
}

/// A subgroup that has to note where it will resume reads that back as a scalar.
TEST_P(Vectorize, AGroupThatStaysInStepNeedsNoResuming) {
  const auto scalar_loads = [](Body body) {
    Trial trial = trial_of(body);
    trial.kernel.whole_groups = false;
    trial.kernel.group_size = {};
    const int row = 2 * width() + 3;
    trial.grid = {.global = {2 * row, 1, 1}, .local = {row, 1, 1}};
    return census(trial).scalar_loads;
  };
  EXPECT_EQ(scalar_loads(&rotate_through_local_memory), 0);
  EXPECT_GT(scalar_loads([](Expr in, Expr out, Expr n) {
              if_(item() >= 0, [&] { rotate_through_local_memory(in, out, n); });
            }),
            0);
}

TEST_P(Vectorize, LoopArgumentsMaySwapAcrossABarrier) {
  Trial trial = trial_of([](Expr in, Expr out, Expr n) {
    const Var a(load(int32, at(in, item())));
    const Var b(item() * 3);
    for_(0, n, 1, [&](Expr) {
      const Expr old = a.get();
      a.set(b.get());
      b.set(old);
      plain_barrier();
    });
    store(at(out, item()), a.get() - 2 * b.get());
  });
  trial.kernel.group_size[0] = 3 * width();
  trial.grid.local = trial.grid.global;
  EXPECT_EQ(census(trial).ops[Op::Barrier], 0);
}

TEST_P(Vectorize, AKernelOfGathersMayRunAnItemAtATime) {
  const auto uses_lanes = [](int multiplications) {
    Trial trial = trial_of([&](Expr in, Expr out, Expr) {
      const Var sum(constant(int32, 0));
      for_(0, item(), 1, [&](Expr k) {
        Expr value = load(int32, at(in, load(int32, at(in, item() * k))));
        for (int i = 0; i < multiplications; ++i) value = value * value + 1;
        sum.set(sum.get() + value);
      });
      store(at(out, item()), sum.get());
    });
    const std::vector<Bytes> expected = run_reference(trial, width());
    passes::run(passes::scalar_passes(), trial.kernel);
    passes::vectorize(trial.kernel, {.width = width(), .may_leave_lanes_unused = true});
    EXPECT_EQ(first_difference(run_reference(trial, width()), expected), "");
    Census census;
    ir::walk(trial.kernel.body, [&](const ir::Instruction& each) { census.count(each); });
    return census.scattered > 0;
  };
  EXPECT_FALSE(uses_lanes(0));
  EXPECT_TRUE(uses_lanes(40));
}

TEST_P(Vectorize, ASpinLockMakesProgress) {
  census([](Expr, Expr out, Expr) {
    const Expr free = constant(int32, 0);
    const Expr taken = constant(int32, 1);
    while_([&] { return atomic_cas(out, free, taken, ir::Order::Acquire) != 0; }, [] {});
    const Expr total = at(out, taken);
    store(total, load(int32, total) + item());
    atomic_store(out, free, ir::Order::Release);
  });
}

TEST_P(Vectorize, PrintsOnceForEachRunningItem) {
  Trial trial = trial_of([](Expr, Expr, Expr n) {
    if_(item() % width() == 1, [&] {
      const Expr pair = pack(Exprs{item() / width(), n - n});
      builder().emit_effect(Op::Print, {pair.value()}, {.text = "{};"});
    });
  });
  vectorize(trial.kernel);
  testing::internal::CaptureStdout();
  run_reference(trial, width());
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "(0, 0);(1, 0);(2, 0);");
}

TEST_P(Vectorize, RefusesPrivateArraysThatNoGroupCouldHold) {
  Trial trial = trial_of([](Expr, Expr, Expr n) {
    store(at(allocate(ir::Space::Private, int32, 1 << 27, "huge"), n), n);
  });
  expect_error<CompileError>([&] { vectorize(trial.kernel); }, {"'huge'", "keep it in a buffer"});
}

}  // namespace
}  // namespace lanefuse::test
