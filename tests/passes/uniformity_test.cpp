#include "passes/uniformity.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "harness/run_ir.hpp"

namespace lanefuse::test {
namespace {

using passes::Shape;
using enum passes::Uniformity;

/// The shape of what `body` prints.
Shape shape_in(std::string_view body) {
  const ir::Function function = parse_function(fmt::format(R"(
    function "f"(%p: ptr.global buffer, %n: i32 scalar, %b: bool scalar) address_bits=64 {{
      %lane: i32 = lane_id
      %group: i32 = group_id
      %three: i32 = const 3
      %differs: bool = lt %lane, %n
      {}
      return
    }})",
                                                           body));
  ir::Value printed;
  ir::walk(function.body, [&](const ir::Instruction& instruction) {
    if (instruction.op == ir::Op::Print) printed = instruction.operands[0];
  });
  return passes::UniformityAnalysis(function).shape(printed);
}

Shape shape_of_r(const std::string& body) { return shape_in(body + "\nprint %r text=\"{}\""); }

TEST(Uniformity, FollowsTheWidestSource) {
  EXPECT_EQ(shape_of_r("%r: i32 = add %n, %three"), Shape{Launch});
  EXPECT_EQ(shape_of_r("%r: i32 = add %n, %group"), Shape{Group});
  EXPECT_EQ(shape_of_r("%r: i32 = subgroup_reduce %lane"), Shape{Subgroup});
  EXPECT_EQ(shape_of_r("%r: i32 = shuffle %lane, %n"), Shape{Subgroup});
  EXPECT_EQ(shape_of_r("%r: i32 = mul %n, %lane"), Shape{Varying});
  EXPECT_EQ(shape_of_r("%r: i32 = atomic %p, %n"), Shape{Varying});
}

TEST(Uniformity, FollowsStridesAndWhereTheyMayWrap) {
  const std::string index = "%m: i32 = mul %lane, %three no_wrap\n%i: i32 = sub %n, %m";
  const std::string address = "\n%r: ptr.global = ptr_add %p, %i scale=4";
  EXPECT_EQ(shape_of_r(index + " no_wrap" + address), (Shape{Varying, -12}));
  EXPECT_EQ(shape_of_r(index + "\n%r: i32 = neg %i"), (Shape{Varying, 3, true}));
  EXPECT_EQ(shape_of_r(index + address), (Shape{Varying, -12, false, true}));
}

TEST(Uniformity, FollowsControlFlow) {
  EXPECT_EQ(shape_of_r("%r: i32 = if ^i %b { exit ^i %n } else { exit ^i %group }"), Shape{Group});
  EXPECT_EQ(shape_of_r("%r: i32 = if ^i %differs { exit ^i %n } else { exit ^i %three }"),
            Shape{Varying});
}

TEST(Uniformity, KeepsACounterUniformOnlyInsideALoopThatLanesLeaveApart) {
  const std::string_view loop = R"(
    %r: i32 = loop ^l %n (%k: i32) {{
      if ^i %differs {{ exit ^l %k }} else {{ exit ^i }}
      {}
      %next: i32 = add %k, %three
      repeat ^l %next
    }})";
  EXPECT_EQ(shape_in(fmt::format(fmt::runtime(loop), "print %k text=\"{}\"")), Shape{Launch});
  EXPECT_EQ(shape_of_r(fmt::format(fmt::runtime(loop), "")), Shape{Varying});
}

}  // namespace
}  // namespace lanefuse::test
