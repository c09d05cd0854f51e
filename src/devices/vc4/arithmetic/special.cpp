#include <cmath>
#include <numbers>

#include "devices/vc4/arithmetic/conversions.hpp"
#include "devices/vc4/arithmetic/functions.hpp"
#include "devices/vc4/arithmetic/quotients.hpp"

namespace lanefuse::vc4::arithmetic {

using namespace lang;
using std::numbers::pi;

namespace {

/// erfc(a) for an `a` that is not negative. Times e^(a^2), it is smooth in 1 / (a + 2).
Expr complement(Expr a) {
  constexpr double surely_zero = 10;
  constexpr double middle = 0.25;
  a = min(a, surely_zero);
  const Expr t = quick_quotient(1, a + 2);
  const Interval range = {1 / (surely_zero + 2) - middle, 0.5 - middle};
  const Expr ratio = fitted(t - middle, range, 10, [](double offset) {
    const double x = 1 / (offset + middle) - 2;
    return std::erfc(x) * std::exp(x * x) * (x + 2);
  });
  const Expr upper = upper_half(a);
  return exp_times({-(upper * upper), (upper - a) * (upper + a)}, t * ratio);
}

/// gamma(x) as `factor` * e^`exponent`, away from its poles.
struct Gamma {
  Sum exponent;
  Expr factor;
};

/// sin(pi a) / pi, for an `a` that is not negative.
Expr sine_of_half_turns(Expr a) {
  const Expr whole = rint(a);
  const Expr r = a - whole;
  const Expr square = r * r;
  const Expr sine = rounded({r, r * square * fitted(square, {0, 0.25}, 4, [](double z) {
                                  const double angle = pi * std::sqrt(z);
                                  return (std::sin(angle) / angle - 1) / z;
                                })});
  return flipped(sine, truncated(whole) << 31);
}

Gamma gamma_of(Expr x) {
  // First the factorial of |x|: from 2 on by Stirling's formula, with a fitted correction.
  const Expr a = abs(x);
  const Expr is_small = a < 2;
  const Expr correction = fitted(quick_inverse(a), {0, 0.5}, 6, [](double t) {
    const double z = 1 / t;
    return std::exp(std::log(std::tgamma(z + 1)) - (z + 0.5) * std::log(z) + z);
  });
  const Expr inverse_if_small =
      fitted(a - 1, {-1, 1}, 11, [](double t) { return 1 / std::tgamma(t + 2); });
  const Sum logarithm = precise_log(a);
  const Sum power = product({logarithm.high - 1, logarithm.low}, a);
  const Expr above = select(is_small, 1, rounded(precise_root(min(a, 0x1p120))) * correction);
  const Expr below = select(is_small, inverse_if_small, 1);

  // gamma(a) is a! / a, and gamma(-a) is -pi / (sin(pi a) a!).
  const Expr reflects = x < 0;
  const auto part = [&](Expr of_power) {
    return select(is_small, 0, flipped(of_power, bits_of(x)));
  };
  return {
      {part(power.high), part(power.low)},
      select(reflects, -below, above) / select(reflects, sine_of_half_turns(a) * above, a * below)};
}

Expr is_pole(Expr x) { return (x < least_normal) & ((rint(x) == x) | (x > -least_normal)); }

}  // namespace

Expr erf(Expr x) {
  const Expr a = abs(x);
  const auto ratio = [](double z) { return std::erf(std::sqrt(z)) / std::sqrt(z); };
  const Expr near_zero = a * fitted(a * a, {0, 1}, 6, ratio);
  return flipped(select(a < 1, near_zero, 1 - complement(a)), bits_of(x));
}

Expr erfc(Expr x) {
  const Expr tail = complement(abs(x));
  return select(abs(x) < 0x1p-26, 1, select(x < 0, 2 - tail, tail));
}

Expr tgamma(Expr x) {
  constexpr double surely_out_of_range = 50.5;
  const Gamma gamma = gamma_of(min(max(x, -surely_out_of_range), surely_out_of_range));
  const Expr at_pole =
      select(x > -least_normal, flipped(constant(x.type(), HUGE_VAL), bits_of(x)), NAN);
  return select(is_pole(x), at_pole, exp_times(gamma.exponent, gamma.factor));
}

Expr lgamma(Expr x) {
  const Gamma gamma = gamma_of(x);
  const Sum logarithm = precise_log(abs(gamma.factor));
  const Expr usual = (gamma.exponent.high + logarithm.high) + (gamma.exponent.low + logarithm.low);
  return select(is_pole(x) | (x > 0x1p122), HUGE_VAL, select((x == 1) | (x == 2), 0, usual));
}

}  // namespace lanefuse::vc4::arithmetic
