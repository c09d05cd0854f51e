#include "ir/verify.hpp"

#include <fmt/core.h>
#include <lanefuse/error.hpp>

#include "harness/errors.hpp"
#include "harness/run_ir.hpp"

namespace lanefuse::test {
namespace {

ir::Function with_body(std::string_view body, std::string_view properties = "") {
  return parse_function(
      fmt::format("function \"f\"(%p: ptr.global buffer, %c: ptr.constant buffer, %i: i32 scalar, "
                  "%f: f32 scalar, %b: bool scalar, %v: f32x3 scalar) {} {{\n{}\nreturn\n}}",
                  properties, body));
}

void expect_rejected(std::string_view body, std::string rule, std::string_view properties = "") {
  SCOPED_TRACE(body);
  expect_error<CompileError>([&] { with_body(body, properties); }, {std::move(rule)});
}

TEST(Verify, RejectsWrongTypes) {
  expect_rejected("%r: i32 = add %i, %f", "one type");
  expect_rejected("%r: i32 = add %i", "number of operands");
  expect_rejected("add %i, %i", "number of results");
  expect_rejected("%r: bool = add %b, %b", "integers or floats");
  expect_rejected("%r: f32 = shl %f, %f", "takes integers");
  expect_rejected("%r: i32 = sqrt %i", "takes floats");
  expect_rejected("%r: bool = lt %v, %v", "a bool for each lane");
  expect_rejected("%r: i32 = select %i, %i, %i", "condition");
  expect_rejected("%r: u8 = const 256", "do not fit");
  expect_rejected("%r: i32 = cast %p", "address width");
  expect_rejected("%r: i32 = cast %v", "lane count");
  expect_rejected("%r: i64 = bitcast %f", "size");
  expect_rejected("%r: ptr.local = ptr_add %p, %i", "same space");
  expect_rejected("%r: i16 = global_id", "32 or 64");
  expect_rejected("%r: i32 = global_id dim=3", "dimension");
  expect_rejected("%r: f32x3 = shuffle %v, %i", "scalar");
  expect_rejected("print %i text=\"none\"", "one {} for each");
}

TEST(Verify, RejectsWrongVectorOperations) {
  expect_rejected("%r: f32x3 = pack %f, %f", "one scalar for each lane");
  expect_rejected("%r: f32 = extract %f, %i", "takes a vector");
  expect_rejected("%r: f32x2 = swizzle %v, %v lanes=[0, 6]", "out of range");
  expect_rejected("%r: f32 = reduce %v", "power of two");
}

TEST(Verify, RejectsWrongAccesses) {
  expect_rejected("%r: f32 = load align=4", "number of operands");
  expect_rejected("%r: f32 = load %i align=4", "pointer");
  expect_rejected("%r: f32 = load %p align=3", "alignment");
  expect_rejected("%r: f32x3 = load %p, %b align=4", "mask");
  expect_rejected("store %c, %f align=4", "constant memory");
  expect_rejected("prefetch %c", "global memory");
  expect_rejected("%r: bool = atomic %p, %b", "32 or 64 bits");
  expect_rejected("%r: u32x4 = atomic_load %p", "u64x2");
  expect_rejected("%w: u64x2 = const 1\n%r: u64x2 = atomic %p, %w", "32 or 64 bits");
  expect_rejected("%own: ptr.private = alloc bytes=16 align=16\n%r: u64x2 = atomic_load %own",
                  "global or local");
  expect_rejected("%r: f32 = atomic %p, %f combine=xor", "does not suit");
  expect_rejected("%r: ptr.global = alloc bytes=4 align=4", "private, local or constant");
  expect_rejected("%r: ptr.constant = alloc bytes=4 align=4 data=[1]", "data");
}

TEST(Verify, RejectsWrongStructure) {
  expect_rejected("block ^a {\n}", "must end with");
  expect_rejected("return\nfence", "nothing may follow");
  expect_rejected("block ^a { return %i }", "function's results");
  expect_rejected("block ^a {\n%x: i32 = neg %i\nexit ^a\n}\n%y: i32 = neg %x",
                  "outside its region");
  expect_rejected("%x: i32 = block ^a { exit ^a %x }", "before its definition");
  expect_rejected("block ^a { exit ^a }\nblock ^b { exit ^a }", "no enclosing");
  expect_rejected("%x: i32 = block ^a { exit ^a %f }", "construct's results");
  expect_rejected("block ^a { repeat ^a }", "only a loop");
  expect_rejected("loop ^a %i (%x: f32) { exit ^a }", "same type");
  expect_rejected("loop ^a %i (%x: i32) { repeat ^a }", "loop's arguments");
  expect_rejected("%x: i32 = var %i\n%y: i32 = neg %x", "variable");
  expect_rejected("%x: i32 = get %i", "variable");
}

TEST(Verify, RejectsWrongProperties) {
  expect_rejected("", "address width", "address_bits=16");
  expect_rejected("", "subgroup size", "subgroup_size=24");
  expect_rejected("", "group size", "group_size=[4, 0, 1]");
  expect_rejected("barrier", "once for each group", "per_group");
  expect_error<CompileError>([] { parse_function("function \"f\"(%p: i32 buffer) { return }"); },
                             {"does not suit its kind"});
}

TEST(Verify, NamesTheKernelTheInstructionAndItsLine) {
  ir::Function function = with_body("%r: i32 = neg %i @\"user.cpp\":7:1");
  ir::verify(function);
  function.body.body[0].operands[0].id = 1000;
  expect_error<CompileError>([&] { ir::verify(function); },
                             {"kernel 'f'", "neg(i32) -> i32", "user.cpp:7"});
}

}  // namespace
}  // namespace lanefuse::test
