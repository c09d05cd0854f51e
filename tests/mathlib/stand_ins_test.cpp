#include "mathlib/stand_ins.hpp"

#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "harness/devices.hpp"
#include "harness/effort.hpp"
#include "harness/run_ir.hpp"
#include "ir/evaluate.hpp"
#include "lang/expr.hpp"
#include "passes/supply_math.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {
namespace {

using ir::Bits;
using ir::Op;
using Real = long double;
using Operands = std::array<Bits, 3>;
using IsMissing = FunctionRef<bool(Op, DType)>;

struct LibraryFunction {
  Op op;
  /// OpenCL's, in units of the last place. It has none for `lgamma`.
  double limit;
  Real (*unary)(Real);
  Real (*binary)(Real, Real) = nullptr;
};

const std::vector<LibraryFunction> library = {{Op::Exp, 3, expl},
                                              {Op::Exp2, 3, exp2l},
                                              {Op::Exp10, 3, exp10l},
                                              {Op::Expm1, 3, expm1l},
                                              {Op::Log, 3, logl},
                                              {Op::Log2, 3, log2l},
                                              {Op::Log10, 3, log10l},
                                              {Op::Log1p, 2, log1pl},
                                              {Op::Pow, 16, nullptr, powl},
                                              {Op::Cbrt, 2, cbrtl},
                                              {Op::Hypot, 4, nullptr, hypotl},
                                              {Op::Sin, 4, sinl},
                                              {Op::Cos, 4, cosl},
                                              {Op::Tan, 5, tanl},
                                              {Op::Asin, 4, asinl},
                                              {Op::Acos, 4, acosl},
                                              {Op::Atan, 5, atanl},
                                              {Op::Atan2, 6, nullptr, atan2l},
                                              {Op::Sinh, 4, sinhl},
                                              {Op::Cosh, 4, coshl},
                                              {Op::Tanh, 5, tanhl},
                                              {Op::Asinh, 4, asinhl},
                                              {Op::Acosh, 4, acoshl},
                                              {Op::Atanh, 5, atanhl},
                                              {Op::Erf, 16, erfl},
                                              {Op::Erfc, 16, erfcl},
                                              {Op::Tgamma, 16, tgammal},
                                              {Op::Lgamma, 16, lgammal}};

int fraction_bits(DType type) { return type == float16 ? 10 : type == float32 ? 23 : 52; }

/// Infinite for a wrong NaN or infinity, or a wrong sign. Results below `floor` count as that
/// large.
double error_in_ulps(DType type, Bits result, Real exact, Real floor) {
  const Real got = ir::float_value(type, result);
  if (std::isnan(got) || std::isnan(exact))
    return std::isnan(got) == std::isnan(exact) ? 0 : HUGE_VAL;
  if (floor == 0 && std::signbit(got) != std::signbit(exact)) return HUGE_VAL;
  if (got == exact) return 0;
  if (exact == 0) return HUGE_VAL;
  // An infinity counts as the power of two that follows the largest number.
  const Real beyond =
      std::ldexp(Real{2}, std::ilogb(ir::float_value(type, ir::highest_bits(type) - 1)));
  exact = std::clamp(exact, -beyond, beyond);
  const Real unit =
      std::ldexp(Real{1}, std::ilogb(std::max(std::abs(exact), floor)) - fraction_bits(type));
  return std::abs(std::clamp(got, -beyond, beyond) - exact) /
         std::max<Real>(unit, ir::float_value(type, 1));
}

/// Seeded operands that reach the special values, every magnitude, and the hard places.
class Samples {
 public:
  explicit Samples(DType type) : type_(type) {}

  std::vector<Operands> make(int count) {
    std::vector<Operands> all;
    const std::vector<Bits> edges = special_values();
    for (const Bits a : edges) {
      for (const Bits b : edges) all.push_back({a, b, edges[random_() % edges.size()]});
    }
    for (int i = 0; i < count; ++i) all.push_back(is_floating(type_) ? floats() : integers());
    return all;
  }

 private:
  [[nodiscard]] Bits wrapped(Bits bits) const {
    return bits & (~Bits{0} >> (64 - 8 * itemsize(type_)));
  }
  [[nodiscard]] Bits encode(double value) const { return ir::float_bits(type_, value); }
  [[nodiscard]] double decode(Bits bits) const { return ir::float_value(type_, bits); }

  [[nodiscard]] std::vector<Bits> special_values() const {
    const Bits highest = ir::highest_bits(type_);
    if (!is_floating(type_)) return {0, 1, wrapped(-1), highest, ir::lowest_bits(type_)};
    // The last is the double that lies nearest to a multiple of pi / 2.
    std::vector<Bits> all = {encode(NAN), encode(std::ldexp(6381956970095103.0, 797))};
    for (const Bits bits :
         {Bits{0}, Bits{1}, encode(0.5), encode(1), encode(2), encode(3), highest - 1, highest}) {
      all.insert(all.end(), {bits, encode(-decode(bits))});
    }
    return all;
  }

  double uniform(double reach) { return std::uniform_real_distribution(-reach, reach)(random_); }
  Bits nudged(double value) { return wrapped(encode(value) + random_() % 5 - 2); }

  Bits any_float() {
    switch (random_() % 7) {
      case 0: return wrapped(random_());
      case 1: return encode(uniform(2));
      case 2: return encode(uniform(1) * std::exp2(uniform(11)));
      case 3: return encode(uniform(1) * std::exp2(uniform(64)));
      case 4: return encode(1 + uniform(1) * std::exp2(uniform(26) - 26));
      case 5: return nudged(std::round(uniform(1) * std::exp2(uniform(6) + 6)) / 2);
      default: return nudged(std::round(std::exp2(uniform(12) + 12)) * std::numbers::pi / 2);
    }
  }

  Operands floats() {
    const Bits a = any_float();
    const Bits b = any_float();
    const double range = std::log(decode(ir::highest_bits(type_) - 1));
    const int digits = fraction_bits(type_);
    switch (random_() % 5) {
      // Powers all over the range, products that cancel, and sums that nearly tie.
      case 0: return {a, encode(uniform(1.1 * range) / std::log(std::abs(decode(a)))), b};
      case 1: return {a, b, nudged(-decode(a) * decode(b))};
      case 2:
        return {nudged(1), nudged(std::ldexp(1, std::ilogb(decode(a) + 0.1) % 4096 - digits - 1)),
                a};
      default: return {a, b, any_float()};
    }
  }

  Operands integers() {
    return {wrapped(random_()) >> random_() % (8 * itemsize(type_)), wrapped(random_())};
  }

  DType type_;
  std::mt19937_64 random_{11};
};

/// Replaces the three operands of each item with a result for each of `ops`.
ir::Function kernel_of(const std::vector<Op>& ops, DType type) {
  using namespace lang;
  return record("stand_ins", [&] {
    const auto buffer = [&] {
      return parameter(ir::Type::pointer(ir::Space::Global),
                       {.kind = ir::Parameter::Kind::Buffer, .pointee = type});
    };
    const Expr in = buffer();
    const Expr out = buffer();
    const Expr item = query(Op::GlobalId, int32);
    for (int k = 0; k < std::ssize(ops); ++k) {
      Exprs operands(info(ops[k]).operands);
      for (int j = 0; j < std::ssize(operands); ++j)
        operands[j] = load(type, advance(in, item * 3 + j, type));
      store(advance(out, item * ops.size() + k, type),
            builder().apply(ops[k], values_of(operands)));
    }
    return std::vector<ir::Value>{};
  });
}

/// Holds one operation's result for each sample to the host's, and gives the worst error.
double judge(Op op, DType type, const std::vector<Operands>& samples,
             FunctionRef<Bits(std::size_t)> result) {
  const auto function = std::ranges::find(library, op, &LibraryFunction::op);
  const bool is_exact = function == library.end();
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

  const std::vector<Operands> samples = Samples(type).make(count);
  const std::size_t size = itemsize(type);
  Bytes in(3 * samples.size() * size);
  for (std::size_t i = 0; i < 3 * samples.size(); ++i)
    std::memcpy(&in[i * size], &samples[i / 3][i % 3], size);
  const Trial trial = {kernel,
                       {.global = {std::ssize(samples), 1, 1}, .local = {8, 1, 1}},
                       {in, Bytes(samples.size() * ops.size() * size)}};
  const Bytes out = run_ir(device.context().device(), trial)[1];
  for (std::size_t k = 0; k < ops.size(); ++k) {
    const double worst = judge(ops[k], type, samples, [&](std::size_t i) {
      Bits bits = 0;
      std::memcpy(&bits, &out[(i * ops.size() + k) * size], size);
      return bits;
    });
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
  ASSERT_EQ(library.size(), library_operations().size());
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
