// The oracles use wide integers, so they share no rounding with the host's floats.

#include <bit>
#include <cfenv>
#include <cmath>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "devices/vc4/sim/bench.hpp"
#include "harness/qpu_assembler.hpp"

namespace lanefuse::test {
namespace {

using fmt::format;
using testing::Each;
using Word = std::uint32_t;
using Wide = std::int64_t;

constexpr Word inf = 0x7f800000;
constexpr Word nan = 0x7fc00001;
constexpr Word minus = 0x80000000;

Word bits(float value) { return std::bit_cast<Word>(value); }

/// What `code` leaves in ra0, for each pair of operands in r0 and r1.
Words results(const std::string& code, Words a, Words b) {
  const std::size_t count = a.size();
  a.resize((count + 15) / 16 * 16);
  b.resize(a.size());
  Bench bench;
  const std::array buffers = {bench.buffer(a), bench.buffer(b), bench.buffer(a)};
  Words uniforms;
  for (Word offset = 0; offset < 4 * a.size(); offset += 64) {
    for (const Word buffer : buffers) uniforms.push_back(buffer + offset);
  }
  bench.run(format("ldi rb20, {}\nloop: nop", a.size() / 16) + gather() + "mov r0, r4" + gather() +
                "mov r1, r4\n" + code + save("ra0") +
                "ldi r0, 1\nsub.setf rb20, rb20, r0\nbrr.anynz @loop\nnop\nnop\nnop",
            uniforms);
  Words all = bench.contents(buffers[2]);
  all.resize(count);
  return all;
}

Word result(const std::string& code, Word a, Word b = 0) { return results(code, {a}, {b})[0]; }

template <class Oracle>
void expect_like(const std::string& code, const Words& a, const Words& b, const Oracle& oracle) {
  const Words got = results(code, a, b);
  for (std::size_t i = 0; i < a.size(); ++i) {
    ASSERT_EQ(got[i], static_cast<Word>(oracle(a[i], b[i])))
        << format("{} of {:#x}, {:#x}", code, a[i], b[i]);
  }
}

std::string carry_of(const std::string& operation) {
  return "ldi ra0, 0\n" + operation + "\nldi.ifc ra0, 1";
}

class Integers : public testing::Test {
 protected:
  Integers() {
    const Words edges = {0,        1,         2,         31,    32,        33, 255,
                         0xffffff, 0x1000000, minus - 1, minus, minus + 1, ~0U};
    for (const Word x : edges) {
      // The same count in all lanes, and then one for each.
      for (int lane = 0; lane < 16; ++lane) add(edges[lane % edges.size()], x);
    }
    std::mt19937 random(2);
    for (int i = 0; i < 400; ++i) {
      const Word x = random();
      add(x, random());
    }
  }

  template <class Oracle>
  void expect(const std::string& code, const Oracle& oracle) const {
    expect_like(code, a_, b_, oracle);
  }

  template <class Oracle>
  void expect_in_bytes(const std::string& code, const Oracle& oracle) const {
    expect(code, [&](Wide a, Wide b) {
      Wide all = 0;
      for (Wide unit = 1; unit < 1L << 32; unit *= 256)
        all += unit * oracle(a / unit % 256, b / unit % 256);
      return all;
    });
  }

 private:
  void add(Word a, Word b) {
    a_.push_back(a);
    b_.push_back(b);
  }

  Words a_;
  Words b_;
};

Wide power(Wide count) { return Wide{1} << count % 32; }
Wide as_signed(Wide x) { return x < minus ? x : x - (Wide{1} << 32); }

TEST_F(Integers, Results) {
  expect("add ra0, r0, r1", [](Wide a, Wide b) { return a + b; });
  expect("sub ra0, r0, r1", [](Wide a, Wide b) { return a - b; });
  expect("shl ra0, r0, r1", [](Wide a, Wide b) { return a * power(b); });
  expect("shr ra0, r0, r1", [](Wide a, Wide b) { return a / power(b); });
  expect("asr ra0, r0, r1",
         [](Wide a, Wide b) { return (as_signed(a) - a % power(b)) / power(b); });
  expect("ror ra0, r0, r1", [](Word a, Word b) { return std::rotr(a, static_cast<int>(b % 32)); });
  expect("min ra0, r0, r1", [](Wide a, Wide b) { return std::min(as_signed(a), as_signed(b)); });
  expect("max ra0, r0, r1", [](Wide a, Wide b) { return std::max(as_signed(a), as_signed(b)); });
  expect("and ra0, r0, r1", std::bit_and());
  expect("or ra0, r0, r1", std::bit_or());
  expect("xor ra0, r0, r1", std::bit_xor());
  expect("not ra0, r0", [](Wide a, Wide) { return -1 - a; });
  expect("clz ra0, r0", [](Wide a, Wide) { return a == 0 ? 32 : 32 - format("{:b}", a).size(); });
  expect("mul24 ra0, r0, r1", [](Wide a, Wide b) { return (a % 0x1000000) * (b % 0x1000000); });
}

TEST_F(Integers, Bytes) {
  for (const std::string alu : {"", "nop; "}) {
    expect_in_bytes(alu + "v8adds ra0, r0, r1",
                    [](Wide a, Wide b) { return std::min<Wide>(a + b, 255); });
    expect_in_bytes(alu + "v8subs ra0, r0, r1", [](Wide a, Wide b) { return a > b ? a - b : 0; });
  }
  expect_in_bytes("v8min ra0, r0, r1", [](Wide a, Wide b) { return std::min(a, b); });
  expect_in_bytes("v8max ra0, r0, r1", [](Wide a, Wide b) { return std::max(a, b); });
  expect_in_bytes("v8muld ra0, r0, r1", [](Wide a, Wide b) { return (2 * a * b + 255) / 510; });
}

TEST_F(Integers, Flags) {
  expect(carry_of("add.setf -, r0, r1"), [](Wide a, Wide b) { return a + b >= Wide{1} << 32; });
  expect(carry_of("sub.setf -, r0, r1"), std::less());
  expect(carry_of("max.setf -, r0, r1"),
         [](Wide a, Wide b) { return as_signed(a) > as_signed(b); });
  expect(carry_of("shl.setf -, r0, r1"), [](Wide a, Wide b) { return a * power(b) >> 32 & 1; });
  expect(carry_of("asr.setf -, r0, r1"), [](Wide a, Wide b) { return 2 * a / power(b) % 2; });
  expect(carry_of("xor.setf -, r0, r1"), [](Wide, Wide) { return 0; });
  expect("ldi ra0, 0\nsub.setf -, r0, r1\nldi.ifz ra0, 1\nldi.ifn ra0, 2",
         [](Word a, Word b) { return a == b ? 1 : (a - b) / minus * 2; });
  expect("ldi ra0, 0\nnop; v8min.setf -, r0, r0\nldi.ifnn ra0, 1",
         [](Word a, Word) { return a < minus; });
}

TEST(Flags, ChangeOnlyWhereTheConditionHoldsAndAfterTheWrites) {
  const std::string odd = "ldi ra0, 0\nand.setf -, r0, 1\n";
  EXPECT_EQ(results(odd + "and.ifnz.setf -, r0, 2\nldi.ifnz ra0, 1", counting(0, 4), {}),
            (Words{0, 0, 0, 1}));
  EXPECT_EQ(results(odd + "and.setf -, r0, 2; mov.ifnz ra0, r0", counting(0, 4), {}),
            (Words{0, 1, 0, 3}));
}

/// mantissa * 2^exponent, cut to a float as the chip does.
Word truncated(__int128_t mantissa, int exponent) {
  if (mantissa == 0) return 0;
  const Word sign = mantissa < 0 ? minus : 0;
  if (mantissa < 0) mantissa = -mantissa;
  for (; mantissa >= 1 << 24; ++exponent) mantissa /= 2;
  for (; mantissa < 1 << 23; --exponent) mantissa *= 2;
  if (exponent + 150 <= 0) return 0;
  return sign |
         (exponent + 150 >= 255 ? inf
                                : (exponent + 150) << 23 | static_cast<Word>(mantissa - (1 << 23)));
}

int exponent_of(Word x) { return static_cast<int>(x >> 23 & 255) - 150; }
__int128_t mantissa_of(Word x) {
  const __int128_t size = (x & inf) == 0 ? 0 : (x & 0x7fffff) | 1 << 23;
  return x < minus ? size : -size;
}

Word exact_sum(Word a, Word b) {
  if (exponent_of(a) < exponent_of(b)) std::swap(a, b);
  // Beyond this, it matters only that the smaller one is there.
  const int apart = std::min(exponent_of(a) - exponent_of(b), 60);
  return truncated(mantissa_of(a) * (Wide{1} << apart) + mantissa_of(b), exponent_of(a) - apart);
}

TEST(Floats, RoundTowardsZero) {
  std::mt19937 random(3);
  Words a;
  Words b;
  for (int i = 0; i < 8000; ++i) {
    const int first = static_cast<int>(i % 8 == 0 ? 253 + random() % 2 : random() % 255);
    const int near = std::clamp(first + static_cast<int>(random() % 7) - 3, 0, 254);
    a.push_back((random() & ~inf) | first << 23);
    const Word second = i % 2 == 0 ? near : random() % 255;
    b.push_back((random() & ~inf) | second << 23);
  }
  expect_like("fadd ra0, r0, r1", a, b, exact_sum);
  expect_like("fsub ra0, r0, r1", a, b, [](Word x, Word y) { return exact_sum(x, y ^ minus); });
  expect_like("fmul ra0, r0, r1", a, b, [](Word x, Word y) {
    return truncated(mantissa_of(x) * mantissa_of(y), exponent_of(x) + exponent_of(y));
  });
  expect_like("itof ra0, r0", a, b, [](Word x, Word) { return truncated(as_signed(x), 0); });
  expect_like("ftoi ra0, r0", a, b, [](Word x, Word) -> __int128_t {
    const int exponent = exponent_of(x);
    if (exponent >= 8 || exponent < -30) return 0;
    return exponent >= 0 ? mantissa_of(x) * (1 << exponent) : mantissa_of(x) / (1 << -exponent);
  });
  EXPECT_EQ(std::fegetround(), FE_TONEAREST);
}

TEST(Floats, HaveNoNaNNoDenormalsAndNoNegativeZero) {
  EXPECT_EQ(results("fadd ra0, r0, r1", {nan, inf, minus | nan, minus, 5, inf - 1},
                    {bits(1), minus | inf, 0, minus, 5, 0}),
            (Words{inf, minus | inf, minus | inf, 0, 0, inf - 1}));
  EXPECT_EQ(results("fsub ra0, r0, r1", {inf, bits(1)}, {inf, nan}),
            (Words{minus | inf, minus | inf}));
  EXPECT_EQ(results("fmul ra0, r0, r1", {0, 7, bits(-1), bits(-1), bits(-1e30F)},
                    {nan, inf, 0, nan, bits(1e30F)}),
            (Words{0, 0, 0, minus | inf, minus | inf}));
  EXPECT_EQ(results("ftoi ra0, r0", {nan, inf, bits(0x1p31F), bits(-0x1p31F), bits(-2.9F)}, {}),
            (Words{0, 0, 0, minus, -2U}));
}

TEST(Floats, CompareBySignAndMagnitude) {
  const Words rising = {minus | nan, minus | inf, bits(-2), bits(-1), 0, bits(0.5F), inf, nan};
  Words a;
  Words b;
  for (const Word x : rising) {
    a.insert(a.end(), rising.size(), x);
    b.insert(b.end(), rising.begin(), rising.end());
  }
  const auto below = [&](Word x, Word y) {
    return std::ranges::find(rising, x) < std::ranges::find(rising, y);
  };
  expect_like("fmin ra0, r0, r1", a, b, [&](Word x, Word y) { return std::min(x, y, below); });
  expect_like("fmax ra0, r0, r1", a, b, [&](Word x, Word y) { return std::max(x, y, below); });
  expect_like(carry_of("fmin.setf -, r0, r1"), a, b, [&](Word x, Word y) { return below(y, x); });
  expect_like("fmaxabs ra0, r0, r1", a, b,
              [](Word x, Word y) { return std::max(x % minus, y % minus); });
  expect_like("fminabs ra0, r0, r1", a, b,
              [](Word x, Word y) { return std::min(x % minus, y % minus); });
  EXPECT_EQ(result(carry_of("fmax.setf -, r0, r1"), 0, minus), 0);
  EXPECT_EQ(
      results(carry_of("fsub.setf -, r0, r1"), {bits(2), bits(1), 0}, {bits(1), bits(1), bits(1)}),
      (Words{1, 0, 0}));
}

Words estimates(const std::string& function, const Words& x) {
  return results("mov " + function + ", r0\nnop\nnop\nmov ra0, r4", x, {});
}

TEST(Sfu, IsGoodToAboutThirteenBitsAndNeverExact) {
  Words x;
  for (int i = 1; i <= 512; ++i) x.push_back(bits(static_cast<float>(i) / 32));
  const std::map<std::string, double (*)(double)> functions = {
      {"recip", [](double v) { return 1 / v; }},
      {"rsqrt", [](double v) { return 1 / std::sqrt(v); }},
      {"exp2", std::exp2},
      {"log2", std::log2}};
  for (const auto& [name, function] : functions) {
    const Words got = estimates(name, x);
    EXPECT_EQ(got, estimates(name, x));
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double exact = function(std::bit_cast<float>(x[i]));
      const double error =
          std::abs(std::bit_cast<float>(got[i]) - exact) / (name == "log2" ? 1 : exact);
      ASSERT_THAT(error, testing::AllOf(testing::Gt(2e-5), testing::Lt(1e-4))) << name << " " << i;
    }
  }
}

TEST(Sfu, Edges) {
  EXPECT_EQ(estimates("recip", {0, 9, inf}), (Words{inf, inf, 0}));
  EXPECT_EQ(estimates("rsqrt", {0, bits(-4)}), (Words{inf, estimates("rsqrt", {bits(4)})[0]}));
  EXPECT_EQ(estimates("log2", {0, bits(-4)}),
            (Words{minus | inf, estimates("log2", {bits(4)})[0]}));
  EXPECT_EQ(estimates("exp2", {bits(1e9F), bits(-1e9F), minus | inf}), (Words{inf, 0, 0}));
}

TEST(Packing, UnpacksForIntegersAndForFloats) {
  const auto unpacked = [](const std::string& use, Word x) {
    return result("mov ra1, r0\nnop\n" + use, x);
  };
  EXPECT_EQ(unpacked("mov ra0, ra1.16a", 0x1234fffe), -2U);
  EXPECT_EQ(unpacked("mov ra0, ra1.16b", 0x1234fffe), 0x1234);
  EXPECT_EQ(unpacked("mov ra0, ra1.8b", 0x1234fffe), 0xff);
  EXPECT_EQ(unpacked("mov ra0, ra1.8dr", 0x1234fffe), 0x12121212);
  EXPECT_EQ(unpacked("fmul ra0, ra1.16b, 1.0", 0xc1000000), bits(-2.5F));
  EXPECT_EQ(unpacked("fadd ra0, ra1.8c, 0", 0xff0000), bits(1));
  EXPECT_EQ(result("mov ra0, r4.16a", 0, 0x3800), bits(0.5F));
}

TEST(Packing, KeepsTheOtherBitsAndSaturates) {
  const auto packed = [](const std::string& code, Word a, Word b = 0) {
    return result("ldi ra0, 0x11223344\n" + code, a, b);
  };
  EXPECT_EQ(packed("mov ra0.16b, r0", 0xabcdef), 0xcdef3344);
  EXPECT_EQ(packed("mov ra0.16as, r0", -70000), 0x11228000);
  EXPECT_EQ(packed("mov ra0.8c, r0", 0x1fe), 0x11fe3344);
  EXPECT_EQ(packed("mov ra0.8bs, r0", 0x1fe), 0x1122ff44);
  EXPECT_EQ(packed("mov ra0.8888s, r0", -1), 0);
  EXPECT_EQ(packed("fmul ra0.16a, r0, 1.0", bits(-2.5F)), 0x1122c100);
  EXPECT_EQ(packed("fmul ra0.16a, r0, 1.0", bits(1e6F)), 0x11227c00);
  EXPECT_EQ(packed("fmul ra0.8df, r0, 1.0", bits(0.2F)), 0x33223344);
  EXPECT_EQ(packed("add ra0.32s, r0, r1", minus - 5, 9), minus - 1);
  // The chip takes the wrong end here.
  EXPECT_EQ(packed("sub ra0.32s, r0, r1", minus + 5, 9), minus - 1);
}

TEST(Lanes, RotateWholeOrWithinQuads) {
  const Words by_3 = {13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  EXPECT_EQ(results("nop; mov ra0, r0 >> 3", counting(), {}), by_3);
  EXPECT_EQ(results("mov r5rep, r1\nnop\nnop; mov ra0, r0 >> r5", counting(), {19}), by_3);
  EXPECT_EQ(results("mov ra1, r0\nnop\nnop; mov ra0, ra1 >> 5", counting(0, 8), {}),
            (Words{3, 0, 1, 2, 7, 4, 5, 6}));
}

TEST(Lanes, SpreadThroughR5) {
  EXPECT_THAT(results("mov r5rep, r0\nmov ra0, r5", counting(7), {}), Each(7));
  EXPECT_EQ(results("mov r5quad, r0\nmov ra0, r5", counting(7, 6), {}),
            (Words{7, 7, 7, 7, 11, 11}));
}

TEST(Lanes, LoadTwoBitsEach) {
  for (const auto& [mode, wanted] : {std::pair{vc4::LoadMode::SignedLanes, Words{0, 1, -2U, -1U}},
                                     std::pair{vc4::LoadMode::UnsignedLanes, Words{0, 1, 2, 3}}}) {
    vc4::Binary binary = assemble("ldi r0, 0xc000a" + writes() + "mov vpm, r0" +
                                  store({.length = 4}) + "mov interrupt, 1\nthrend\nnop\nnop");
    vc4::Instruction load = vc4::decode(binary.code[0]);
    load.load_mode = mode;
    binary.code[0] = vc4::encode(load);
    Bench bench;
    const Word out = bench.buffer(Words(4));
    bench.run(binary, {out});
    EXPECT_EQ(bench.contents(out), wanted);
  }
}

TEST(Branches, TestAllLanesOrAnyAndRunThreeDelaySlots) {
  const auto taken = [](const std::string& condition, const Words& a) {
    const Word steps =
        results("ldi r2, 0\nsub.setf -, r0, r1\nbrr." + condition +
                    " @on\nadd r2, r2, 1\nadd r2, r2, 1\nadd r2, r2, 1\nldi r2, 9\non: mov ra0, r2",
                a, Words(16, 5))[0];
    EXPECT_THAT(steps, testing::AnyOf(3, 9));
    return steps == 3;
  };
  for (const auto& [flag, set] : {std::pair{"z", 5U}, std::pair{"n", 4U}, std::pair{"c", 4U}}) {
    for (const int count : {0, 1, 15, 16}) {
      Words a(16, 6);
      std::fill_n(a.rbegin(), count, set);
      EXPECT_EQ(taken(format("all{}", flag), a), count == 16);
      EXPECT_EQ(taken(format("alln{}", flag), a), count == 0);
      EXPECT_EQ(taken(format("any{}", flag), a), count > 0);
      EXPECT_EQ(taken(format("anyn{}", flag), a), count < 16);
    }
  }
}

TEST(Branches, LinkAndReturn) {
  EXPECT_EQ(result(R"(brr ra2, @double
                      nop
                      nop
                      add r0, r0, 1
                      brr @out
                      add r0, r0, 3
                      nop
                      nop
              double: bra ra2 + 0
                      add r0, r0, r0
                      nop
                      nop
                 out: mov ra0, r0)",
                   10),
            25);
}

}  // namespace
}  // namespace lanefuse::test
