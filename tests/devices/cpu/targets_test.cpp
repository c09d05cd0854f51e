// Code for each kind of vector unit, run where the host can.

#include <gmock/gmock.h>

#include "devices/cpu/compiler.hpp"
#include "devices/cpu/open.hpp"
#include "harness/effort.hpp"
#include "harness/random_kernel.hpp"
#include "harness/ulps.hpp"
#include "ir/evaluate.hpp"
#include "lang/expr.hpp"

namespace lanefuse::test {
namespace {

using namespace lang;
using cpu::Simd;
using ir::Bits;
using ir::Op;
using testing::HasSubstr;
using testing::Not;

std::vector<Bits> awkward_values(DType type) {
  std::vector<Bits> values = {ir::lowest_bits(type), ir::highest_bits(type), 1};
  for (const std::int64_t number : {0, 1, -1, 2, 7, -9, 33, 255, 65520, -2147483647}) {
    values.push_back(ir::integer_bits(type, number));
  }
  if (!is_floating(type)) return values;
  values.push_back(ir::highest_bits(type) - 1);
  // The last rounds to float16 wrongly by way of float32.
  for (const double number : {-0.0, 0.5, -0.75, 2.5, 88.625, 89.25, 709.782712, 710.25, 1023.9999,
                              0x1p31, 0x1p63, 1e25, std::nan(""), 1 + 0x1p-11 + 0x1p-40}) {
    values.push_back(ir::float_bits(type, number));
  }
  return values;
}

struct Operation {
  Op op;
  DType result;
  ir::LaneFunction reference;
};

std::vector<Operation> operations_on(DType type) {
  std::vector<Operation> all;
  for (const ir::OpInfo& each : ir::all_ops()) {
    if (const ir::LaneFunction reference = ir::lane_function(each.op, type)) {
      all.push_back({each.op, each.rule == ir::Rule::Compare ? bool_ : type, reference});
    }
  }
  for (int to = 0; to <= static_cast<int>(float64); ++to) {
    all.push_back({Op::Cast, DType(to), ir::cast_function(type, DType(to))});
  }
  return all;
}

/// Item i reads three words, and writes a word for each operation.
ir::Function applying(const std::vector<Operation>& operations, DType type) {
  return record("operations", [&] {
    const ir::Parameter buffer = {.kind = ir::Parameter::Kind::Buffer};
    const Expr in = parameter(ir::Type::pointer(ir::Space::Global), buffer);
    const Expr out = parameter(ir::Type::pointer(ir::Space::Global), buffer);
    const Expr item = query(Op::GlobalId, int64);
    Exprs operands;
    for (int k = 0; k < 3; ++k) operands.push_back(load(type, advance(in, item * 3 + k, uint64)));
    Expr place = item * operations.size();
    for (const Operation& each : operations) {
      const auto used = std::span(operands).first(info(each.op).operands);
      store(advance(out, place, uint64), builder().emit(each.op, each.result, values_of(used)));
      place = place + 1;
    }
    return std::vector<ir::Value>{};
  });
}

bool agrees(const Operation& operation, Bits got, Bits due) {
  const DType type = operation.result;
  if (got == due || !is_floating(type)) return got == due;
  // The tightest of OpenCL's limits, but for the looser one of the inlined tanh.
  const double limit = !has(operation.op, ir::Library) ? 0 : operation.op == Op::Tanh ? 5 : 2;
  return ulps_apart(type, ir::float_value(type, got), ir::float_value(type, due)) <= limit;
}

class OnTarget : public testing::TestWithParam<Simd> {
 protected:
  void SetUp() override {
    const Simd host = cpu::host_target().simd;
    if (GetParam() != host && (host == Simd::Neon || GetParam() > host)) {
      GTEST_SKIP() << "the host cannot run this code";
    }
    device_ = cpu::open_cpu(cpu::generic_target(GetParam()));
  }

  void expect_operations_right(DType type) const {
    std::vector<Bits> in;
    const std::vector<Bits> values = awkward_values(type);
    for (const Bits a : values) {
      for (const Bits b : values) in.insert(in.end(), {a, b, values[in.size() % values.size()]});
    }
    const std::vector<Operation> operations = operations_on(type);
    const std::int64_t items = std::ssize(in) / 3;
    const Trial trial = {applying(operations, type),
                         {.global = {items, 1, 1}, .local = {64, 1, 1}},
                         {to_bytes(in), Bytes(items * operations.size() * sizeof(Bits))}};
    const std::vector<Bits> out = from_bytes<Bits>(run_ir(*device_, trial)[1]);
    for (std::size_t i = 0; i < out.size(); ++i) {
      const Operation& each = operations[i % operations.size()];
      const Bits* from = &in[i / operations.size() * 3];
      const Bits due = each.reference(from[0], from[1], from[2]);
      EXPECT_TRUE(agrees(each, out[i], due))
          << info(each.op).name << " of " << type << std::hex << " " << from[0] << ", " << from[1]
          << " gives " << each.result << " " << out[i] << ", not " << due;
    }
  }

  std::unique_ptr<backend::Device> device_;
};

std::string name_of(const testing::TestParamInfo<Simd>& instance) {
  return std::array{"Sse", "Avx2", "Avx512", "Neon"}[instance.index];
}

INSTANTIATE_TEST_SUITE_P(Each, OnTarget,
                         testing::Values(Simd::Sse, Simd::Avx2, Simd::Avx512, Simd::Neon), name_of);

TEST_P(OnTarget, EveryOperationHasItsReferenceMeaning) {
  for (int type = 0; type <= static_cast<int>(float64); ++type)
    expect_operations_right(DType(type));
}

TEST_P(OnTarget, MathsGivesTheSameBitsInlinedOrCalled) {
  std::vector<Bits> in;
  for (const Bits value : awkward_values(float32)) in.insert(in.end(), 3, value);
  const std::vector<Operation> operations = {{Op::Exp, float32}, {Op::Tanh, float32}};
  const Trial trial = {applying(operations, float32),
                       {.global = {std::ssize(in) / 3, 1, 1}, .local = {64, 1, 1}},
                       {to_bytes(in), Bytes(in.size() * sizeof(Bits))}};
  EXPECT_EQ(first_difference(run_ir(*device_, trial, {.disabled_passes = {"inline-math"}}),
                             run_ir(*device_, trial)),
            "");
}

TEST_P(OnTarget, RandomKernelsAgreeWithTheInterpreter) {
  for (int round = 0; round < effort(12, 1000); ++round) {
    const int seed = 10'000 * (1 + static_cast<int>(GetParam())) + round;
    const Trial trial = random_kernel(seed);
    EXPECT_EQ(first_difference(run_ir(*device_, trial),
                               run_reference(trial, device_->traits().subgroup_size)),
              "")
        << "seed " << seed;
  }
}

std::string assembly(Simd simd, const ir::Function& kernel) {
  return cpu::Compiler(cpu::generic_target(simd))
      .compile(kernel, {}, cpu::Compiler::Output::Assembly)
      .bytes;
}

TEST(Assembly, CanBeMadeForAArch64OnAnyHost) {
  EXPECT_THAT(assembly(Simd::Neon, applying(operations_on(float32), float32)),
              HasSubstr("Sleef_sinf4_u10advsimd"));
  for (int seed = 0; seed < effort(5, 300); ++seed) {
    EXPECT_THAT(assembly(Simd::Neon, random_kernel(seed).kernel), HasSubstr(cpu::entry_symbol));
  }
}

TEST(Assembly, OfAStreamingKernelHasWholeVectorsAndNoCalls) {
  const ir::Function kernel = parse_function(R"(
    function "stream"(%in: ptr.global buffer, %out: ptr.global buffer) group_size=[64, 1, 1] whole_groups {
      %i: i32 = global_id
      %from: ptr.global = ptr_add %in, %i scale=4
      %to: ptr.global = ptr_add %out, %i scale=4
      %x: f32 = load %from align=4
      %y: f32 = tanh %x
      store %to, %y align=4 streaming
      return
    })");
  for (const auto& [simd, vector] : {std::pair{Simd::Avx2, "%ymm"}, {Simd::Avx512, "%zmm"}}) {
    const std::string code = assembly(simd, kernel);
    EXPECT_THAT(code, testing::ContainsRegex(std::string("vmovnt[a-z]+\t") + vector));
    EXPECT_THAT(code, HasSubstr("sfence"));
    for (const char* slow : {"gather", "maskmov", "call"}) EXPECT_THAT(code, Not(HasSubstr(slow)));
  }
}

}  // namespace
}  // namespace lanefuse::test
