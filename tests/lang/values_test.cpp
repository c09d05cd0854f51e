// Values, variables and control flow, against the same code on the host.

#include <cmath>

#include "lang/common.hpp"

namespace lanefuse::test {
namespace {

using Values = OnEachDevice;
LANEFUSE_ON_EACH_DEVICE(Values);

TEST_P(Values, OperatorsMeanWhatTheyDoOnTheHost) {
  const auto formula = [](auto i) {
    auto x = i - 20;
    auto y = (x * 7 + 3) / 4 - x % 3 + (x << 2) - (x >> 1) + (~x & 0x55) + (x | 8) + (x ^ 5);
    y += -x;
    y *= 3;
    y ^= 1 << (i & 7);
    const auto before = y++;
    --x;
    return y + before + x + (x < 3) + 2 * (x <= 3) + 4 * (x > -5) + 8 * (x >= -5) + 16 * !x +
           32 * (x != 2);
  };
  EXPECT_EQ(per_item<int>(device(), 41, formula), tabulate<int>(41, formula));
}

TEST_P(Values, MixedTypesPromote) {
  const auto formula = [](auto i) { return i * 0.5f + i % 2 + (i > 3) * 0.1; };
  if (device().supports(float64)) {
    EXPECT_EQ(per_item<double>(device(), 9, formula), tabulate<double>(9, formula));
  }
  const auto narrow = [](Int i) { return cast<std::uint8_t>(i) + 254; };
  EXPECT_THAT(per_item<int>(device(), 3, narrow), ElementsAre(254, 255, 0));
  const auto wide = [](Int i) { return Long(1) << (i + 39); };
  EXPECT_THAT(per_item<std::int64_t>(device(), 2, wide), ElementsAre(1LL << 39, 1LL << 40));
}

TEST_P(Values, SignedAndUnsignedCompareExactly) {
  const auto compare = [](Int i) {
    const Int a = i - 1;
    const UInt b = 0xffffffff;
    return (a < b) + 2 * (a == b) + 4 * (b <= a) + 8 * (b != a) + 16 * (a >= ULong(0));
  };
  EXPECT_THAT(per_item<int>(device(), 2, compare), ElementsAre(9, 25));
}

TEST_P(Values, DivisionTruncatesAndCastsSaturate) {
  const auto divide = [](Int i) { return Int(-7) / (2 * i) * 10 + Int(-7) % (2 * i); };
  EXPECT_THAT(per_item<int>(device(), 2, divide), ElementsAre(0, -31));
  const auto saturate = [](Int i) { return cast<std::int8_t>((i - 1) * 1e9f / abs(i - 1)); };
  EXPECT_THAT(per_item<int>(device(), 3, saturate), ElementsAre(-128, 0, 127));
  const auto bits = [](Int i) { return bitcast<std::uint32_t>(Float(i)) & ~0xff; };
  EXPECT_THAT(per_item<std::uint32_t>(device(), 2, bits), ElementsAre(0, 0x3f800000));
}

TEST_P(Values, HalvesRoundAtEachStep) {
  const auto sum = [](Int i) { return Val<Half>(2048) + cast<Half>(i); };
  EXPECT_THAT(per_item<float>(device(), 4, sum), ElementsAre(2048, 2048, 2050, 2052));
}

TEST_P(Values, MathsFollowsC) {
  LANEFUSE_NEEDS_FLOAT64();
  const std::vector<double> found = per_item<double>(device(), 20, [](Int i) {
    const Double x = i * 0.25;
    return exp(-x) + pow(x, 2) + atan2(1, x) + clamp(x, 1, 3) + rsqrt(x + 1) + fma(x, x, 1) +
           isinf(1 / x) + 2 * isnan(log(x - 1)) + 4 * isfinite(1 / x) + popcount(i);
  });
  for (unsigned i = 0; i < 20; ++i) {
    const double x = i * 0.25;
    EXPECT_NEAR(found[i],
                std::exp(-x) + x * x + std::atan2(1, x) + std::clamp(x, 1.0, 3.0) +
                    1 / std::sqrt(x + 1) + x * x + 1 + (i == 0 ? 1 : 4) + (x < 1 ? 2 : 0) +
                    std::popcount(i),
                1e-13);
  }
}

TEST_P(Values, FastMathStaysClose) {
  const auto formula = [](Int i) { return exp(i * 0.125f) / (i + 1) + 1; };
  const std::vector<float> found = per_item<float>(device(), 20, formula, {.fast_math = true});
  for (int i = 0; i < 20; ++i) EXPECT_NEAR(found[i], std::exp(i * 0.125) / (i + 1) + 1, 1e-4);
}

TEST_P(Values, VectorsWorkLaneByLane) {
  using Float4 = Vec<float, 4>;
  using Byte3 = Vec<std::uint8_t, 3>;
  const Kernel kernel("vectors", [](Val<Float4> scale, Ptr<Float4> values, Ptr<Byte3> pixels) {
    const Int i = global_id();
    Val<Float4> v = values[i] * scale + Val<Float4>(i, 0, 0.5f, Float(1));
    v.set(i, v[i + 1] + reduce_lanes(v, Combine::Max));
    values[i] = select(v > 10, -v, v);
    const Val<Byte3> pixel = pixels[i];
    pixels[i] =
        pixel * Val<Byte3>(Byte3{1, 2, 3}) + reduce_lanes(pixel) + any(pixel == 5) + all(pixel < 4);
  });
  const Buffer<Float4> values(device(), {Float4{1, 2, 3, 4}, Float4{5, 6, 7, 8}});
  const Buffer<Byte3> pixels(device(), {Byte3{1, 2, 3}, Byte3{4, 5, 100}});
  kernel.launch(device(), {.global = 2}, Float4{1, 1, 2, 1}, values, pixels);
  EXPECT_THAT(values.to_vector(), ElementsAre(Float4{8.5, 2, 6.5, 5}, Float4{6, -29, -14.5, 9}));
  EXPECT_THAT(pixels.to_vector(), ElementsAre(Byte3{8, 11, 16}, Byte3{114, 120, 154}));
}

TEST_P(Values, ACopyIsANewVariable) {
  const auto swapped = [](Int i) {
    Int a = i;
    Int b = a;
    b += 10;
    std::swap(a, b);
    return a * 100 + b;
  };
  EXPECT_THAT(per_item<int>(device(), 2, swapped), ElementsAre(1000, 1101));
}

TEST_P(Values, WhileAndElseDiverge) {
  const auto collatz_steps = [](Int i) {
    Int n = i + 1;
    Int steps;
    while_([&] { return n != 1; },
           [&] {
             if_(n % 2 == 0, [&] { n /= 2; }, [&] { n = 3 * n + 1; });
             ++steps;
           });
    return steps;
  };
  EXPECT_THAT(per_item<int>(device(), 11, collatz_steps),
              ElementsAre(0, 1, 7, 2, 5, 8, 16, 3, 19, 6, 14));
}

TEST_P(Values, BreakAndContinueNameTheInnermostLoop) {
  const auto on_device = [](Int i) {
    Int total;
    for_(0, i, [&](Int a) {
      if_(a % 3 == 1, [] { continue_(); });
      for_(20, a, -3, [&](Int b) {
        if_(a * b % 7 == 6, [] { break_(); });
        total += b;
      });
      if_(total > 500, [] { break_(); });
      total += 1;
    });
    return total;
  };
  const auto on_host = [](int i) {
    int total = 0;
    for (int a = 0; a < i; ++a) {
      if (a % 3 == 1) continue;
      for (int b = 20; b > a && a * b % 7 != 6; b -= 3) total += b;
      if (total > 500) break;
      total += 1;
    }
    return total;
  };
  EXPECT_EQ(per_item<int>(device(), 37, on_device), tabulate<int>(37, on_host));
}

TEST_P(Values, ReturnEndsOneItem) {
  const auto first_divisor = [](Int i) {
    for_(2, i, [&](Int k) { if_(i % k == 0, [] { return_(); }); });
    return i;
  };
  EXPECT_THAT(per_item<int>(device(), 10, first_divisor),
              ElementsAre(0, 1, 2, 3, 0, 5, 0, 7, 0, 0));
}

TEST_P(Values, AndAndOrSkipTheirRightSide) {
  const auto count_evaluations = [](Int i) {
    Int evaluations;
    const auto is_odd = [&] {
      evaluations += 1;
      return i % 2 == 1;
    };
    const Bool both = and_(i > 1, is_odd);
    const Bool either = or_(i > 2, is_odd);
    return 100 * evaluations + 10 * both + either;
  };
  EXPECT_THAT(per_item<int>(device(), 5, count_evaluations), ElementsAre(100, 101, 200, 111, 101));
}

}  // namespace
}  // namespace lanefuse::test
