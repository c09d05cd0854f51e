// The built-ins on numbers, against the host's wider arithmetic.

#include <cfenv>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <random>

#include "clc/opencl.hpp"
#include "harness/effort.hpp"
#include "harness/every_operation.hpp"
#include "harness/ulps.hpp"

namespace lanefuse::test {
namespace {

using ir::Bits;
using Real = long double;
__extension__ using Wide = __int128;

std::string c_name(DType type) {
  constexpr std::array names = {"bool",   "char", "short", "int",  "long",  "uchar",
                                "ushort", "uint", "ulong", "half", "float", "double"};
  return names.at(static_cast<int>(type));
}

/// Three operands for each item: all pairs of awkward values, and then random ones.
std::vector<Bits> operands_of(DType type) {
  const std::vector<Bits> awkward = awkward_values(type);
  std::mt19937_64 dice(1);
  std::vector<Bits> operands;
  for (const Bits a : awkward) {
    for (const Bits b : awkward)
      operands.insert(operands.end(), {a, b, awkward[dice() % awkward.size()]});
  }
  for (int k = 3 * effort(100, 3000); k > 0; --k) {
    const auto bits = static_cast<std::int64_t>(dice()) >> dice() % 64;
    const double moderate =
        std::ldexp(static_cast<std::int64_t>(dice()), static_cast<int>(dice() % 24) - 75);
    operands.push_back(is_floating(type) ? ir::float_bits(type, moderate)
                                         : ir::integer_bits(type, bits));
  }
  return operands;
}

class Numeric : public WithOpenCl {
 protected:
  /// The bits of each expression in a, b and c, for each item.
  std::vector<Bits> evaluate(DType type, const std::vector<Bits>& operands,
                             const std::vector<std::string>& expressions) {
    std::string body;
    for (const std::string& each : expressions) {
      body += fmt::format("{{ __typeof__({0}) r = {0}; *(global __typeof__({0})*)out++ = r; }}\n",
                          each);
    }
    const std::size_t items = operands.size() / 3;
    return results<Bits>(
        fmt::format(
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
            "#define also(f, T, ...) ({{ T second; f(__VA_ARGS__, &second); second; }})\n"
            "kernel void k(global ulong* out, global ulong* in) {{ typedef {} T;\n"
            "in += 3 * get_global_id(0); out += {} * get_global_id(0); int n = (char)in[1] / 8;\n"
            "T a = *(global T*)in, b = *(global T*)(in + 1), c = *(global T*)(in + 2), t; int i; "
            "{} }}",
            c_name(type), expressions.size(), body),
        items * expressions.size(), {.global = {items}}, Buffer(device(), operands));
  }
};
LANEFUSE_ON_EACH_DEVICE(Numeric);

struct RealCase {
  const char* expression;
  double ulps;
  Real (*exact)(Real a, Real b, int n);
};

constexpr Real pi = std::numbers::pi_v<Real>;

Real sinpi(Real x) {
  const Real turn = std::remainder(x, 2);
  if (turn == std::trunc(turn)) return std::copysign(0, x);
  return std::sin(pi * (std::abs(turn) > 0.5 ? std::copysign(1, turn) - turn : turn));
}

Real cospi(Real x) { return sinpi(0.5L - std::abs(std::remainder(x, 2))); }

Real rootn(Real x, int n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return NAN;
  return std::copysign(std::pow(std::abs(x), 1.0L / n), n % 2 == 0 ? 1 : x);
}

Real powr(Real x, Real y) {
  return x == 0 && y != 0 && !std::isnan(y) ? std::pow(0.0L, y) : std::exp(y * std::log(x));
}

/// Of a division to the nearest, with OpenCL's seven bits.
Real quotient(Real x, Real y) {
  if (std::isnan(std::remainder(x, y)) || std::isinf(y)) return 0;
  const Real rest = std::fmod(std::abs(x), 128 * std::abs(y));
  const int bits =
      static_cast<int>(std::rint((rest - std::remainder(rest, y)) / std::abs(y))) % 128;
  return std::signbit(x) != std::signbit(y) ? -bits : bits;
}

#define REAL(expression, ulps, ...)                                                            \
  RealCase {                                                                                   \
    expression, ulps,                                                                          \
        []([[maybe_unused]] Real a, [[maybe_unused]] Real b, [[maybe_unused]] int n) -> Real { \
          return __VA_ARGS__;                                                                  \
        }                                                                                      \
  }

const std::vector<RealCase> real_cases = {
    REAL("acospi(a)", 5, std::acos(a) / pi),
    REAL("atan2pi(a, b)", 6, std::atan2(a, b) / pi),
    REAL("sinpi(a)", 4, sinpi(a)),
    REAL("cospi(a)", 4, cospi(a)),
    REAL("tanpi(a)", 6, sinpi(a) / cospi(a)),
    REAL("also(sincos, T, a)", 4, std::cos(a)),
    REAL("pown(a, n)", 16, std::pow(a, n)),
    REAL("powr(a, b)", 16, powr(a, b)),
    REAL("rootn(a, n)", 16, rootn(a, n)),
    REAL("rsqrt(a)", 2, 1 / std::sqrt(a)),
    REAL("fdim(a, b)", 0.5, std::fdim(a, b)),
    REAL("fmax(a, b) + (T)0", 0, std::fmax(a, b) + 0),
    REAL("fmin(a, b) + (T)0", 0, std::fmin(a, b) + 0),
    REAL("round(a)", 0, std::round(a)),
    REAL("logb(a)", 0, std::logb(a)),
    REAL("ldexp(a, n * n * n)", 0.5, std::ldexp(a, n* n* n)),
    REAL("frexp(a, &i)", 0, std::frexp(a, &n)),
    REAL("(T)also(frexp, int, a)", 0, std::frexp(a, &n), std::isfinite(a) ? n : 0),
    REAL("modf(a, &t)", 0, std::modf(a, &b)),
    REAL("remainder(a, b)", 0, std::remainder(a, b)),
    REAL("(T)also(remquo, int, a, b)", 0, quotient(a, b)),
    REAL("(T)also(lgamma_r, int, a) * (T)isfinite(a) + (T)0", 0,
         !std::isfinite(a) || (a <= 0 && a == std::trunc(a)) ? 0 : (lgammal_r(a, &n), n)),
    REAL("isnan(a + b) ? a + b : length((T __attribute__((ext_vector_type(2))))(a, b))", 3,
         std::isnan(a + b) ? a + b : std::hypot(a, b)),
};

/// What every device can compute with.
bool is_plain(Real x) { return x == 0 || (std::abs(x) >= FLT_MIN && std::abs(x) <= FLT_MAX); }

TEST_P(Numeric, MathsIsWithinOpenClsLimits) {
  std::vector<std::string> expressions(real_cases.size());
  std::ranges::transform(real_cases, expressions.begin(), &RealCase::expression);
  for (const DType type : supported(device(), {float16, float32, float64})) {
    const std::vector<Bits> in = operands_of(type);
    const std::vector<Bits> out = evaluate(type, in, expressions);
    for (std::size_t i = 0, failures = 0; i < out.size() && failures < 10; ++i) {
      const RealCase& each = real_cases[i % real_cases.size()];
      const Bits* from = &in[i / real_cases.size() * 3];
      const double a = ir::float_value(type, from[0]);
      const double b = ir::float_value(type, from[1]);
      const int n = static_cast<std::int8_t>(from[1]) / 8;
      const auto exact = static_cast<double>(each.exact(a, b, n));
      const double got = ir::float_value(type, out[i]);
      if (ulps_apart(type, got, exact) <= each.ulps) continue;
      // Truncation may take a whole last place where rounding takes half.
      if (!has_ieee_floats(device()) &&
          (!is_plain(a) || !is_plain(b) || !is_plain(exact) || got == exact ||
           (each.ulps == 0.5 && ulps_apart(type, got, exact) <= 1))) {
        continue;
      }
      ++failures;
      ADD_FAILURE() << fmt::format("{} of {} a={} b={} n={} gives {}, not {}", each.expression,
                                   c_name(type), a, b, n, got, exact);
    }
  }
}

Wide widened(DType type, Bits bits) {
  return is_signed_integer(type) ? Wide{ir::integer_value(type, bits)} : Wide{bits};
}

Wide clamped(DType type, Wide x) {
  return std::clamp(x, widened(type, ir::lowest_bits(type)), widened(type, ir::highest_bits(type)));
}

std::vector<Wide> integer_results(DType type, Wide a, Wide b, Wide c) {
  const int width = 8 * itemsize(type);
  Wide product = 0;
  Wide sum = 0;
  const bool overflows =
      __builtin_mul_overflow(a, b, &product) || __builtin_add_overflow(product, c, &sum);
  const Wide bits = a & ((Wide{1} << width) - 1);
  const int by = static_cast<int>(b & (width - 1));
  return {a < b ? b - a : a - b,
          clamped(type, a + b),
          clamped(type, a - b),
          (a + b) >> 1,
          (a + b + 1) >> 1,
          (product >> width) + c,
          clamped(type, overflows ? Wide{1} << 100 : sum),
          bits << by | bits >> (width - by),
          std::min(std::max(a, b), c)};
}

constexpr std::array integer_types = {int8, int16, int32, int64, uint8, uint16, uint32, uint64};

TEST_P(Numeric, IntegerFunctionsAreExact) {
  const std::vector<std::string> expressions = {
      "abs_diff(a, b)",  "add_sat(a, b)",    "sub_sat(a, b)", "hadd(a, b)",    "rhadd(a, b)",
      "mad_hi(a, b, c)", "mad_sat(a, b, c)", "rotate(a, b)",  "clamp(a, b, c)"};
  for (const DType type : integer_types) {
    const std::vector<Bits> in = operands_of(type);
    const std::vector<Bits> out = evaluate(type, in, expressions);
    for (std::size_t at = 0, i = 0; at < in.size(); at += 3) {
      for (const Wide due : integer_results(type, widened(type, in[at]), widened(type, in[at + 1]),
                                            widened(type, in[at + 2]))) {
        ASSERT_EQ(out[i], ir::integer_bits(type, static_cast<std::int64_t>(due)))
            << expressions[i % expressions.size()] << " of " << type << " " << in[at] << " "
            << in[at + 1];
        ++i;
      }
    }
  }
}

/// Rounds to a multiple of the type's last place there, and then to its range.
Bits converted(DType to, Real x, int mode) {
  const auto whole = [&](Real y) {
    return mode == FE_UPWARD       ? std::ceil(y)
           : mode == FE_DOWNWARD   ? std::floor(y)
           : mode == FE_TOWARDZERO ? std::trunc(y)
                                   : std::rint(y);
  };
  if (is_integer(to)) {
    const Real near = std::isnan(x) ? 0 : std::clamp(whole(x), -0x1p70L, 0x1p70L);
    return ir::integer_bits(to, static_cast<std::int64_t>(clamped(to, static_cast<Wide>(near))));
  }
  if (!std::isfinite(x) || x == 0) return ir::float_bits(to, static_cast<double>(x));
  const int fraction_bits = to == float16 ? 10 : to == float32 ? 23 : 52;
  const Real unit =
      std::max<Real>(std::ldexp(1.0L, std::ilogb(x) - fraction_bits), ir::float_value(to, 1));
  const Real largest = ir::float_value(to, ir::highest_bits(to) - 1);
  const bool stays_finite = mode == FE_TOWARDZERO || mode == (x < 0 ? FE_UPWARD : FE_DOWNWARD);
  const Real near = whole(x / unit) * unit;
  return ir::float_bits(
      to, static_cast<double>(stays_finite ? std::clamp(near, -largest, largest) : near));
}

TEST_P(Numeric, ConversionsRoundAndSaturate) {
  constexpr std::array modes = {std::pair{"rte", FE_TONEAREST}, std::pair{"rtz", FE_TOWARDZERO},
                                std::pair{"rtp", FE_UPWARD}, std::pair{"rtn", FE_DOWNWARD}};
  std::vector<DType> types = supported(device(), {float16, float32, float64});
  types.insert(types.end(), integer_types.begin(), integer_types.end());
  std::vector<std::string> expressions;
  for (const DType to : types) {
    for (const auto& [suffix, mode] : modes) {
      expressions.push_back(
          fmt::format("convert_{}{}_{}(b)", c_name(to), is_integer(to) ? "_sat" : "", suffix));
    }
  }
  for (const DType from : types) {
    const std::vector<Bits> in = operands_of(from);
    const std::vector<Bits> out = evaluate(from, in, expressions);
    for (std::size_t i = 0; i < out.size(); ++i) {
      const std::size_t which = i % expressions.size();
      const DType to = types[which / modes.size()];
      const Bits bits = in[i / expressions.size() * 3 + 1];
      const Real x =
          is_floating(from) ? ir::float_value(from, bits) : static_cast<Real>(widened(from, bits));
      if (std::isnan(x) && is_floating(to) && std::isnan(ir::float_value(to, out[i]))) continue;
      if (!has_ieee_floats(device()) && !is_plain(x) && !std::isinf(x)) continue;
      ASSERT_EQ(out[i], converted(to, x, modes[which % modes.size()].second))
          << expressions[which] << " of " << from << " " << x;
    }
  }
}

}  // namespace
}  // namespace lanefuse::test
