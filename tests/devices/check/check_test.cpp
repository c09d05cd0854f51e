#include <cmath>

#include <fmt/core.h>
#include <lanefuse/kernel.hpp>

#include "devices/check/open.hpp"
#include "harness/errors.hpp"
#include "harness/launch.hpp"
#include "ir/evaluate.hpp"

namespace lanefuse::test {
namespace {

using ir::Op;
using testing::ElementsAre;

class Check : public testing::Test {
 protected:
  void expect_fault(std::initializer_list<std::string> parts) {
    expect_error<KernelFault>([&] { checker.synchronize(); }, parts);
    EXPECT_NO_THROW(checker.synchronize());
  }

  const Device checker = device("check");
  const Buffer<int> four{checker, {1, 2, 3, 4}};
};

TEST(Reference, GivesTheDefinedResults) {
  const auto on = [](Op op, DType type, ir::Bits a, ir::Bits b = 0) {
    return ir::lane_function(op, type)(a, b, 0);
  };
  EXPECT_EQ(on(Op::Div, int8, 0x80, 0xff), 0x80);
  EXPECT_EQ(on(Op::Div, int8, 0xf9, 2), 0xfd);
  EXPECT_EQ(on(Op::Rem, int8, 0xf9, 2), 0xff);
  EXPECT_EQ(on(Op::Rem, uint32, 7, 0), 0);
  EXPECT_EQ(on(Op::Shr, int16, 0x8000, 17), 0xc000);
  EXPECT_EQ(on(Op::Clz, uint16, 0), 16);
  EXPECT_EQ(on(Op::MulHi, uint64, ~0ULL, ~0ULL), ~0ULL - 1);
  EXPECT_EQ(on(Op::MulHi, int64, ~0ULL, 5), ~0ULL);
  EXPECT_EQ(on(Op::MulHi, int8, 0x80, 0x80), 0x40);
  EXPECT_EQ(on(Op::Min, float32, 0, 0x80000000), 0x80000000);
  EXPECT_EQ(on(Op::Max, float32, 0, 0x80000000), 0);
  EXPECT_TRUE(std::isnan(ir::float_value(float16, on(Op::Max, float16, 0x7c00, 0x7e00))));
  EXPECT_EQ(ir::cast_function(float32, int64)(0x5f000000, 0, 0), ~0ULL >> 1);
  EXPECT_EQ(ir::cast_function(float32, uint8)(0xbf800000, 0, 0), 0);
  // Going through a double would round this twice.
  EXPECT_EQ(ir::cast_function(uint64, float32)(0x1000001000000001, 0, 0), 0x5d800001);
}

TEST_F(Check, ReportsTheLineTheItemAndTheBuffer) {
  const int line = __LINE__ + 3;
  const auto body = [](Ptr<int> out) {
    const Int i = global_id(0) + 2 * global_id(1);
    out[i + 1] = i;
  };
  Kernel("shift", body, {.parameter_names = {"out"}}).launch(checker, {.global = {2, 2}}, four);
  expect_error<KernelFault>(
      [&] { (void)four.to_vector(); },
      {fmt::format("check_test.cpp:{}:", line), "kernel 'shift', work-item (1, 1)",
       "out-of-bounds write of 4 bytes at offset 16 of buffer 'out', which has 16 bytes"});
  EXPECT_THAT(four.to_vector(), ElementsAre(1, 0, 1, 2));
}

TEST_F(Check, TheSameKernelOnAnotherLineReportsThatLine) {
  Kernel("twin", [](Ptr<int> p) { p[9] = 0; }).launch(checker, {.global = 1}, four);
  expect_fault({fmt::format(":{}:", __LINE__ - 1)});
  Kernel("twin", [](Ptr<int> p) { p[9] = 0; }).launch(checker, {.global = 1}, four);
  expect_fault({fmt::format(":{}:", __LINE__ - 1)});
}

TEST_F(Check, APointerCannotStrayIntoItsNeighbour) {
  const Kernel chosen("chosen", [](Ptr<int> a, Ptr<int> b) {
    a[global_id()] = select(global_id() == 0, a, b)[-1 * global_id()];
  });
  chosen.launch(checker, {.global = 2}, four.slice(0, 2), four.slice(2, 2));
  expect_fault({"work-item 1", "read of 4 bytes at offset -4 of buffer 'arg1'"});

  const Kernel listed("listed", [](Ptr<Ptr<int>> all, Int k) { atomic_add(all[k] + 1, 1); });
  listed.launch(checker, {.global = 1}, {four, four.slice(0, 1)}, 1);
  expect_fault({"atomic update", "buffer 'arg0[1]', which has 4 bytes"});
  listed.launch(checker, {.global = 1}, {four}, 1);
  expect_fault({"read", "the list of buffers 'arg0'"});
}

TEST_F(Check, APointerKeepsItsAllocationThroughMemory) {
  for (const int address_bits : {32, int{8 * sizeof(void*)}}) {
    ir::Function kernel = record_kernel([] {
      const lang::Expr first = buffer_parameter("first");
      buffer_parameter("second");
      const lang::Expr cell = lang::allocate(ir::Space::Private, uint64, 1, "cell");
      store(cell, advance(first, lang::constant(int32, 3), int32));
      load(int32, load(first.type(), cell));
    });
    kernel.address_bits = address_bits;
    launch_ir(checker, kernel, 1, 1,
              {argument_for(four.slice(0, 2)), argument_for(four.slice(2, 2))});
    expect_fault({"offset 12 of buffer 'first'"});
  }
}

TEST_F(Check, WatchesEveryAddressSpace) {
  Kernel("k", [] { local_array<float>(8, "tile")[local_id()] = 0; }).launch(checker, {.global = 9});
  expect_fault({"work-item 8", "local array 'tile', which has 32 bytes"});
  Kernel("k", [] { private_array<double>(2)[2] += 1; }).launch(checker, {.global = 1});
  expect_fault({"read of 8 bytes at offset 16 of a private array"});
  Kernel("k", [] { *Ptr<int>() = 1; }).launch(checker, {.global = 1});
  expect_fault({"address 0x0, which is in no buffer"});
}

TEST_F(Check, ReportsMisalignmentAndWritesToReadOnlyMemory) {
  Kernel("k", [](Ptr<int> p) {
    *(p + 1).as<Vec<int, 2>>() = 0;
  }).launch(checker, {.global = 1}, four);
  expect_fault({"misaligned write", "offset 4", "aligned to 8 bytes"});
  ir::Function kernel =
      record_kernel([] { store(buffer_parameter("in"), lang::constant(int32, 0)); });
  kernel.parameters[0].read_only = true;
  launch_ir(checker, kernel, 1, 1, {argument_for(four)});
  expect_fault({"buffer 'in', which is read-only"});
}

TEST_F(Check, ReportsItemsThatWaitInDifferentPlaces) {
  const auto halves = [](auto wait) {
    return Kernel("k", [=] { if_(local_id() < 2, wait, [] { barrier(); }); });
  };
  halves([] { barrier(); }).launch(checker, {.global = 4});
  expect_fault({"work-item 0: divergent barrier: work-item 2 waits elsewhere",
                "note: work-item 2 waits at this barrier"});
  halves([] { subgroup_any(true); }).launch(checker, {.global = 4});
  expect_fault({"divergent subgroup_reduce"});
}

TEST_F(Check, AnItemMaySpinUntilALaterOneActs) {
  const Kernel kernel("spin", [](Ptr<int> p) {
    while_([&] { return atomic_load(p) != 4 - global_id(); }, [] {});
    atomic_add(p, 1);
  });
  kernel.launch(checker, {.global = 4}, four);
  EXPECT_EQ(four.to_vector()[0], 5);
}

TEST_F(Check, MaskedLanesTouchNothing) {
  ir::Function kernel = record_kernel([] {
    ir::Builder& builder = lang::builder();
    const lang::Expr values = buffer_parameter("values");
    lang::Exprs lanes;
    for (int k = 0; k < 256; ++k) lanes.push_back(lang::constant(int32, k));
    const lang::Expr index = lang::pack(lanes);
    const ir::Value mask = (index < 4).value();
    const ir::Value reversed = builder.ptr_add(values.value(), (3 - index).value(), 4);
    const lang::Expr loaded = builder.emit(Op::Load, index.type(), {reversed, mask}, {.align = 4});
    const lang::Expr total = builder.emit(Op::Reduce, int32, {loaded.value()});
    const lang::Expr spread = builder.emit(Op::Splat, index.type(), {total.value()});
    builder.emit_effect(Op::Store, {values.value(), (loaded + spread).value(), mask},
                        {.align = 16});
  });
  kernel.per_group = true;
  launch_ir(checker, kernel, 256, 256, {argument_for(four)});
  EXPECT_THAT(four.to_vector(), ElementsAre(14, 13, 12, 11));
}

TEST_F(Check, FollowsTheTraitsItIsGiven) {
  backend::Traits traits = check::default_traits();
  traits.subgroup_size = 4;
  traits.has_float64 = false;
  runtime::Context context("narrow", check::open_check(traits));
  const Device narrow(context);
  const Buffer<int> out(narrow, 6);
  Kernel("k", [](Ptr<int> p) {
    p[global_id()] = subgroup_reduce(Int(1));
  }).launch(narrow, {.global = 6}, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(4, 4, 4, 4, 2, 2));
  EXPECT_FALSE(narrow.supports(float64));
}

}  // namespace
}  // namespace lanefuse::test
