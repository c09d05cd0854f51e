// Unset values, dangling pointers, divergence and endless loops.

#include "harness/environment.hpp"
#include "harness/errors.hpp"
#include "harness/run_ir.hpp"
#include "reports.hpp"

namespace lanefuse::test {
namespace {

using Unset = Twins;
using Dangling = Twins;
using Divergence = Twins;
using StepLimit = Twins;

/// Element 0 is 1, and element 1 is unset.
Ptr<int> half_set() {
  const Ptr<int> pair = private_array<int>(2, "pair");
  pair[0] = 1;
  return pair;
}

TEST_F(Unset, IsReportedAtABranchAnAddressOrAGlobalWrite) {
  const auto branch = [](Ptr<int> out, bool faulty) {
    const Int x = half_set()[faulty ? 1 : 0];
    if_(x + 1 > 0, [&] { out[0] = 1; });
  };
  const Remark origin = {"it comes from this read of private array 'pair'", "x = half_set()"};
  expect_twins({.global = 1}, branch, {{"uninitialised value decides a branch", "if_(x"}, origin});
  const auto address = [](Ptr<int> out, bool faulty) {
    const Int x = half_set()[faulty ? 1 : 0];
    out[x & 7] = 1;
  };
  expect_twins({.global = 1}, address, {{"decides the address of this write", "out[x"}, origin});
  const auto stored = [](Ptr<int> out, bool faulty) {
    const Int x = half_set()[faulty ? 1 : 0];
    atomic_add(out + 3, 2 * x);
  };
  expect_twins({.global = 1}, stored, {{"written at offset 12 of buffer 'out'", "2 * x"}, origin});
}

TEST_F(Unset, DoesNoHarmWhereItIsMaskedOut) {
  using Formula = Int (*)(Int unset, Int zero_if_sound);
  const std::vector<Formula> formulas = {
      [](Int x, Int z) { return x & z; },
      [](Int x, Int z) { return x | ~z; },
      [](Int x, Int z) { return x * z; },
      [](Int x, Int z) { return select(z == 0, z, x); },
      [](Int x, Int z) { return select((x > 0) & (z != 0), Int(1), Int(2)); },
      [](Int x, Int z) { return select((x > 0) | (z == 0), Int(1), Int(2)); },
      [](Int x, Int z) { return ((x << (16 - z)) + 5) & 0xffff; },
      [](Int x, Int z) { return (x & 0xff00) >> (16 - z); },
  };
  for (const Formula formula : formulas) {
    const auto body = [&](Ptr<int> out, bool faulty) {
      out[0] = formula(half_set()[1], faulty ? 1 : 0);
    };
    expect_twins({.global = 1}, body, {{"uninitialised value is written"}, {"'pair'"}});
  }
}

TEST_F(Unset, TravelsByteByByteThroughMemory) {
  const auto body = [](Ptr<int> out, bool faulty) {
    const Ptr<std::uint64_t> record = private_array<std::uint64_t>(1);
    const Ptr<std::uint64_t> copy = local_array<std::uint64_t>(1, "copy");
    record.as<std::uint8_t>()[5] = 9;
    *copy = *record;
    out[0] = cast<int>(copy.as<std::uint8_t>()[faulty ? 4 : 5]);
  };
  expect_twins({.global = 1}, body, {{"uninitialised", "out[0] ="}, {"local array 'copy'"}});
  EXPECT_EQ(result(0), 9);
}

TEST_F(Unset, MemoryIsUnsetAgainForEachGroupAndItem) {
  for (const bool is_local : {false, true}) {
    const auto body = [&](Ptr<int> out, bool faulty) {
      const Ptr<int> cell = is_local ? local_array<int>(1) : private_array<int>(1);
      if_((global_id() == 0) | !faulty, [&] { cell[0] = 1; });
      out[global_id()] = cell[0];
    };
    expect_twins({.global = 2, .local = 1}, body, {{"work-item 1: an uninitialised"}, {"read"}});
  }
}

TEST_F(Unset, AMissingLaneGivesNothing) {
  const auto body = [](Ptr<int> out, bool faulty) {
    const Int next = subgroup_rotate(global_id(), 1);
    if_(global_id() < (faulty ? 4 : 3), [&] { out[global_id()] = next; });
  };
  expect_twins({.global = 4}, body, {{"work-item 3", "] = next"}, {"missing", "subgroup_rotate"}});
}

TEST_F(Unset, GlobalMemoryFromThePoolIsUnsetUntilWritten) {
  const Kernel copy("copy",
                    [](Ptr<int> to, Ptr<int> from) { to[global_id()] = from[global_id()]; });
  for (int round = 0; round < 2; ++round) {
    const Buffer<int> fresh(detail::BufferHandle::allocate(checker, 4, sizeof(int)));
    fresh.slice(0, 2).write({1, 2});
    copy.launch(checker, {.global = 1}, fresh.slice(2, 1), out);
    copy.launch(checker, {.global = 3}, out, fresh);
    expect_report({});
    copy.launch(checker, {.global = 4}, out, fresh);
    expect_report({{"work-item 3: an uninitialised value"}, {"read of buffer 'arg1'"}});
    EXPECT_EQ(fresh.to_vector()[3], 0x7b7b7b7b);
    fresh.write({1, 2, 3, 4});
  }
}

TEST_F(Dangling, AnEntryOfAListMustNotHaveBeenFreed) {
  const Kernel second("second", [](Ptr<Ptr<int>> list) { list[1][2] = 1; });
  std::optional<Buffer<int>> owner(std::in_place, checker, 4);
  const auto view = Buffer<int>::borrow(checker, static_cast<int*>(owner->native_handle()), 4);
  second.launch(checker, {.global = 1}, {out, view});
  expect_report({});
  owner.reset();
  second.launch(checker, {.global = 1}, {out, view});
  expect_report(
      {{"dangling pointer: write of 4 bytes at offset 8 of buffer 'arg0[1]', which has "
        "been freed",
        "list[1][2]"}});
}

/// Runs a kernel of one buffer, `%out`, with $ replaced first by `faulty` and then by `sound`.
void expect_ir_twins(const std::string& body, const char* faulty, const char* sound,
                     const std::string& message, std::int64_t items = 1) {
  const auto run = [&](const char* filling) {
    std::string text = "function \"k\"(%out: ptr.global buffer name=\"out\" pointee=i32) {\n";
    for (const char letter : body) text += letter == '$' ? filling : std::string(1, letter);
    run_reference({parse_function(text + "\nreturn\n}"),
                   {.global = {items, 1, 1}, .local = {items, 1, 1}},
                   {Bytes(16)}},
                  32);
  };
  expect_error<KernelFault>([&] { run(faulty); }, {message});
  EXPECT_NO_THROW(run(sound));
}

TEST(Flags, AConstantMayStandForAnUnsetVariable) {
  expect_ir_twins(R"(%none: i32x2 = const 0 undefined text="v" @"a.cl":3:1
                     %zero: i32 = const 0
                     %lane: i32 = const $
                     %v: i32x2 = insert %none, %zero, %zero
                     %x: i32 = extract %v, %lane
                     store %out, %x align=4)",
                  "1", "0", "a.cl:3:1: note: it comes from 'v', which is not set here");
}

TEST(Flags, ScopedMemoryDanglesOnceItsRegionIsLeft) {
  expect_ir_twins(R"(%one: i32 = const 1
                     %p: ptr.private = block ^b {
                       %own: ptr.private = alloc bytes=4 align=4 text="x" $
                       exit ^b %own
                     }
                     store %p, %one align=4)",
                  "scoped", "", "private array 'x', which is no longer in scope");
}

TEST(Flags, ScopedMemoryIsUnsetInEachRound) {
  expect_ir_twins(R"(%yes: bool = const true
                     %no: bool = const false
                     loop ^l %yes (%first: bool) {
                       %own: ptr.private = alloc bytes=1 align=1 $
                       if ^i %first {
                         store %own, %yes align=1
                         repeat ^l %no
                       } else { exit ^i }
                       %kept: bool = load %own align=1
                       store %out, %kept align=1
                       exit ^l
                     })",
                  "scoped", "", "an uninitialised value is written");
}

TEST(Flags, ABarrierMayNeedAllItemsOrSkipASpace) {
  const std::string start = R"(%id: i32 = local_id
                               %zero: i32 = const 0
                               %first: bool = eq %id, %zero
                               )";
  expect_ir_twins(start + "if ^i %first { return } else { exit ^i }\n barrier $", "all_items", "",
                  "work-item 0 returns without reaching it", 2);
  expect_ir_twins(start + R"(%seen: i32 = load %out align=4
                             barrier $
                             store %out, %seen align=4)",
                  "skips_global", "skips_local", "lacks CLK_GLOBAL_MEM_FENCE", 2);
}

TEST(Provenance, SurvivesArithmeticOnIntegers) {
  const std::string bits = std::to_string(8 * sizeof(void*));
  expect_ir_twins("%address: u" + bits + " = cast %out\n%far: u" + bits + " = const $\n%sum: u" +
                      bits + R"( = add %address, %far
                     %p: ptr.global = cast %sum
                     %one: i32 = const 1
                     store %p, %one align=4)",
                  "4096", "12", "out-of-bounds write of 4 bytes at offset 4096 of buffer 'out'");
}

TEST_F(Divergence, OnlyAnEarlyReturnExcusesAnItemFromABarrier) {
  const auto body = [](Ptr<int>, bool faulty) {
    if (!faulty) if_(local_id() >= 2, [] { return_(); });
    if_(local_id() < 2, [] { barrier(); });
  };
  expect_twins({.global = 4}, body,
               {{"divergent barrier: work-item 2 reaches the end of the kernel", "barrier()"}});
}

TEST_F(Divergence, ItemsMustWaitInTheSameRoundOfEachLoop) {
  const auto body = [](Ptr<int>, bool faulty) {
    for_(0, 2, [&](Int round) {
      for_(0, 1, [&](Int) { if_(round == (faulty ? local_id() : Int(1)), [] { barrier(); }); });
    });
  };
  expect_twins({.global = 2}, body,
               {{"work-item 1 reaches it in another round", "barrier()"},
                {"rounds 1 and 2 of this loop", "for_(0, 2"}});
}

TEST_F(StepLimit, NamesTheLoopThatDoesNotEnd) {
  const ScopedVariable limit("LANEFUSE_CHECK_STEPS", "1000000");
  const auto outer = [](Ptr<int>, bool faulty) {
    Int n = 0;
    while_([&] { return n != (faulty ? 7 : 8); },
           [&] {
             for_(0, 50, [](Int) { barrier(); });
             n += 2;
           });
  };
  expect_twins({.global = 16, .local = 8}, outer, {{"step limit", "while_("}});
  const auto inner = [](Ptr<int> out, bool faulty) {
    for_(0, 4, [&](Int k) {
      const Int goal = select((k == 2) & faulty, Int(1), Int(0));
      while_([&] { return out[0] != goal; }, [] {});
    });
  };
  expect_twins({.global = 4}, inner, {{"raise LANEFUSE_CHECK_STEPS", "while_("}});
}

TEST_F(StepLimit, IsForEachGroupAndLeavesRoomToWait) {
  const ScopedVariable limit("LANEFUSE_CHECK_STEPS", "2000000");
  // Within a group the last item goes first; the faulty twin waits for a later group as well.
  const auto body = [](Ptr<int> out, bool faulty) {
    const Int turn = (faulty ? 63 - group_id() : group_id()) * 64 + 63 - local_id();
    while_([&] { return atomic_load(out) != turn; }, [] { fence(); });
    atomic_add(out, 1);
  };
  expect_twins({.global = 64 * 64, .local = 64}, body, {{"waits for no later group", "while_("}});
  EXPECT_EQ(result(0), 64 * 64);
}

}  // namespace
}  // namespace lanefuse::test
