#include "mathlib/stand_ins.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/math_trials.hpp"
#include "harness/run_ir.hpp"
#include "ir/evaluate.hpp"
#include "passes/supply_math.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using ir::Bits;
using ir::Op;
using IsMissing = FunctionRef<bool(Op, DType)>;

/// Holds one operation's result for each sample to the host's, and gives the worst error.
double judge(Op op, DType type, const std::vector<Operands>& samples,
             FunctionRef<Bits(std::size_t)> result) {
  const auto function = std::ranges::find(library_functions(), op, &LibraryFunction::op);
  const bool is_exact = function == library_functions().end();
  const auto error_at = [&](std::size_t i) -> double {
    const auto [a, b, c] = samples[i];
    if (is_exact) {
      const Bits due = ir::lane_function(op, type)(a, b, c);
      if (!is_floating(type)) return result(i) == due ? 0 : HUGE_VAL;
      return error_in_ulps(type, result(i), ir::float_value(type, due), 0);
    }
    const Real x = ir::float_value(type, a);
    const Real exact = function->unary != nullptr ? function->unary(x)
                                                  : function->binary(x, ir::float_value(type, b));
    return error_in_ulps(type, result(i), exact, op == Op::Lgamma ? 1 : 0);
  };
  std::pair<double, std::size_t> worst;
  for (std::size_t i = 0; i < samples.size(); ++i) worst = std::max(worst, {error_at(i), i});
  EXPECT_LE(worst.first, is_exact ? 0 : function->limit)
      << fmt::format("{} of {} gives {:#x} for {:#x}", info(op).name, to_string(type),
                     result(worst.second), fmt::join(samples[worst.second], ", "));
  return worst.first;
}

void expect_right(const Device& device, const std::vector<Op>& ops, DType type, int count,
                  IsMissing is_missing) {
  ir::Function kernel = kernel_of(ops, type);
  passes::supply_math(kernel, is_missing);
  ir::walk(kernel.body, [&](const ir::Instruction& each) {
    if (each.results.empty() || each.result().type.is_pointer()) return;
    const DType element = each.result().type.element;
    ASSERT_FALSE(mathlib::has_stand_in(each.op, element) && is_missing(each.op, element));
    ASSERT_LE(itemsize(element), std::max(itemsize(type), 4));
  });

  const std::vector<Operands> samples = math_samples(type, count);
  const auto results = run_on_samples(device, kernel, samples, ops.size());
  for (std::size_t k = 0; k < ops.size(); ++k) {
    const double worst = judge(ops[k], type, samples, [&](std::size_t i) { return results[k][i]; });
    testing::Test::RecordProperty(fmt::format("{}_{}", info(ops[k]).name, to_string(type)),
                                  fmt::format("{:.2f}", worst));
  }
}

const std::vector<Op> exact_operations = {Op::Div,      Op::Rem,   Op::Sqrt, Op::Fma,   Op::Abs,
                                          Op::Copysign, Op::Floor, Op::Ceil, Op::Trunc, Op::Rint};

std::vector<Op> library_operations() {
  std::vector<Op> ops;
  for (const ir::OpInfo& each : ir::all_ops()) {
    if (has(each.op, ir::Library)) ops.push_back(each.op);
  }
  return ops;
}

bool everything(Op /*op*/, DType /*type*/) { return true; }
bool the_library(Op op, DType /*type*/) { return has(op, ir::Library); }

TEST(StandIns, ElementaryFunctionsStayWithinOpenClsLimits) {
  ASSERT_EQ(library_functions().size(), library_operations().size());
  for (const DType type : {float16, float32, float64}) {
    for (const Op op : library_operations()) {
      expect_right(default_device(), {op}, type, effort(4000, 200'000), &the_library);
    }
  }
}

TEST(StandIns, ArithmeticIsCorrectlyRounded) {
  for (const DType type : {float16, float32, float64}) {
    expect_right(default_device(), exact_operations, type, effort(10'000, 500'000), &everything);
  }
}

TEST(StandIns, CountBitsAndMultiplyInEveryIntegerType) {
  for (const DType type : {int8, uint8, int16, uint16, int32, uint32, int64, uint64}) {
    expect_right(default_device(), {Op::Popcount, Op::Clz, Op::MulHi}, type, 2000, &everything);
  }
}

TEST(StandIns, NeedNoBuiltInAtAll) {
  for (const DType type : {float32, float64}) {
    expect_right(device("check"), effort({Op::Tanh, Op::Sin, Op::Tgamma}, library_operations()),
                 type, effort(50, 500), &everything);
  }
}

using StandInsOnDevice = OnEachDevice;

TEST_P(StandInsOnDevice, AreRight) {
  const backend::Traits& traits = device().context().device().traits();
  if (!traits.has_denormals) GTEST_SKIP() << "the samples include denormals";
  for (const DType type : {float32, float64}) {
    if (type == float64 && !traits.has_float64) continue;
    const int count = is_interpreted() ? 100 : 2000;
    expect_right(device(), library_operations(), type, count, &the_library);
    expect_right(device(), exact_operations, type, count, &everything);
  }
}

LANEFUSE_ON_EACH_DEVICE(StandInsOnDevice);

}  // namespace
}  // namespace lanefuse::test
