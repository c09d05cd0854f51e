#include "ir/text.hpp"

#include <fmt/core.h>
#include <lanefuse/error.hpp>

#include "harness/errors.hpp"
#include "harness/random_kernel.hpp"
#include "harness/random_values.hpp"

namespace lanefuse::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::string_view everything = R"(lanefuse.ir 1

function "a \"name\"\\\n\x01\xff"(
  %0: ptr.global buffer name="x" pointee=f32x4 read_only no_alias
  %1: ptr.global table name="list" pointee=u8
  %2: ptr.local local name="shared"
  %3: ptr.constant bytes name="block" bytes=24
  %4: i16x3 scalar name=""
) results=[i32, bool] address_bits=32 subgroup_size=8 group_size=[8, 2, 1] whole_groups per_group {
  %5: i32 = const -7 @"dir/file.cpp":12:3
  %6: bool = const true
  %7: u64 = group_id dim=2
  %8: ptr.global = ptr_add %0, %5 scale=-16
  %9: f32x4 = load %8 align=16 volatile
  %10: f32x2 = swizzle %9, %9 lanes=[7, 0]
  store %2, %10 align=8 streaming
  %11: ptr.constant = alloc bytes=3 align=1 text="table" data=[1, 0, 255]
  %12: i32 = atomic %2, %5 combine=exchange order=acquire_release scope=group
  %13: i32 = loop ^0 %5 (%14: i32) {
    if ^1 %6 @"other.cl":1:0 {
      exit ^0 %14
    } else {
      exit ^1
    }
    %15: i32 = add %14, %12 no_wrap
    repeat ^0 %15
  }
  return %13, %6
}
)";

std::string with_body(std::string_view body) {
  return fmt::format("lanefuse.ir 1\nfunction \"f\"() {{\n{}\n  return\n}}\n", body);
}

void expect_rejected(const std::string& text, std::initializer_list<std::string> parts) {
  expect_error<CompileError>([&] { ir::parse(text, "k.lfir"); }, parts);
}

TEST(Text, KeepsEveryPropertyAndAttribute) {
  const ir::Function function = ir::parse(everything).at(0);
  EXPECT_EQ(function.name, "a \"name\"\\\n\x01\xff");
  EXPECT_EQ(function.parameters[0].pointee, ir::Type(float32, 4));
  EXPECT_STREQ(function.body.body[0].location.file, "dir/file.cpp");
  EXPECT_EQ(function.body.body[0].attributes.imm, 0xfffffff9U);
  // Attributes may be written in any order, and are printed in one.
  std::string expected(everything);
  const std::string_view written = R"(text="table" data=[1, 0, 255])";
  expected.replace(expected.find(written), written.size(), R"(data=[1, 0, 255] text="table")");
  EXPECT_EQ(ir::print(function), expected);
  EXPECT_THAT(ir::print(function, {.locations = false}), Not(HasSubstr("@")));
}

TEST(Text, KeepsTheMeaningOfRandomKernels) {
  for (int seed = 0; seed < 20; ++seed) {
    Trial trial = random_kernel(seed);
    const std::string text = ir::print(trial.kernel);
    const std::vector<Bytes> expected = run_reference(trial, 4);
    trial.kernel = ir::parse(text).at(0);
    EXPECT_EQ(ir::print(trial.kernel), text);
    EXPECT_EQ(first_difference(run_reference(trial, 4), expected), "");
  }
}

TEST(Text, KeepsEveryBitOfAConstant) {
  Dice dice(1);
  for (int round = 0; round < 3000; ++round) {
    const auto type = static_cast<DType>(1 + dice.below(11));
    // Shifted, to reach denormals; inverted, to reach NaN.
    ir::Bits bits = dice.bits() >> (dice.one_in(2) ? dice.below(64) : 0);
    bits = (dice.one_in(4) ? ~bits : bits) & ~ir::Bits{0} >> (64 - 8 * itemsize(type));
    const ir::Function function =
        lang::record("f", [&] { return std::vector{lang::from_bits(type, bits).value()}; });
    const std::string text = ir::print(function);
    ASSERT_EQ(ir::parse(text).at(0).body.body[0].attributes.imm, bits) << text;
  }
}

TEST(Text, WritesNumbersAsAPersonWould) {
  for (const char* constant : {"f32 = const 0.1", "f64 = const 1e+100", "f32 = const -0",
                               "f16 = const -inf", "u8x2 = const 255", "ptr.local = const null"}) {
    const std::string text = with_body(fmt::format("%a: {}", constant));
    EXPECT_THAT(ir::print(ir::parse(text).at(0)), HasSubstr(constant));
  }
}

TEST(Text, ReadsSeveralFunctionsAndComments) {
  const auto functions =
      ir::parse(with_body("; nothing") + "\nfunction \"g\"() { return } ; short");
  ASSERT_EQ(functions.size(), 2U);
  EXPECT_EQ(functions[1].name, "g");
}

TEST(Text, SaysWhereAndWhatIsWrong) {
  expect_rejected("", {"k.lfir:1:1: error: expected 'lanefuse.ir'"});
  expect_rejected("lanefuse.ir 2\n", {":1:13:", "format version"});
  expect_rejected(with_body("  %a: i33 = const 1"), {":3:7:", "'i33' is not a type"});
  expect_rejected(with_body("  %a: i8 = const 128"), {":3:18:", "does not fit"});
  expect_rejected(with_body("  %a: i8x2000 = const 1"), {":3:7:", "lanes"});
  expect_rejected(with_body("  %a: i8 = neg %b"), {":3:17:", "'b' is not a value"});
  expect_rejected(with_body("  jump"), {":3:3:", "not an operation"});
  expect_rejected(with_body("  fence order=lax"), {":3:15:", "relaxed, acquire"});
  expect_rejected(with_body("  print text=\"open"), {":3:14:", "does not end"});
  expect_rejected(with_body("  print text=\"\\q\""), {":3:15:", "unknown escape"});
  expect_rejected(with_body("%a: i8 = const 1\n%a: i8 = const 1"), {":4:2:", "defined twice"});
  expect_rejected(with_body("%a: i8 = const 1\n %b: f32 = neg %a"), {":4:2:", "one type"});
}

TEST(Text, LimitsNesting) {
  std::string deep;
  for (int level = 0; level < 100'000; ++level) deep += fmt::format("block ^{} {{\n", level);
  expect_rejected(with_body(deep), {"nest more than 200"});
}

TEST(Text, ThrowsOnlyCompileErrorsForDamagedText) {
  Dice dice(2);
  int rejected = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text(everything);
    const int at = dice.below(text.size());
    text.replace(at, dice.pick({0, 1, 4, 10'000}),
                 text.substr(dice.below(text.size()), dice.below(4)));
    try {
      ir::parse(text);
    } catch (const CompileError&) {
      ++rejected;
    }
  }
  EXPECT_GT(rejected, 1500);
}

}  // namespace
}  // namespace lanefuse::test
