#pragma once

// The element-wise functions of the Python array API standard, under its names and with its rules
// for broadcasting and promotion. docs/arrays.md has the rules that the standard leaves open.

#include <optional>
#include <utility>

#include <lanefuse/array.hpp>

namespace lanefuse {

/// Converts the elements. Floats saturate when they become integers, NaN giving 0.
LANEFUSE_API Array astype(Input x, DType type);
/// The type that arrays of these two types promote to.
LANEFUSE_API DType result_type(DType a, DType b, Caller caller = Caller::current());
/// The type that an array of `type` and a host number give.
LANEFUSE_API DType result_type(DType type, Scalar number);
/// Whether promoting the two gives `to`, so that an array of `to` takes values of `from`.
LANEFUSE_API bool can_cast(DType from, DType to);

/// Integers wrap.
LANEFUSE_API Array add(Operand a, Operand b);
LANEFUSE_API Array subtract(Operand a, Operand b);
LANEFUSE_API Array multiply(Operand a, Operand b);
LANEFUSE_API Array negative(Input x);
LANEFUSE_API Array positive(Input x);
LANEFUSE_API Array abs(Input x);
LANEFUSE_API Array square(Input x);
LANEFUSE_API Array sign(Input x);
/// There are no complex types, so these give the number itself.
inline Array real(Input x) { return positive(std::move(x)); }
inline Array conj(Input x) { return positive(std::move(x)); }
/// And this gives zeros.
LANEFUSE_API Array imag(Input x);
/// An integer to a negative power gives 0, unless it is 1 or -1.
LANEFUSE_API Array pow(Operand a, Operand b);
/// True division: integers give float32.
LANEFUSE_API Array divide(Operand a, Operand b);
LANEFUSE_API Array reciprocal(Input x);
/// These round the quotient down. Integer division by zero gives 0.
LANEFUSE_API Array floor_divide(Operand a, Operand b);
LANEFUSE_API Array remainder(Operand a, Operand b);

/// NaN propagates.
LANEFUSE_API Array minimum(Operand a, Operand b);
LANEFUSE_API Array maximum(Operand a, Operand b);
/// `minimum(maximum(x, low), high)`.
LANEFUSE_API Array clip(Input x, Operand low, Operand high);
/// What `{}` or `std::nullopt` means as a bound of `clip`.
struct Unbounded {
  Unbounded() = default;
  Unbounded(std::nullopt_t /*none*/) {}
};
inline Array clip(Input x, Operand low, Unbounded /*high*/ = {}) {
  return maximum(std::move(x.array), std::move(low));
}
inline Array clip(Input x, Unbounded /*low*/, Operand high) {
  return minimum(std::move(x.array), std::move(high));
}
/// `a` where the bool `condition` holds, else `b`.
LANEFUSE_API Array where(Input condition, Operand a, Operand b);

/// Integers stay as they are. `round` takes ties to even.
LANEFUSE_API Array floor(Input x);
LANEFUSE_API Array ceil(Input x);
LANEFUSE_API Array trunc(Input x);
LANEFUSE_API Array round(Input x);

/// Integers give float32.
LANEFUSE_API Array sqrt(Input x);
LANEFUSE_API Array rsqrt(Input x);
LANEFUSE_API Array cbrt(Input x);
LANEFUSE_API Array exp(Input x);
LANEFUSE_API Array exp2(Input x);
LANEFUSE_API Array expm1(Input x);
LANEFUSE_API Array log(Input x);
LANEFUSE_API Array log2(Input x);
LANEFUSE_API Array log10(Input x);
LANEFUSE_API Array log1p(Input x);
LANEFUSE_API Array sin(Input x);
LANEFUSE_API Array cos(Input x);
LANEFUSE_API Array tan(Input x);
LANEFUSE_API Array asin(Input x);
LANEFUSE_API Array acos(Input x);
LANEFUSE_API Array atan(Input x);
LANEFUSE_API Array sinh(Input x);
LANEFUSE_API Array cosh(Input x);
LANEFUSE_API Array tanh(Input x);
LANEFUSE_API Array asinh(Input x);
LANEFUSE_API Array acosh(Input x);
LANEFUSE_API Array atanh(Input x);
LANEFUSE_API Array erf(Input x);
LANEFUSE_API Array erfc(Input x);
LANEFUSE_API Array atan2(Operand a, Operand b);
LANEFUSE_API Array hypot(Operand a, Operand b);
LANEFUSE_API Array copysign(Operand a, Operand b);
LANEFUSE_API Array nextafter(Operand a, Operand b);
/// log(exp(a) + exp(b)), without overflow.
LANEFUSE_API Array logaddexp(Operand a, Operand b);
/// 1 / (1 + exp(-x)).
LANEFUSE_API Array sigmoid(Input x);

/// These give bools.
LANEFUSE_API Array equal(Operand a, Operand b);
LANEFUSE_API Array not_equal(Operand a, Operand b);
LANEFUSE_API Array less(Operand a, Operand b);
LANEFUSE_API Array less_equal(Operand a, Operand b);
LANEFUSE_API Array greater(Operand a, Operand b);
LANEFUSE_API Array greater_equal(Operand a, Operand b);
LANEFUSE_API Array isnan(Input x);
LANEFUSE_API Array isinf(Input x);
LANEFUSE_API Array isfinite(Input x);
LANEFUSE_API Array signbit(Input x);

/// On bools; any other type counts as true where it is not zero.
LANEFUSE_API Array logical_and(Operand a, Operand b);
LANEFUSE_API Array logical_or(Operand a, Operand b);
LANEFUSE_API Array logical_xor(Operand a, Operand b);
LANEFUSE_API Array logical_not(Input x);

/// On integers and bools.
LANEFUSE_API Array bitwise_and(Operand a, Operand b);
LANEFUSE_API Array bitwise_or(Operand a, Operand b);
LANEFUSE_API Array bitwise_xor(Operand a, Operand b);
LANEFUSE_API Array bitwise_invert(Input x);
/// On integers. A count that is negative or not below the width shifts every bit out.
LANEFUSE_API Array bitwise_left_shift(Operand a, Operand b);
LANEFUSE_API Array bitwise_right_shift(Operand a, Operand b);

/// The operators, each the function of the same meaning above.
inline Array operator+(Operand a, Operand b) { return add(std::move(a), std::move(b)); }
inline Array operator-(Operand a, Operand b) { return subtract(std::move(a), std::move(b)); }
inline Array operator*(Operand a, Operand b) { return multiply(std::move(a), std::move(b)); }
inline Array operator/(Operand a, Operand b) { return divide(std::move(a), std::move(b)); }
inline Array operator%(Operand a, Operand b) { return remainder(std::move(a), std::move(b)); }
inline Array operator&(Operand a, Operand b) { return bitwise_and(std::move(a), std::move(b)); }
inline Array operator|(Operand a, Operand b) { return bitwise_or(std::move(a), std::move(b)); }
inline Array operator^(Operand a, Operand b) { return bitwise_xor(std::move(a), std::move(b)); }
inline Array operator<<(Operand a, Operand b) {
  return bitwise_left_shift(std::move(a), std::move(b));
}
inline Array operator>>(Operand a, Operand b) {
  return bitwise_right_shift(std::move(a), std::move(b));
}
inline Array operator==(Operand a, Operand b) { return equal(std::move(a), std::move(b)); }
inline Array operator!=(Operand a, Operand b) { return not_equal(std::move(a), std::move(b)); }
inline Array operator<(Operand a, Operand b) { return less(std::move(a), std::move(b)); }
inline Array operator<=(Operand a, Operand b) { return less_equal(std::move(a), std::move(b)); }
inline Array operator>(Operand a, Operand b) { return greater(std::move(a), std::move(b)); }
inline Array operator>=(Operand a, Operand b) { return greater_equal(std::move(a), std::move(b)); }
inline Array operator&&(Operand a, Operand b) { return logical_and(std::move(a), std::move(b)); }
inline Array operator||(Operand a, Operand b) { return logical_or(std::move(a), std::move(b)); }
inline Array operator-(Input x) { return negative(std::move(x)); }
inline Array operator+(Input x) { return positive(std::move(x)); }
inline Array operator~(Input x) { return bitwise_invert(std::move(x)); }
inline Array operator!(Input x) { return logical_not(std::move(x)); }

/// `a += b` is `a = a + b`: it rebinds `a`, and other copies keep their value.
inline Array& operator+=(Array& a, Operand b) { return a = add(a, std::move(b)); }
inline Array& operator-=(Array& a, Operand b) { return a = subtract(a, std::move(b)); }
inline Array& operator*=(Array& a, Operand b) { return a = multiply(a, std::move(b)); }
inline Array& operator/=(Array& a, Operand b) { return a = divide(a, std::move(b)); }
inline Array& operator%=(Array& a, Operand b) { return a = remainder(a, std::move(b)); }
inline Array& operator&=(Array& a, Operand b) { return a = bitwise_and(a, std::move(b)); }
inline Array& operator|=(Array& a, Operand b) { return a = bitwise_or(a, std::move(b)); }
inline Array& operator^=(Array& a, Operand b) { return a = bitwise_xor(a, std::move(b)); }
inline Array& operator<<=(Array& a, Operand b) { return a = bitwise_left_shift(a, std::move(b)); }
inline Array& operator>>=(Array& a, Operand b) { return a = bitwise_right_shift(a, std::move(b)); }

}  // namespace lanefuse
