#include <fmt/core.h>
#include <lanefuse/error.hpp>

#include "harness/errors.hpp"
#include "harness/run_ir.hpp"
#include "ir/text.hpp"
#include "passes/passes.hpp"
#include "passes/pipeline.hpp"

namespace lanefuse::test {
namespace {

using namespace passes;

ir::Function with_body(std::string_view body, std::string_view properties = "") {
  return parse_function(fmt::format(
      "function \"f\"(%p: ptr.global buffer, %x: i32 scalar, %u: u32 scalar, %f: f32 scalar, "
      "%b: bool scalar) {} {{\n{}\nreturn\n}}",
      properties, body));
}

void expect_result(std::initializer_list<void (*)(ir::Function&)> passes, std::string_view before,
                   std::string_view after, std::string_view properties = "") {
  ir::Function function = with_body(before, properties);
  for (const auto pass : passes) pass(function);
  EXPECT_EQ(ir::print(function), ir::print(with_body(after, properties)));
}

/// Both define %r.
void expect_folded(std::string before, std::string after, std::string_view properties = "") {
  const char* use = "\nstore %p, %r align=4";
  expect_result({fold, remove_dead_code}, before + use, after + use, properties);
}

void expect_kept(const std::string& code) { expect_folded(code, code); }

TEST(Fold, DropsAChoiceThatIsMadeTwice) {
  expect_folded(R"(
    %one: i32 = const 1
    %two: i32 = const 2
    %inner: i32 = select %b, %x, %one
    %r: i32 = select %b, %inner, %two)",
                R"(
    %two: i32 = const 2
    %r: i32 = select %b, %x, %two)");
}

TEST(Fold, KeepsUndefinedConstantsThatTellTheirOrigins) {
  const std::string code = R"(
    %first: i32 = const 0 undefined text="a stray read" @"a.cpp":1:1
    %second: i32 = const 0 undefined text="a stray read" @"a.cpp":2:1
    %sum: i32 = add %x, %first
    %r: i32 = add %sum, %second
    store %p, %r align=4)";
  expect_result({fold, merge_common, remove_dead_code}, code, code);
}

TEST(PromoteMemory, TurnsFixedOffsetsIntoValues) {
  expect_result({promote_memory, remove_dead_code}, R"(
    %pair: ptr.private = alloc bytes=8 align=4 scoped
    %one: i32 = const 1
    %second: ptr.private = ptr_add %pair, %one scale=4
    store %pair, %x align=4
    store %second, %f align=4
    %bits: u32 = load %second align=4
    store %p, %bits align=4
    %table: ptr.constant = alloc bytes=4 align=2 data=[1, 0, 2, 1]
    %entry: ptr.constant = ptr_add %table, %one scale=2
    %known: u16 = load %entry align=2
    store %p, %known align=2)",
                R"(
    %bits: u32 = bitcast %f
    store %p, %bits align=4
    %known: u16 = const 258
    store %p, %known align=2)");
}

TEST(PromoteMemory, LeavesWhatItCannotFollow) {
  for (const char* use :
       {"%at: ptr.private = ptr_add %a, %x scale=4\nstore %at, %x align=4", "store %p, %a align=8",
        "store %a, %x align=4 volatile",
        "%k: i32 = const 2\n%at: ptr.private = ptr_add %a, %k scale=1\nstore %at, %x align=2",
        "%k: i32 = const 2\n%at: ptr.private = ptr_add %a, %k scale=4\nstore %at, %x align=4"}) {
    const std::string code = fmt::format(
        "%a: ptr.private = alloc bytes=8 align=4\n{}\n%r: i32 = load %a align=4\nstore %p, %r "
        "align=4",
        use);
    expect_result({promote_memory}, code, code);
  }
}

TEST(PromoteVariables, CarriesThemThroughLoopsAndBranches) {
  expect_result({promote_variables}, R"(
    %v: i32 = var %x
    loop ^l {
      if ^i %b { exit ^l } else {
        %old: i32 = get %v
        %new: i32 = neg %old
        set %v, %new
        exit ^i
      }
      repeat ^l
    }
    %r: i32 = get %v
    store %p, %r align=4)",
                R"(
    %r: i32 = loop ^l %x (%old: i32) {
      %next: i32 = if ^i %b { exit ^l %old } else {
        %new: i32 = neg %old
        exit ^i %new
      }
      repeat ^l %next
    }
    store %p, %r align=4)");
}

TEST(Fold, WorksOutConstants) {
  expect_folded("%a: u8 = const 200\n%s: u8 = add %a, %a\n%r: f32 = cast %s",
                "%r: f32 = const 144");
  expect_folded("%a: i32 = const 5\n%z: i32 = const 0\n%r: i32 = div %a, %z", "%r: i32 = const 0");
  expect_kept("%a: f32 = const 1\n%r: f32 = exp %a");
}

TEST(Fold, AppliesOnlyExactIdentities) {
  expect_folded("%o: i32 = const 1\n%m: i32 = mul %o, %x\n%r: i32 = neg %m", "%r: i32 = neg %x");
  expect_folded("%c: f32 = const 4\n%r: f32 = div %f, %c",
                "%c: f32 = const 0.25\n%r: f32 = mul %f, %c");
  expect_folded("%c: u32 = const 8\n%r: u32 = div %u, %c",
                "%c: u32 = const 3\n%r: u32 = shr %u, %c");
  expect_folded(
      "%v: i32x2 = pack %x, %x\n%k: i32 = const 1\n%e: i32 = extract %v, %k\n%r: i32 = neg %e",
      "%r: i32 = neg %x");
  expect_kept("%c: f32 = const 0\n%r: f32 = add %f, %c");
  expect_kept("%c: f32 = const 0\n%r: f32 = mul %f, %c");
  expect_kept("%c: f32 = const 3\n%r: f32 = div %f, %c");
  expect_kept("%r: f32 = sub %f, %f");
}

TEST(Fold, WidensOnlySumsThatCannotWrap) {
  expect_folded("%c: i32 = const 3\n%s: i32 = add %x, %c no_wrap\n%r: i64 = cast %s",
                "%w: i64 = cast %x\n%c: i64 = const 3\n%r: i64 = add %w, %c no_wrap");
  expect_kept("%c: i32 = const 3\n%s: i32 = add %x, %c\n%r: i64 = cast %s");
}

TEST(Fold, AddsSmallIntegersNarrowlyWhileTheyFit) {
  expect_folded("%h: i16 = cast %x\n%w: i64 = cast %h\n%r: i64 = add %w, %w", R"(
    %h: i16 = cast %x
    %left: i32 = cast %h
    %right: i32 = cast %h
    %sum: i32 = add %left, %right
    %r: i64 = cast %sum)");
  expect_kept("%w: i64 = cast %x\n%r: i64 = add %w, %w");
  expect_kept("%h: i16 = cast %x\n%w: u64 = cast %h\n%r: u64 = add %w, %w");

  std::string doublings = "%h: i16 = load %p align=2\n%v0: i64 = cast %h\n";
  for (int k = 0; k < 20; ++k)
    doublings += fmt::format("%v{1}: i64 = add %v{0}, %v{0}\n", k, k + 1);
  Trial trial = {parse_function("function \"f\"(%p: ptr.global buffer) {\n" + doublings +
                                "store %p, %v20 align=8\nreturn\n}"),
                 {.global = {1, 1, 1}, .local = {1, 1, 1}},
                 {to_bytes(std::vector<std::int64_t>{-32768})}};
  fold(trial.kernel);
  EXPECT_EQ(from_bytes<std::int64_t>(run_reference(trial, 1)[0])[0], -32768LL * (1 << 20));
}

TEST(ExposeDisplacements, SplitsOnlySumsThatCannotWrap) {
  const auto access = [](std::string_view flag) {
    return fmt::format(R"(
      %y: i32 = cast %u
      %eight: i32 = const 8
      %near: i32 = add %x, %eight no_wrap
      %index: i32 = add %y, %near {}
      %at: ptr.global = ptr_add %p, %index scale=4
      store %at, %f align=4)",
                       flag);
  };
  expect_result({expose_displacements, remove_dead_code}, access(""), access(""));
  expect_result({expose_displacements, remove_dead_code}, access("no_wrap"), R"(
    %y: i32 = cast %u
    %eight: i32 = const 8
    %first: ptr.global = ptr_add %p, %x scale=4
    %second: ptr.global = ptr_add %first, %y scale=4
    %at: ptr.global = ptr_add %second, %eight scale=4
    store %at, %f align=4)");
}

TEST(Fold, TakesConstantBranches) {
  expect_folded(
      "%t: bool = const false\n%r: i32 = if ^i %t { return } else {\n%n: i32 = neg %x\nexit ^i "
      "%n\n}",
      "%r: i32 = neg %x");
}

TEST(Fold, AnswersQueriesThatTheFunctionFixes) {
  expect_folded("%r: i32 = local_size dim=1", "%r: i32 = const 2", "group_size=[8, 2, 1]");
  expect_folded("%r: i32 = local_id dim=2", "%r: i32 = const 0", "group_size=[8, 2, 1]");
  expect_folded("%r: i32 = subgroup_size", "%r: i32 = const 16", "subgroup_size=16");
  expect_folded("%r: i32 = global_offset", "%r: i32 = const 0", "whole_groups");
  expect_kept("%r: i32 = local_size");
}

std::string halving_loop(int from) {
  return fmt::format(R"(
    %first: i32 = const {}
    %zero: i32 = const 0
    %one: i32 = const 1
    loop ^l %first (%k: i32) {{
      %done: bool = eq %k, %zero
      if ^i %done {{ exit ^l }} else {{ exit ^i }}
      store %p, %k align=4
      %next: i32 = shr %k, %one
      repeat ^l %next
    }})",
                     from);
}

TEST(UnrollLoops, UnrollsOnlyShortOnes) {
  expect_result({unroll_loops, fold, remove_dead_code}, halving_loop(2),
                "%a: i32 = const 2\nstore %p, %a align=4\n%c: i32 = const 1\nstore %p, %c align=4");
  expect_result({unroll_loops}, halving_loop(1 << 20), halving_loop(1 << 20));
}

TEST(HoistInvariants, MovesArithmeticAsFarAsItCanAndLeavesLoads) {
  expect_result({hoist_invariants}, R"(
    loop ^outer %x (%i: i32) {
      loop ^inner {
        %n: i32 = neg %x
        %s: i32 = add %n, %i
        %l: i32 = load %p align=4
        repeat ^outer %s
      }
      exit ^outer
    })",
                R"(
    %n: i32 = neg %x
    loop ^outer %x (%i: i32) {
      %s: i32 = add %n, %i
      loop ^inner {
        %l: i32 = load %p align=4
        repeat ^outer %s
      }
      exit ^outer
    })");
}

TEST(MergeCommon, MergesOnlyEqualVisiblePureInstructions) {
  const std::string_view code = R"(
    block ^a {{
      %hidden: i32 = neg %x
      exit ^a
    }}
    %n: i32 = neg %x
    %s: i32 = add %n, %x
    {}
    %promised: i32 = add %n, %x no_wrap
    %l: i32 = load %p align=4
    store %p, %{} align=4
    %again: i32 = load %p align=4)";
  expect_result({merge_common}, fmt::format(fmt::runtime(code), "%t: i32 = add %x, %n", "t"),
                fmt::format(fmt::runtime(code), "", "s"));
}

TEST(RemoveDeadCode, DropsCyclesAndConstructsButKeepsEffects) {
  expect_result({remove_dead_code}, R"(
    %unused: i32, %r: i32 = loop ^l %x, %x (%dead: i32, %i: i32) {
      if ^i %b { exit ^l %dead, %i } else { exit ^i }
      %d: i32 = neg %dead
      %j: i32 = not %i
      repeat ^l %d, %j
    }
    if ^idle %b {
      %l: i32 = load %p align=4
      exit ^idle
    } else { exit ^idle }
    %v: i32 = load %p align=4 volatile
    %a: i32 = atomic %p, %r)",
                R"(
    %r: i32 = loop ^l %x (%i: i32) {
      if ^i %b { exit ^l %i } else { exit ^i }
      %j: i32 = not %i
      repeat ^l %j
    }
    %v: i32 = load %p align=4 volatile
    %a: i32 = atomic %p, %r)");
}

TEST(Pipeline, SkipsDisabledPassesUnlessTheyAreRequired) {
  ir::Function function = with_body("%unused: i32 = neg %x");
  run(scalar_passes(), function, std::vector<std::string>{"dead-code", "of-another-device"});
  EXPECT_EQ(function.body.body.size(), 2U);
  run(scalar_passes(), function);
  EXPECT_EQ(function.body.body.size(), 1U);
  expect_error<InvalidArgument>(
      [&] { run(scalar_passes(), function, std::vector<std::string>{"ssa"}); },
      {"'ssa' cannot be disabled"});
}

TEST(Pipeline, NamesAPassThatBreaksTheFunction) {
  ir::Function function = with_body("");
  const Pipeline faulty = {{"truncate", [](ir::Function& f) { f.body.body.clear(); }}};
  expect_error<InternalError>([&] { run(faulty, function); }, {"pass 'truncate'"});
}

}  // namespace
}  // namespace lanefuse::test
