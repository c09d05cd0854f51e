#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include <fmt/ranges.h>

#include "devices/vc4/arithmetic/on_chip.hpp"
#include "ir/evaluate.hpp"

namespace lanefuse::test {
namespace {

using ir::Bits;
using ir::Op;
using lang::Exprs;
using Oracle = FunctionRef<Real(Real, Real, Real)>;

constexpr Real least_normal = 0x1p-126;

float decode(Bits bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits)); }
Bits encode(Real x) { return std::bit_cast<std::uint32_t>(static_cast<float>(x)); }

/// Without denormals, which the chip takes for zero. Half are spread evenly over modest ranges.
std::vector<Operands> normal_samples(int count) {
  std::vector<Operands> samples = math_samples(float32, count / 2);
  std::mt19937 random(5);
  for (int i = 0; i < count / 2; ++i) {
    const double reach = std::exp2(i % 8);
    std::uniform_real_distribution uniform(-reach, reach);
    samples.push_back({encode(uniform(random)), encode(uniform(random)), encode(uniform(random))});
  }
  for (Operands& sample : samples) {
    for (Bits& bits : sample) bits &= std::abs(decode(bits)) < least_normal ? 0x80000000 : ~0U;
  }
  return samples;
}

/// As `error_in_ulps`, but zeros have no sign, and a result may be flushed to zero.
double error_on_chip(Bits result, Real exact, Real floor) {
  if (floor == 0 && std::abs(decode(result)) < least_normal && !std::isnan(exact)) {
    return std::max<Real>(std::abs(exact) - least_normal, 0) / 0x1p-149;
  }
  if (floor != 0 && exact == 0) return std::abs(decode(result)) / (floor * 0x1p-23);
  return error_in_ulps(float32, result, exact, floor);
}

void expect_within(double limit, std::string_view name, const std::vector<Operands>& samples,
                   const std::vector<Bits>& results, Oracle oracle, Real floor = 0) {
  std::pair<double, std::size_t> worst;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Real exact = oracle(decode(samples[i][0]), decode(samples[i][1]), decode(samples[i][2]));
    worst = std::max(worst, {error_on_chip(results[i], exact, floor), i});
  }
  const auto [a, b, c] = samples[worst.second];
  EXPECT_LE(worst.first, limit) << fmt::format("{} gives {} for {}, {}, {}", name,
                                               decode(results[worst.second]), decode(a), decode(b),
                                               decode(c));
  testing::Test::RecordProperty(std::string(name), fmt::format("{:.2f}", worst.first));
}

void keep_if(std::vector<Operands>& samples, FunctionRef<bool(float, float, float)> wanted) {
  std::erase_if(samples, [&](const Operands& x) {
    return !wanted(decode(x[0]), decode(x[1]), decode(x[2]));
  });
}

void expect_close(const LibraryFunction& function, const std::vector<Operands>& samples,
                  const std::vector<Bits>& results) {
  const auto oracle = [&](Real x, Real y, Real) {
    return function.unary != nullptr ? function.unary(x) : function.binary(x, y);
  };
  expect_within(function.limit, info(function.op).name, samples, results, oracle,
                function.op == Op::Lgamma ? 1 : 0);
}

using QpuFloats = OnChip;

TEST_P(QpuFloats, ElementaryFunctionsStayWithinOpenClsLimits) {
  const std::vector<Operands> samples = normal_samples(sample_count());
  for (const LibraryFunction& function : library_functions()) {
    expect_close(function, samples, run(kernel_of({function.op}, float32), samples)[0]);
  }
}

// `fold` works out what it can of these, rounding to nearest.
TEST_P(QpuFloats, ElementaryFunctionsOfConstantsStayWithinThemToo) {
  const std::vector<float> constants = {0, 0.3F, -0.75F, 1, -1, 2, 3, -7.5F, 30, 1e20F, HUGE_VALF};
  std::vector<Operands> samples = normal_samples(40);
  // A constant exponent may make products of it, which take NaN for infinity.
  keep_if(samples, [](float a, float, float) { return !std::isnan(a); });
  for (const LibraryFunction& function : library_functions()) {
    for (int place = 0; place < info(function.op).operands; ++place) {
      const ir::Function kernel = kernel_of(float32, [&](Exprs x) {
        x.resize(info(function.op).operands);
        Exprs results;
        for (const float number : constants) {
          x[place] = lang::constant(float32, number);
          results.emplace_back(lang::builder().apply(function.op, values_of(x)));
        }
        return results;
      });
      const auto results = run(kernel, samples, constants.size());
      for (std::size_t k = 0; k < constants.size(); ++k) {
        std::vector<Operands> seen = samples;
        for (Operands& sample : seen) sample[place] = encode(constants[k]);
        expect_close(function, seen, results[k]);
      }
    }
  }
}

TEST_P(QpuFloats, HalvesAreSummedAcrossTheSubgroup) {
  std::vector<Operands> samples(16);
  for (int k = 0; k < 16; ++k) samples[k][0] = ir::float_bits(float16, k * 0.25);
  ir::Function kernel = kernel_of(
      float16, [](const Exprs& x) { return Exprs{subgroup_reduce(ir::Combine::Add, x[0])}; });
  kernel.subgroup_size = 16;
  EXPECT_EQ(run(kernel, samples)[0], std::vector(16, ir::float_bits(float16, 30)));
}

TEST_P(QpuFloats, RoundingAndRemaindersAreExact) {
  std::vector<Operands> samples = normal_samples(sample_count());
  // The chip's own product and sum deal with an operand of `fma` that is zero or not finite.
  keep_if(samples,
          [](float a, float b, float c) { return !std::isnan(a * b + c) && !std::isinf(c); });
  const std::vector ops = {Op::Floor,    Op::Ceil, Op::Trunc, Op::Rint,
                           Op::Copysign, Op::Rem,  Op::Fma};
  const auto results = run(kernel_of(ops, float32), samples, ops.size());
  for (std::size_t k = 0; k < ops.size(); ++k) {
    expect_within(0, info(ops[k]).name, samples, results[k], [&](Real a, Real b, Real c) {
      return decode(ir::lane_function(ops[k], float32)(encode(a), encode(b), encode(c)));
    });
  }
}

TEST_P(QpuFloats, QuotientsAndRootsAreClose) {
  std::vector<Operands> samples = normal_samples(sample_count());
  expect_within(3, "sqrt", samples, run(kernel_of({Op::Sqrt}, float32), samples)[0],
                [](Real x, Real, Real) { return std::sqrt(x); });
  keep_if(samples, [](float a, float b, float) { return !std::isnan(a / b); });
  expect_within(1, "div", samples, run(kernel_of({Op::Div}, float32), samples)[0],
                [](Real a, Real b, Real) { return a / b; });
}

TEST_P(QpuFloats, QuotientsAndRootsAreExactWhereTheyCanBe) {
  std::mt19937 random(7);
  const auto number = [&](int digits) {
    const int exponent = static_cast<int>(random() % 124) - 62 - digits;
    return std::ldexp(static_cast<float>(random() % (1 << digits) | 1 << (digits - 1)),
                      exponent + 1);
  };
  std::vector<Operands> products = {{encode(6), encode(3)}, {encode(-0x1.fffffep127), encode(1)}};
  std::vector<Operands> squares = {{encode(9)}, {encode(least_normal)}};
  for (int i = 0; i < sample_count(); ++i) {
    const float divisor = number(1 + i % 23);
    products.push_back({encode(divisor * number(23 - i % 23)), encode(divisor)});
    const float root = number(1 + i % 12);
    squares.push_back({encode(root * root)});
  }
  expect_within(0, "div", products, run(kernel_of({Op::Div}, float32), products)[0],
                [](Real a, Real b, Real) { return a / b; });
  expect_within(0, "sqrt", squares, run(kernel_of({Op::Sqrt}, float32), squares)[0],
                [](Real x, Real, Real) { return std::sqrt(x); });
}

TEST_P(QpuFloats, DivideByConstants) {
  for (const float divisor :
       {3.F, -7.F, 10.F, 255.F, 41.F, -47.F, 61.F, 0.3F, 1e-35F, 3e38F, 0.F}) {
    const ir::Function kernel =
        kernel_of(float32, [&](const Exprs& x) { return Exprs{x[0] / divisor}; });
    const auto oracle = [&](Real a, Real, Real) { return a / divisor; };
    std::vector<Operands> samples = normal_samples(sample_count() / 4);
    keep_if(samples, [&](float a, float, float) { return !std::isnan(a / divisor); });
    expect_within(2.5, fmt::format("by_{}", divisor), samples, run(kernel, samples)[0], oracle);

    for (Operands& sample : samples) sample[0] = encode(decode(sample[0] & ~0xff) * divisor);
    keep_if(samples, [&](float a, float, float) {
      return std::isnormal(a) && Real{a / divisor} * divisor == a;
    });
    if (divisor != 0) expect_within(0, "exact", samples, run(kernel, samples)[0], oracle);
  }
}

TEST_P(QpuFloats, WholeVectorsGiveWhatScalarsDo) {
  const std::vector<Operands> samples = normal_samples(200);
  for (const Op op : {Op::Div, Op::Sqrt, Op::Fma, Op::Floor, Op::Rem, Op::Sin, Op::Log}) {
    EXPECT_EQ(run(kernel_of({op}, {float32, 3}), samples), run(kernel_of({op}, float32), samples))
        << info(op).name;
  }
}

TEST_P(QpuFloats, FastMathKeepsElevenBits) {
  std::vector<Operands> samples = normal_samples(sample_count());
  keep_if(samples, [](float a, float b, float) {
    return a > 0.01 && a < 8 && std::abs(b) > 0.01 && std::abs(b) < 2;
  });
  const std::vector ops = {Op::Div,  Op::Sqrt,  Op::Exp, Op::Exp2, Op::Exp10, Op::Log,
                           Op::Log2, Op::Log10, Op::Pow, Op::Sin,  Op::Cos};
  const auto results = run(kernel_of(ops, float32), samples, ops.size(), true);
  for (std::size_t k = 0; k < ops.size(); ++k) {
    const auto oracle = [&](Real a, Real b, Real) {
      return decode(ir::lane_function(ops[k], float32)(encode(a), encode(b), 0));
    };
    expect_within(0x1p13, info(ops[k]).name, samples, results[k], oracle, 1);
  }
}

TEST_P(QpuFloats, HalvesRoundToNearest) {
  std::vector<Operands> samples = math_samples(float16, sample_count());
  std::erase_if(samples, [](const Operands& x) {
    return std::ranges::any_of(x, [](Bits half) { return (half & 0x7c00) == 0x7c00; });
  });
  const std::vector ops = {Op::Add, Op::Mul, Op::Div, Op::Fma,
                           Op::Neg, Op::Abs, Op::Max, Op::Copysign};
  const auto results = run(kernel_of(ops, float16), samples, ops.size());
  for (std::size_t k = 0; k < ops.size(); ++k) {
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const auto [a, b, c] = samples[i];
      const double due = ir::float_value(float16, ir::lane_function(ops[k], float16)(a, b, c));
      if (std::isnan(due)) continue;
      ASSERT_EQ(ir::float_value(float16, results[k][i]), due)
          << fmt::format("{} of {:#x}", info(ops[k]).name, fmt::join(samples[i], ", "));
    }
  }
}

LANEFUSE_ON_CHIP(QpuFloats);

}  // namespace
}  // namespace lanefuse::test
