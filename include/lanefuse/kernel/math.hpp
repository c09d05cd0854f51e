#pragma once

// Mathematical functions of Vals. They work lane by lane, and need at least one Val among their
// arguments. Those that are floating in C turn integers into float.

#include <limits>

#include <lanefuse/kernel/operators.hpp>

namespace lanefuse {

#define LANEFUSE_UNARY(name, Operands, Type)                    \
  template <detail::Operands A>                                 \
  Val<detail::Type<A>> name(const A& a) {                       \
    return detail::record_operation<detail::Type<A>>(#name, a); \
  }
#define LANEFUSE_BINARY(name, Operands, Type)                         \
  template <class A, class B>                                         \
    requires detail::Operands<A, B>                                   \
  Val<detail::Type<A, B>> name(const A& a, const B& b) {              \
    return detail::record_operation<detail::Type<A, B>>(#name, a, b); \
  }

/// The magnitude; an integer type's lowest value stays as it is.
LANEFUSE_UNARY(abs, NumberOperands, CommonType)
/// The lesser and the greater. NaN propagates, and -0 is below +0.
LANEFUSE_BINARY(min, NumberOperands, CommonType)
LANEFUSE_BINARY(max, NumberOperands, CommonType)

/// The number of set bits.
LANEFUSE_UNARY(popcount, IntegerOperands, CommonType)
/// The number of leading zero bits; the width for 0.
LANEFUSE_UNARY(clz, IntegerOperands, CommonType)
/// The upper half of the double-width product.
LANEFUSE_BINARY(mul_hi, IntegerOperands, CommonType)

/// As in C, exact or correctly rounded.
LANEFUSE_UNARY(sqrt, NumberOperands, FloatingType)
LANEFUSE_UNARY(floor, NumberOperands, FloatingType)
LANEFUSE_UNARY(ceil, NumberOperands, FloatingType)
LANEFUSE_UNARY(trunc, NumberOperands, FloatingType)
LANEFUSE_UNARY(rint, NumberOperands, FloatingType)
LANEFUSE_BINARY(copysign, NumberOperands, FloatingType)

/// As in C, within OpenCL's limits of error.
LANEFUSE_UNARY(exp, NumberOperands, FloatingType)
LANEFUSE_UNARY(exp2, NumberOperands, FloatingType)
LANEFUSE_UNARY(expm1, NumberOperands, FloatingType)
LANEFUSE_UNARY(log, NumberOperands, FloatingType)
LANEFUSE_UNARY(log2, NumberOperands, FloatingType)
LANEFUSE_UNARY(log10, NumberOperands, FloatingType)
LANEFUSE_UNARY(log1p, NumberOperands, FloatingType)
LANEFUSE_UNARY(cbrt, NumberOperands, FloatingType)
LANEFUSE_UNARY(sin, NumberOperands, FloatingType)
LANEFUSE_UNARY(cos, NumberOperands, FloatingType)
LANEFUSE_UNARY(tan, NumberOperands, FloatingType)
LANEFUSE_UNARY(asin, NumberOperands, FloatingType)
LANEFUSE_UNARY(acos, NumberOperands, FloatingType)
LANEFUSE_UNARY(atan, NumberOperands, FloatingType)
LANEFUSE_UNARY(sinh, NumberOperands, FloatingType)
LANEFUSE_UNARY(cosh, NumberOperands, FloatingType)
LANEFUSE_UNARY(tanh, NumberOperands, FloatingType)
LANEFUSE_UNARY(asinh, NumberOperands, FloatingType)
LANEFUSE_UNARY(acosh, NumberOperands, FloatingType)
LANEFUSE_UNARY(atanh, NumberOperands, FloatingType)
LANEFUSE_UNARY(erf, NumberOperands, FloatingType)
LANEFUSE_UNARY(erfc, NumberOperands, FloatingType)
LANEFUSE_BINARY(pow, NumberOperands, FloatingType)
LANEFUSE_BINARY(hypot, NumberOperands, FloatingType)
LANEFUSE_BINARY(atan2, NumberOperands, FloatingType)

#undef LANEFUSE_UNARY
#undef LANEFUSE_BINARY

/// a * b + c, rounded once.
template <class A, class B, class C>
  requires detail::NumberOperands<A, B, C>
Val<detail::FloatingType<A, B, C>> fma(const A& a, const B& b, const C& c) {
  return detail::record_operation<detail::FloatingType<A, B, C>>("fma", a, b, c);
}

/// 1 / sqrt(a).
template <detail::NumberOperands A>
Val<detail::FloatingType<A>> rsqrt(const A& a) {
  return 1 / sqrt(a);
}

/// `value`, raised to `low` and then lowered to `high`.
template <detail::NumberOperands A, class B, class C>
  requires detail::NumberOperands<A, B, C>
Val<detail::CommonType<A, B, C>> clamp(const A& value, const B& low, const C& high) {
  return min(max(value, low), high);
}

/// As in C: `abs` of a float.
template <detail::NumberOperands A>
Val<detail::FloatingType<A>> fabs(const A& a) {
  return abs(Val<detail::FloatingType<A>>(a));
}

/// As in C: the remainder of the truncated quotient, with the sign of `a`.
template <class A, class B>
  requires detail::NumberOperands<A, B>
Val<detail::FloatingType<A, B>> fmod(const A& a, const B& b) {
  return detail::record_operation<detail::FloatingType<A, B>>("rem", a, b);
}

// NOLINTBEGIN(performance-unnecessary-copy-initialization): the copies may convert
/// As in C: unlike `min` and `max`, these pass over a NaN.
template <class A, class B>
  requires detail::NumberOperands<A, B>
Val<detail::FloatingType<A, B>> fmin(const A& a, const B& b) {
  const Val<detail::FloatingType<A, B>> x = a;
  const Val<detail::FloatingType<A, B>> y = b;
  return select(x == x, select(y == y, min(x, y), x), y);  // NOLINT(misc-redundant-expression)
}
template <class A, class B>
  requires detail::NumberOperands<A, B>
Val<detail::FloatingType<A, B>> fmax(const A& a, const B& b) {
  const Val<detail::FloatingType<A, B>> x = a;
  const Val<detail::FloatingType<A, B>> y = b;
  return select(x == x, select(y == y, max(x, y), x), y);  // NOLINT(misc-redundant-expression)
}
// NOLINTEND(performance-unnecessary-copy-initialization)

/// Whether it is not a number.
template <detail::NumberOperands A>
Val<detail::MaskType<A>> isnan(const A& a) {
  return a != a;  // NOLINT(misc-redundant-expression): only NaN differs from itself
}

/// Whether it is an infinity of either sign.
template <detail::NumberOperands A>
Val<detail::MaskType<A>> isinf(const A& a) {
  return abs(a) == std::numeric_limits<float>::infinity();
}

/// Whether it is neither NaN nor infinite.
template <detail::NumberOperands A>
Val<detail::MaskType<A>> isfinite(const A& a) {
  return abs(a) < std::numeric_limits<float>::infinity();
}

}  // namespace lanefuse
