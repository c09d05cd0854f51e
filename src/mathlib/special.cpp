#include "mathlib/special.hpp"

#include <cmath>
#include <numbers>

#include "lang/flow.hpp"
#include "mathlib/derived.hpp"
#include "mathlib/exponentials.hpp"
#include "mathlib/floats.hpp"

namespace lanefuse::mathlib::soft {

using ir::Op;
using std::numbers::pi;

namespace {

/// For |x| up to 1.
Expr erf_near_zero(Expr x) {
  // The first term is x itself and a part of this series, which halves the rounding error.
  const Expr excess = power_series(x * x, 1, [](int k) {
    const double term =
        2 * std::numbers::inv_sqrtpi * alternating(k) / (factorial(k) * (2 * k + 1));
    return k == 0 ? term - 1 : term;
  });
  return lang::apply(Op::Mad, {x, excess, x});
}

/// For `x` from 1 on. It is x e^(-x^2) / pi times the integral of e^(-t^2) / (t^2 + x^2), which the
/// trapezoid rule gives to within e^(-(pi / step)^2), but for what the poles near the line add.
Expr erfc_of_tail(Expr x) {
  constexpr double surely_zero = 28;
  const double step = x.dtype() == float32 ? 0.6875 : 0.5;
  x = select(x > surely_zero, surely_zero, x);
  const Pair square = exact_product(x, x);
  Expr sum = lang::constant(x.type(), 0);
  for (int k = static_cast<int>(pi / (step * step)) + 1; k >= 0; --k) {
    const double t = k * step;
    const double weight = (k == 0 ? 1 : 2) * step / pi * std::exp(-t * t);
    sum = sum + weight / (square.high + t * t);
  }
  const Expr poles = 2 / (1 - lang::apply(Op::Exp, {x * (2 * pi / step)}));
  return exp_times(-square, x * sum) + select(x < pi / step, poles, 0);
}

/// log(gamma(1 + x)), for an `x` that is not negative, by Stirling's series at 12 or beyond.
Pair log_factorial(Expr x) {
  constexpr Constant half_log_of_two_pi = {0x1.d67f1c864beb5p-1, -0x1.65b5a1b7ff5dfp-55};
  constexpr std::array bernoulli = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                    5.0 / 66, -691.0 / 2730, 7.0 / 6};
  const ir::Type type = x.type();
  const lang::Var shift(lang::constant(type, 1));
  const lang::Var high(lang::constant(type, 1));
  const lang::Var low(lang::constant(type, 0));
  lang::while_([&] { return x + shift.get() < 12; },
               [&] {
                 const Pair product = Pair{high.get(), low.get()} * exact_sum(x, shift.get());
                 high.set(product.high);
                 low.set(product.low);
                 shift.set(shift.get() + 1);
               });
  const Pair z = exact_sum(x, shift.get());
  const Expr inverse = 1 / z.high;
  Expr series = lang::constant(type, 0);
  for (int k = std::ssize(bernoulli); k >= 1; --k) {
    series = series * (inverse * inverse) + bernoulli[k - 1] / (2 * k * (2 * k - 1));
  }
  return (z + -0.5) * log_of(z) - z + pair(type, half_log_of_two_pi) + series * inverse -
         log_of({high.get(), low.get()});
}

/// log|gamma(x)|, away from the poles and from overflow.
Pair log_gamma(Expr x) {
  const Pair factorial = log_factorial(abs(x));
  const Expr reflects = x < -epsilon(x);
  const Expr divisor = select(reflects, abs(sincospi(x).sine) * std::numbers::inv_pi, abs(x));
  return select(reflects, -factorial, factorial) - log_of(pair(divisor));
}

Expr is_pole(Expr x) { return (x <= 0) & (lang::apply(Op::Floor, {x}) == x); }

}  // namespace

Expr erf(Expr x) {
  return select(abs(x) < 1, erf_near_zero(x), copysign(1 - erfc_of_tail(abs(x)), x));
}

Expr erfc(Expr x) {
  const Expr tail = erfc_of_tail(abs(x));
  return select(abs(x) < 1, 1 - erf_near_zero(x), select(x < 0, 2 - tail, tail));
}

Expr tgamma(Expr x) {
  constexpr double surely_infinite = 180;
  const Expr usual = exp_times(log_gamma(select(x > surely_infinite, surely_infinite, x)),
                               cast(x.type(), gamma_sign(x)));
  return select(x == 0, copysign(HUGE_VAL, x), select(is_pole(x), NAN, usual));
}

Expr lgamma(Expr x) {
  const Expr is_huge = x > 1 / (epsilon(x) * epsilon(x));
  const Expr usual = select(is_huge, x * (lang::apply(Op::Log, {x}) - 1), log_gamma(x).high);
  return select(is_pole(x), HUGE_VAL, select((x == 1) | (x == 2), 0, usual));
}

}  // namespace lanefuse::mathlib::soft
