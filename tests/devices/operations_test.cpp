// Every device against the reference meaning of each operation, on the awkward values of each type.

#include <cmath>
#include <cstring>

#include <gmock/gmock.h>
#include <lanefuse/error.hpp>

#include "harness/devices.hpp"
#include "harness/every_operation.hpp"
#include "harness/launch.hpp"
#include "harness/run_ir.hpp"
#include "lang/flow.hpp"

namespace lanefuse::test {
namespace {

using ir::Bits;
using ir::Op;
using lang::Expr;

using Operations = OnEachDevice;
LANEFUSE_ON_EACH_DEVICE(Operations);

double opencl_ulp_limit(Op op) {
  switch (op) {
    case Op::Log1p:
    case Op::Cbrt: return 2;
    case Op::Exp:
    case Op::Exp2:
    case Op::Exp10:
    case Op::Expm1:
    case Op::Log:
    case Op::Log2:
    case Op::Log10: return 3;
    case Op::Tan:
    case Op::Atan:
    case Op::Tanh:
    case Op::Atanh: return 5;
    case Op::Atan2: return 6;
    case Op::Pow:
    case Op::Tgamma:
    case Op::Lgamma:
    case Op::Erf:
    case Op::Erfc: return 16;
    default: return 4;
  }
}

TEST_P(Operations, MatchTheReferenceOnAwkwardValues) {
  expect_operations_right(device().context().device(), opencl_ulp_limit);
}

TEST_P(Operations, ConstantsKeepTheirBits) {
  std::vector<Bits> expected;
  const ir::Function kernel = record_kernel([&] {
    const Expr out = buffer_parameter("out");
    for (const DType type : all_types) {
      if (!device().supports(type)) continue;
      for (const Bits bits : awkward_values(type)) {
        store(advance(out, lang::constant(int32, expected.size()), uint64),
              lang::from_bits(type, bits));
        expected.push_back(bits);
      }
    }
  });
  const Buffer<Bits> out(device(), expected.size());
  launch_ir(device(), kernel, 1, 1, {argument_for(out)});
  EXPECT_EQ(out.to_vector(), expected);
}

// A device's own compiler can find constants that the passes here do not.
TEST_P(Operations, DivisionByAZeroThatTheDeviceFindsGivesNaNs) {
  for (const DType type : {float16, float32, float64}) {
    if (!device().supports(type)) continue;
    const ir::Function kernel = record_kernel([&] {
      const Expr out = buffer_parameter("out");
      const Expr zero = cast(type, lang::constant(int32, 0));
      const Expr one = cast(type, lang::constant(int32, 1));
      int stored = 0;
      for (const Expr x : {zero / zero, one / zero * zero, (one + one) / -zero + one / zero}) {
        for (const Expr holds : {x != x, !(x == x), !(x <= x)})
          store(advance(out, lang::constant(int32, stored++), int32), cast(int32, holds));
      }
    });
    const Trial trial = {kernel, {.global = {1, 1, 1}, .local = {1, 1, 1}}, {Bytes(9 * 4)}};
    for (const bool prescheduled : {false, true}) {
      const std::vector<Bytes> results =
          run_ir(device().context().device(), trial,
                 {.prescheduled = prescheduled, .disabled_passes = {"fold"}});
      EXPECT_THAT(from_bytes<int>(results[0]), testing::Each(1)) << type;
    }
  }
}

/// Copies a vector, with its lanes reversed, to the same place in another buffer.
void copy_reversed(Expr to, Expr from, ir::Type type, std::uint32_t align) {
  ir::Builder& builder = lang::builder();
  const Expr loaded = builder.emit(Op::Load, type, {from.value()}, {.align = align});
  lang::Exprs lanes;
  for (int k = type.lanes - 1; k >= 0; --k) lanes.push_back(extract(loaded, k));
  builder.emit_effect(Op::Store, {to.value(), lang::pack(lanes).value()}, {.align = align});
}

TEST_P(Operations, VectorsMoveAtEveryAlignment) {
  for (const DType type : {bool_, int8, float16, float32, int64}) {
    std::vector<std::uint8_t> in(25 * 256);
    for (std::size_t i = 0; i < in.size(); ++i) in[i] = i * i / 7 % (type == bool_ ? 2 : 251);
    std::vector<std::uint8_t> expected(in.size());
    const int size = itemsize(type);
    const ir::Function kernel = record_kernel([&] {
      const Expr from = buffer_parameter("from");
      const Expr to = buffer_parameter("to");
      int slot = 0;
      for (const int lanes : {1, 2, 3, 8, 16}) {
        for (const int align : {1, 2, 4, 8, 16}) {
          const int at = 256 * slot++ + align;
          const Expr offset = lang::constant(int32, at);
          copy_reversed(advance(to, offset, uint8), advance(from, offset, uint8), {type, lanes},
                        align);
          for (int k = 0; k < lanes; ++k) {
            std::memcpy(&expected[at + k * size], &in[at + (lanes - 1 - k) * size], size);
          }
        }
      }
    });
    const Buffer from(device(), in);
    const Buffer<std::uint8_t> to(device(), in.size());
    launch_ir(device(), kernel, 1, 1, {argument_for(from), argument_for(to)});
    EXPECT_TRUE(to.to_vector() == expected) << type;
  }
}

TEST_P(Operations, MemoryIsBytesWhateverTypeWroteIt) {
  const ir::Function kernel = record_kernel([] {
    const Expr a = buffer_parameter("a");
    const Expr alias = buffer_parameter("alias");
    store(a, lang::constant(int32, 5));
    store(alias, lang::constant(float32, 1));
    const Expr word = load(int32, a);
    const Expr halves = bitcast({uint16, 2}, word);
    store(advance(a, lang::constant(int32, 1), int32), word + cast(int32, extract(halves, 1)));
  });
  const Buffer<int> cells(device(), 2);
  launch_ir(device(), kernel, 1, 1, {argument_for(cells), argument_for(cells)});
  EXPECT_THAT(cells.to_vector(), testing::ElementsAre(0x3f800000, 0x3f803f80));
}

TEST_P(Operations, PrefetchesChangeNothingWhereverTheyPoint) {
  const ir::Function kernel = record_kernel([] {
    const Expr out = buffer_parameter("out");
    const Expr i = lang::query(Op::GlobalId, int32);
    for (const Expr index : {i, i * 100, i * i, i - 9999, lang::constant(int32, 1 << 28)}) {
      lang::if_(i % 3 != 0, [&] { prefetch(advance(out, index, int32)); });
    }
    store(advance(out, i, int32), i + 1);
  });
  const Buffer<int> out(device(), 5);
  launch_ir(device(), kernel, 5, 5, {argument_for(out)});
  EXPECT_THAT(out.to_vector(), testing::ElementsAre(1, 2, 3, 4, 5));
}

TEST_P(Operations, LocalByteAndConstantBlocksReachTheKernel) {
  using Kind = ir::Parameter::Kind;
  const ir::Function kernel = record_kernel([] {
    const auto pointer = ir::Type::pointer;
    const Expr first =
        lang::parameter(pointer(ir::Space::Local), {.name = "first", .kind = Kind::Local});
    const Expr block = lang::parameter(pointer(ir::Space::Constant),
                                       {.name = "block", .kind = Kind::Bytes, .bytes = 3});
    const Expr second =
        lang::parameter(pointer(ir::Space::Local), {.name = "second", .kind = Kind::Local});
    const Expr out = buffer_parameter("out");
    const Expr table = lang::builder().emit(Op::Alloc, pointer(ir::Space::Constant), {},
                                            {.imm = 3, .align = 1, .data = {10, 20, 30}});
    const Expr i = lang::query(Op::LocalId, int32);
    store(advance(first, i, uint8), load(uint8, advance(block, i, uint8)));
    store(advance(second, i, int32), cast(int32, load(uint8, advance(table, i, uint8))));
    plain_barrier();
    store(advance(out, i + 100, int32), cast(int32, load(uint8, advance(first, 2 - i, uint8))) +
                                            load(int32, advance(second, (i + 1) % 3, int32)));
  });
  const std::array<std::uint8_t, 3> block = {1, 2, 3};
  const Buffer<int> out(device(), 3);
  std::vector<backend::Argument> arguments = {
      {.bits = 3}, {.bytes = std::as_bytes(std::span(block))}, {.bits = 12}, argument_for(out)};
  arguments[3].start = -400;
  launch_ir(device(), kernel, 3, 3, arguments);
  EXPECT_THAT(out.to_vector(), testing::ElementsAre(23, 32, 11));

  arguments[2].bits = device().context().traits().local_memory_bytes;
  EXPECT_THROW(launch_ir(device(), kernel, 3, 3, arguments), InvalidArgument);
}

TEST_P(Operations, SubgroupsAddInTheStatedOrder) {
  LANEFUSE_NEEDS_IEEE_FLOATS();
  const auto term = [](int i) {
    return std::ldexp(static_cast<float>(i * 37 % 101 - 50), i * 5 % 23) / 3;
  };
  std::vector<float> values(64);
  for (int i = 0; i < 64; ++i) values[i] = term(i);
  const int width = device().context().traits().subgroup_size;
  std::vector<float> expected = values;
  for (int half = width / 2; half > 0; half /= 2) {
    const std::vector<float> before = expected;
    for (int i = 0; i < 64; ++i) expected[i] = before[i] + before[i ^ half];
  }
  for (const bool whole : {false, true}) {
    ir::Function kernel = record_kernel([] {
      const Expr own =
          advance(buffer_parameter("values"), lang::query(Op::GlobalId, int32), float32);
      store(own, subgroup_reduce(ir::Combine::Add, load(float32, own)));
    });
    kernel.whole_groups = whole;
    kernel.group_size = {64, 1, 1};
    const Buffer sums(device(), values);
    launch_ir(device(), kernel, 64, 64, {argument_for(sums)});
    EXPECT_EQ(sums.to_vector(), expected);
  }
}

TEST_P(Operations, LoopArgumentsChangeAtOnceAndOuterLoopsRepeat) {
  using Values = std::vector<ir::Value>;
  const ir::Function kernel = record_kernel([] {
    ir::Builder& builder = lang::builder();
    const Expr i = lang::query(Op::GlobalId, int32);
    const Values start = {i.value(), builder.integer(int32, 1), builder.integer(int32, 2),
                          builder.integer(int32, 3)};
    const std::array<ir::Type, 1> result = {int32};
    const Values digits =
        builder.loop(start, result, [&](ir::Label outer, std::span<const ir::Value> v) {
          const Expr left = v[0];
          builder.loop({}, {}, [&](ir::Label, std::span<const ir::Value>) {
            lang::if_(left > 0,
                      [&] { builder.repeat(outer, {(left - 1).value(), v[2], v[3], v[1]}); });
            builder.exit(outer, {(Expr(v[1]) * 100 + Expr(v[2]) * 10 + Expr(v[3])).value()});
            return Values{};
          });
          return Values(v.begin(), v.end());
        });
    store(advance(buffer_parameter("out"), i, int32), digits[0]);
  });
  const Buffer<int> out(device(), 4);
  launch_ir(device(), kernel, 4, 4, {argument_for(out)});
  EXPECT_THAT(out.to_vector(), testing::ElementsAre(123, 231, 312, 123));
}

}  // namespace
}  // namespace lanefuse::test
