// Code for each kind of vector unit, run where the host can.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "devices/cpu/compiler.hpp"
#include "devices/cpu/open.hpp"
#include "harness/effort.hpp"
#include "harness/every_operation.hpp"
#include "harness/random_kernel.hpp"

namespace lanefuse::test {
namespace {

using cpu::Simd;
using ir::Op;
using testing::HasSubstr;
using testing::Not;

/// The tightest of OpenCL's limits, but for the looser one of the inlined tanh.
double ulp_limit(Op op) { return op == Op::Tanh ? 5 : 2; }

class OnTarget : public testing::TestWithParam<Simd> {
 protected:
  void SetUp() override {
    const Simd host = cpu::host_target().simd;
    if (GetParam() != host && (host == Simd::Neon || GetParam() > host)) {
      GTEST_SKIP() << "the host cannot run this code";
    }
    device_ = cpu::open_cpu(cpu::generic_target(GetParam()));
  }

  std::unique_ptr<backend::Device> device_;
};

std::string name_of(const testing::TestParamInfo<Simd>& instance) {
  return std::array{"Sse", "Avx2", "Avx512", "Neon"}[instance.index];
}

INSTANTIATE_TEST_SUITE_P(Each, OnTarget,
                         testing::Values(Simd::Sse, Simd::Avx2, Simd::Avx512, Simd::Neon), name_of);

TEST_P(OnTarget, EveryOperationHasItsReferenceMeaning) {
  expect_operations_right(*device_, ulp_limit);
}

TEST_P(OnTarget, MathsGivesTheSameBitsInlinedOrCalled) {
  const Trial trial = operations_trial(float32, {Op::Exp, Op::Tanh});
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

/// One block of many thousand instructions, each with a constant of its own.
Trial long_kernel(DType type) {
  const std::string name = to_string(ir::Type(type));
  const auto ops =
      is_floating(type) ? std::array{"add", "sub", "mul"} : std::array{"mul", "xor", "div"};
  std::string text = fmt::format(R"(
    function "long"(%data: ptr.global buffer) {{
      %i: i32 = global_id
      %at: ptr.global = ptr_add %data, %i scale={0}
      %x: {1} = load %at align={0}
      %sum0: {1} = const 0
  )",
                                 itemsize(type), name);
  constexpr int steps = 2200;
  for (int step = 0; step < steps; ++step) {
    text += fmt::format(R"(
      %c{1}: {2} = const {3}
      %v{1}: {2} = {4} %x, %c{1}
      %sum{1}: {2} = add %sum{0}, %v{1}
    )",
                        step, step + 1, name, 2 * step + 3, ops.at(step % 3));
  }
  text += fmt::format("store %at, %sum{} align={}\nreturn\n}}", steps, itemsize(type));
  constexpr int items = 37;
  Bytes data;
  for (int item = 0; item < items; ++item) {
    const ir::Bits bits = is_floating(type) ? ir::float_bits(type, item) : 881 * item;
    for (int byte = 0; byte < itemsize(type); ++byte) data.push_back(bits >> 8 * byte);
  }
  return {parse_function(text), {.global = {items, 1, 1}, .local = {items, 1, 1}}, {data}};
}

TEST_P(OnTarget, ALongKernelWithManyConstantsAgreesWithTheInterpreter) {
  for (const DType type : {float32, float64, int16, uint32}) {
    const Trial trial = long_kernel(type);
    EXPECT_EQ(first_difference(run_ir(*device_, trial),
                               run_reference(trial, device_->traits().subgroup_size)),
              "")
        << to_string(type);
  }
}

std::string assembly(Simd simd, const ir::Function& kernel) {
  return cpu::Compiler(cpu::generic_target(simd))
      .compile(kernel, {}, cpu::Compiler::Output::Assembly)
      .bytes;
}

TEST(Assembly, CanBeMadeForAArch64OnAnyHost) {
  EXPECT_THAT(assembly(Simd::Neon, operations_trial(float32).kernel),
              HasSubstr("Sleef_sinf4_u10advsimd"));
  for (int seed = 0; seed < effort(5, 300); ++seed) {
    EXPECT_THAT(assembly(Simd::Neon, random_kernel(seed).kernel), HasSubstr(cpu::entry_symbol));
  }
  EXPECT_THAT(assembly(Simd::Neon, long_kernel(float32).kernel), HasSubstr(cpu::entry_symbol));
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
