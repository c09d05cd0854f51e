#include "mathlib/pairs.hpp"

#include <cmath>

#include "mathlib/floats.hpp"

namespace lanefuse::mathlib::soft {

namespace {

/// As `exact_sum`, if `large` is zero or the larger in magnitude.
Pair renormalised(Expr large, Expr small) {
  const Expr sum = large + small;
  return {sum, small - (sum - large)};
}

}  // namespace

Constant parts_in(DType type, const Constant& number) {
  if (type == float64) return number;
  const auto rounded = [&](double x) { return ir::float_value(type, ir::float_bits(type, x)); };
  const double first = rounded(number[0]);
  const double second = rounded(number[0] - first);
  return {first, second, rounded(number[0] - first - second + number[1])};
}

Pair pair(Expr x) { return {x, lang::constant(x.type(), 0)}; }

Pair pair(ir::Type type, const Constant& number) {
  const Constant parts = parts_in(type.element, number);
  return {lang::constant(type, parts[0]), lang::constant(type, parts[1])};
}

Pair exact_sum(Term a, Term b) {
  const Expr sum = a + b;
  const Expr from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

Pair exact_product(Term a, Term b) {
  const Expr product = a * b;
  return {product, fma(a, b, -product)};
}

Pair operator-(Pair a) { return {-a.high, -a.low}; }

Pair operator+(Pair a, Pair b) {
  const Pair sum = exact_sum(a.high, b.high);
  return renormalised(sum.high, sum.low + (a.low + b.low));
}

Pair operator+(Pair a, Term b) {
  const Pair sum = exact_sum(a.high, b);
  return renormalised(sum.high, sum.low + a.low);
}

Pair operator-(Pair a, Pair b) { return a + -b; }

Pair operator*(Pair a, Pair b) {
  const Pair product = exact_product(a.high, b.high);
  return renormalised(product.high, product.low + (a.high * b.low + a.low * b.high));
}

Pair operator*(Pair a, Term b) {
  const Pair product = exact_product(a.high, b);
  return renormalised(product.high, product.low + a.low * b);
}

Pair operator*(Pair a, const Constant& b) { return a * pair(a.high.type(), b); }

Pair operator/(Pair a, Pair b) {
  const Expr quotient = a.high / b.high;
  const Expr remainder = fma(-quotient, b.high, a.high) + (a.low - quotient * b.low);
  return renormalised(quotient, remainder / b.high);
}

Pair square_root(Pair a) {
  const Expr root = lang::apply(ir::Op::Sqrt, {a.high});
  return renormalised(root, (fma(-root, root, a.high) + a.low) / (root + root));
}

Pair select(Expr condition, Pair if_true, Pair if_false) {
  return {select(condition, if_true.high, if_false.high),
          select(condition, if_true.low, if_false.low)};
}

double epsilon(Expr x) { return std::ldexp(1.0, -FloatFormat(x.type()).fraction_bits); }

Expr power_series(Expr x, double reach, FunctionRef<double(int)> coefficient) {
  const double negligible = std::abs(coefficient(0)) * epsilon(x) / 4;
  int last = 0;
  while (std::abs(coefficient(last + 1)) * std::pow(reach, last + 1) > negligible) ++last;
  Expr sum = lang::constant(x.type(), coefficient(last));
  for (int k = last - 1; k >= 0; --k) sum = lang::apply(ir::Op::Mad, {sum, x, coefficient(k)});
  return sum;
}

double factorial(int n) { return n <= 1 ? 1 : n * factorial(n - 1); }

}  // namespace lanefuse::mathlib::soft
