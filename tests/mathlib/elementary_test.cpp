#include <bit>

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <lanefuse/device.hpp>

#include "harness/effort.hpp"
#include "harness/run_ir.hpp"
#include "harness/ulps.hpp"
#include "passes/passes.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

struct Case {
  const char* name;
  double (*exact)(double);
  /// OpenCL's.
  double limit;
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.name; }

/// An even spread of all bit patterns, and the neighbours of each place where something changes.
std::vector<float> arguments() {
  std::vector<float> all;
  for (std::uint64_t bits = 0; bits >> 32 == 0; bits += effort(20'011, 101)) {
    all.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  }
  for (const float edge :
       {0.0F, 0x1p-126F, 0x1p-25F, 0.3465736F, 0.70710677F, 1.0F, 1.4142135F, 10.0F, 18.0F,
        87.33655F, 88.72284F, 103.97208F, 128.0F, 150.0F, HUGE_VALF}) {
    for (std::uint32_t step = 0; step < 64; ++step) {
      const auto near = std::bit_cast<float>(std::bit_cast<std::uint32_t>(edge) + step - 32);
      all.insert(all.end(), {near, -near});
    }
  }
  return all;
}

using Elementary = testing::TestWithParam<Case>;

template <class T>
std::vector<T> apply_inlined(const char* name, const std::vector<T>& in) {
  ir::Function kernel = parse_function(fmt::format(R"(
    function "apply"(%values: ptr.global buffer) {{
      %i: i32 = global_id
      %at: ptr.global = ptr_add %values, %i scale={1}
      %x: f{2} = load %at align={1}
      %y: f{2} = {0} %x
      store %at, %y align={1}
      return
    }})",
                                                   name, sizeof(T), 8 * sizeof(T)));
  passes::inline_math(kernel);
  ir::walk(kernel.body,
           [](const ir::Instruction& each) { ASSERT_FALSE(has(each.op, ir::Library)); });
  const Trial trial = {
      kernel, {.global = {std::ssize(in), 1, 1}, .local = {256, 1, 1}}, {to_bytes(in)}};
  return from_bytes<T>(run_ir(default_device().context().device(), trial)[0]);
}

TEST(Float64Tanh, StaysWithinItsLimit) {
  std::vector<double> in = {0.0, -0.0, 0x1p-1074, 0x1p-1022, 1e-200, 1e300, -HUGE_VAL, NAN};
  const int steps = effort(20'000, 2'000'000);
  for (int k = 0; k < steps; ++k)
    in.push_back((k % 2 == 0 ? 1 : -1) * std::exp2(5 - 36.0 * k / steps));
  const std::vector<double> out = apply_inlined("tanh", in);
  double worst = 0;
  for (std::size_t i = 0; i < in.size(); ++i) {
    const long double exact = std::tanh(static_cast<long double>(in[i]));
    worst = std::max(worst, ulps_apart(float64, out[i], static_cast<double>(exact)));
  }
  RecordProperty("worst_ulps", fmt::format("{:.2f}", worst));
  EXPECT_LE(worst, 3);
}

TEST_P(Elementary, StaysWithinItsLimit) {
  const Case& tested = GetParam();
  const std::vector<float> in = arguments();
  const std::vector<float> out = apply_inlined(tested.name, in);
  double worst = 0;
  float worst_at = 0;
  for (std::size_t i = 0; i < in.size(); ++i) {
    const double error = ulps_apart(float32, out[i], tested.exact(in[i]));
    if (error > worst) std::tie(worst, worst_at) = std::pair(error, in[i]);
  }
  RecordProperty("worst_ulps", fmt::format("{:.2f}", worst));
  EXPECT_LE(worst, tested.limit) << "at " << worst_at;
}

INSTANTIATE_TEST_SUITE_P(Float32, Elementary,
                         testing::Values(Case{"exp", std::exp, 3}, Case{"exp2", std::exp2, 3},
                                         Case{"expm1", std::expm1, 3}, Case{"tanh", std::tanh, 5},
                                         Case{"log", std::log, 3}, Case{"log2", std::log2, 3},
                                         Case{"log10", std::log10, 3},
                                         Case{"log1p", std::log1p, 2}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace lanefuse::test
