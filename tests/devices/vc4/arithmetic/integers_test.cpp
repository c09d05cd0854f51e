#include <cmath>
#include <random>

#include <fmt/ranges.h>

#include "devices/vc4/arithmetic/on_chip.hpp"
#include "ir/evaluate.hpp"
#include "lang/flow.hpp"

namespace lanefuse::test {
namespace {

using namespace lang;
using ir::Bits;
using ir::Op;

constexpr std::array integer_types = {int8, uint8, int16, uint16, int32, uint32, int64, uint64};

/// Of every length and sign. A third of the first operands lie next to a multiple of the second.
std::vector<Operands> integer_samples(DType type, int count) {
  std::mt19937_64 random(3);
  const auto any = [&] {
    const Bits bits = random() >> (63 - random() % (8 * itemsize(type)));
    return random() % 4 == 0 ? ~bits : bits;
  };
  std::vector<Operands> samples = math_samples(type, 0);
  for (int i = 0; i < count; ++i) {
    const Bits b = any();
    const Bits a = i % 3 == 0 ? any() * b - random() % 2 : any();
    samples.push_back({ir::integer_bits(type, a), ir::integer_bits(type, b)});
  }
  return samples;
}

void expect_exact(const std::string& what, const std::vector<Operands>& samples,
                  const std::vector<Bits>& results, FunctionRef<Bits(Bits, Bits)> oracle) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    ASSERT_EQ(results[i], oracle(samples[i][0], samples[i][1]))
        << fmt::format("{} of {:#x}", what, fmt::join(samples[i], ", "));
  }
}

class QpuIntegers : public OnChip {
 protected:
  static void expect_right(const std::vector<Op>& ops, ir::Type type, int count) {
    const std::vector<Operands> samples = integer_samples(type.element, count);
    const auto results = run(kernel_of(ops, type), samples, ops.size());
    for (std::size_t k = 0; k < ops.size(); ++k) {
      expect_exact(
          fmt::format("{} {}", info(ops[k]).name, to_string(type)), samples, results[k],
          [&](Bits a, Bits b) { return ir::lane_function(ops[k], type.element)(a, b, 0); });
    }
  }
};

TEST_P(QpuIntegers, DivideAndCountBits) {
  for (const DType type : integer_types) {
    expect_right({Op::Div, Op::Rem, Op::MulHi, Op::Popcount, Op::Clz}, type, sample_count());
  }
  for (const ir::Type type : {ir::Type(int8, 4), ir::Type(uint32, 3), ir::Type(int64, 2)}) {
    expect_right({Op::Div, Op::MulHi, Op::Popcount, Op::Clz}, type, 100);
  }
}

TEST_P(QpuIntegers, DivideByConstants) {
  const std::vector<std::int64_t> divisors = {
      0,    -1,  3,   5,     7,         -7,         14,         100,
      -128, 255, 641, 65535, 1'000'003, 0x7fffffff, 0x80000000, 0xfffffffe};
  for (const DType type : std::span(integer_types).first(6)) {
    std::vector<Operands> samples = integer_samples(type, sample_count() / 4);
    for (const std::int64_t divisor : divisors) {
      // Errors show first around the last multiple.
      const Bits last =
          ir::highest_bits(type) / std::max<Bits>(1, std::abs(divisor)) * std::abs(divisor);
      samples.insert(samples.end(), {{last}, {ir::integer_bits(type, last - 1)}});
    }
    const ir::Function kernel = kernel_of(type, [&](const Exprs& x) {
      Exprs results;
      for (const std::int64_t d : divisors) results.insert(results.end(), {x[0] / d, x[0] % d});
      return results;
    });
    const auto results = run(kernel, samples, 2 * divisors.size());
    for (std::size_t k = 0; k < results.size(); ++k) {
      const Bits divisor = ir::integer_bits(type, divisors[k / 2]);
      const ir::LaneFunction oracle = ir::lane_function(k % 2 == 0 ? Op::Div : Op::Rem, type);
      expect_exact(fmt::format("{} by {}", to_string(type), divisors[k / 2]), samples, results[k],
                   [&](Bits a, Bits) { return oracle(a, divisor, 0); });
    }
  }
}

TEST_P(QpuIntegers, DivideWhatIsKnownToBeSmall) {
  const std::vector<Operands> samples = integer_samples(uint8, sample_count());
  const ir::Function kernel = kernel_of(uint8, [](const Exprs& x) {
    const Expr a = cast(int32, x[0]);
    const Expr b = cast(int32, x[1]);
    return Exprs{(a + b) / 9, a * b % 255, (a * 257) / (b - 100), (a - b) / 3};
  });
  const auto results = run(kernel, samples, 4);
  const auto expect = [&](int k, FunctionRef<int(int, int)> oracle) {
    expect_exact(std::to_string(k), samples, results[k],
                 [&](Bits a, Bits b) { return ir::integer_bits(int32, oracle(a, b)); });
  };
  expect(0, [](int a, int b) { return (a + b) / 9; });
  expect(1, [](int a, int b) { return a * b % 255; });
  expect(2, [](int a, int b) { return b == 100 ? 0 : a * 257 / (b - 100); });
  expect(3, [](int a, int b) { return (a - b) / 3; });
}

TEST_P(QpuIntegers, LongsAreExact) {
  for (const DType type : {int64, uint64}) {
    expect_right({Op::Add, Op::Sub, Op::Mul, Op::Neg, Op::Abs, Op::Min, Op::Max, Op::Shl, Op::Shr,
                  Op::And, Op::Or, Op::Xor, Op::Not},
                 type, sample_count());
    expect_right({Op::Eq, Op::Ne, Op::Lt, Op::Le}, type, sample_count());
  }
}

TEST_P(QpuIntegers, LongsPassThroughLoopsAndBranches) {
  const std::vector<Operands> samples = integer_samples(uint64, 200);
  const ir::Function kernel = kernel_of(uint64, [](const Exprs& x) {
    const Expr power =
        builder().loop({x[0].value(), (x[1] & 3).value()}, std::array{x[0].type()},
                       [](ir::Label loop, std::span<const ir::Value> in) {
                         if_(Expr(in[1]) == 0, [&] { builder().exit(loop, {in[0]}); });
                         return values_of(Exprs{Expr(in[0]) * Expr(in[0]), Expr(in[1]) - 1});
                       })[0];
    return Exprs{power};
  });
  expect_exact("squaring", samples, run(kernel, samples)[0], [](Bits a, Bits b) {
    for (Bits k = 0; k < (b & 3); ++k) a *= a;
    return a;
  });
}

TEST_P(QpuIntegers, LongsIndexMemoryAndMoveUnderMasks) {
  const std::vector<Operands> samples = integer_samples(int64, 50);
  const ir::Function kernel = kernel_of(int64, [](const Exprs& x) {
    const Expr first = builder().function().parameters[0].value;
    const Expr mirrored = query(Op::GlobalSize, int64) * 2 - 1 - query(Op::GlobalId, int64);
    const Expr at = advance(first, mirrored, int64);
    return Exprs{builder().emit(Op::Load, int64, values_of(Exprs{at, x[0] < 0}), {.align = 8})};
  });
  const std::vector<Bits> results = run(kernel, samples)[0];
  for (std::size_t i = 0; i < samples.size(); ++i) {
    ASSERT_EQ(results[i], samples[i][0] >> 63 != 0 ? samples[samples.size() - 1 - i][1] : 0) << i;
  }
}

TEST_P(QpuIntegers, LongsCrossTheSubgroup) {
  using ir::Combine;
  // The last subgroup is not full.
  const std::vector<Operands> samples = integer_samples(int64, 50);
  for (const Combine combine :
       {Combine::Add, Combine::Mul, Combine::Min, Combine::Max, Combine::Xor}) {
    ir::Function kernel = kernel_of(int64, [&](const Exprs& x) {
      return Exprs{subgroup_reduce(combine, x[0] | 1), shuffle(x[1], constant(int32, 3))};
    });
    kernel.subgroup_size = 16;
    const auto results = run(kernel, samples, 2);
    const ir::LaneFunction join = ir::lane_function(ir::combining_op(combine), int64);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const std::size_t first = i / 16 * 16;
      Bits total = samples[first][0] | 1;
      for (std::size_t k = first + 1; k < std::min(first + 16, samples.size()); ++k) {
        total = join(total, samples[k][0] | 1, 0);
      }
      ASSERT_EQ(results[0][i], total) << i;
      ASSERT_EQ(results[1][i], samples[first + 3][1]) << i;
    }
  }
}

Bits towards_zero(Real exact) {
  const auto nearest = static_cast<float>(exact);
  return ir::float_bits(
      float32, std::abs(nearest) > std::abs(exact) ? std::nextafter(nearest, 0.F) : nearest);
}

TEST_P(QpuIntegers, Convert) {
  const auto expect = [](DType from, DType to) {
    const int count = sample_count() / 4;
    auto samples = is_floating(from) ? math_samples(from, count) : integer_samples(from, count);
    // Which NaN a NaN becomes is left open.
    std::erase_if(samples, [&](const Operands& x) {
      return is_floating(from) && is_floating(to) && std::isnan(ir::float_value(from, x[0]));
    });
    const ir::Function kernel =
        kernel_of(from, [&](const Exprs& x) { return Exprs{cast(to, x[0])}; });
    expect_exact(fmt::format("{} to {}", to_string(from), to_string(to)), samples,
                 run(kernel, samples)[0], [&](Bits a, Bits) {
                   if (to != float32) return ir::cast_function(from, to)(a, 0, 0);
                   return towards_zero(from == uint64 ? Real(a) : Real(ir::integer_value(from, a)));
                 });
  };
  for (const DType type : integer_types) {
    expect(float32, type);
    expect(type, float32);
  }
  for (const DType type : {bool_, int8, uint32, float16}) expect(int64, type);
  for (const DType type : {int8, uint32, float16}) expect(type, int64);
  expect(float32, float16);
}

LANEFUSE_ON_CHIP(QpuIntegers);

}  // namespace
}  // namespace lanefuse::test
