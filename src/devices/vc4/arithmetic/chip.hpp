#pragma once

// What the expansions in this folder are made of. All of them work on any number of lanes. They
// expect sums and products to round towards zero, and stay within their limits where `fold` rounds
// some to nearest. They may use operations that are themselves expanded, but never in a circle.

#include "lang/expr.hpp"

namespace lanefuse::vc4::arithmetic {

using lang::Expr;
using lang::Term;

inline constexpr int fraction_bits = 23;
inline constexpr int fraction_mask = 0x007fffff;
inline constexpr int exponent_mask = 0x7f800000;
inline constexpr int magnitude_mask = 0x7fffffff;
inline constexpr int sign_mask = ~magnitude_mask;
inline constexpr double least_normal = 0x1p-126;

/// The text of an instruction that means what the chip does, not what the IR says.
inline constexpr std::string_view native_mark = "native";

/// The SFU's estimates, which are not exact even at powers of two.
Expr estimate_inverse(Expr x);
Expr estimate_inverse_root(Expr x);
Expr estimate_exp2(Expr x);
Expr estimate_log2(Expr x);
/// To an i32, towards zero. What is out of range gives anything.
Expr truncated(Expr x);

/// A cast that keeps the lanes.
inline Expr as(DType type, Expr x) { return lang::cast({type, x.type().lanes}, x); }
inline Expr bits_of(Expr x) { return lang::bitcast({int32, x.type().lanes}, x); }
inline Expr float_from(Expr bits) { return lang::bitcast({float32, bits.type().lanes}, bits); }
/// Shows the compiler that a factor suits the chip's multiplier.
inline Expr low_24_bits(Expr n) { return n & 0xffffff; }

/// Negates `x` where the highest of `bits` is set.
inline Expr flipped(Expr x, Expr bits) { return float_from(bits_of(x) ^ (bits & sign_mask)); }
/// The leading 12 digits. The product of two such numbers is exact.
inline Expr upper_half(Expr x) { return float_from(bits_of(x) & ~0xfff); }

/// A number with more digits than a float has. `low` is well below `high`.
struct Sum {
  Expr high;
  Expr low;
};

/// A nudge makes up for the truncation, so that a sum which is all but a float becomes that float.
inline Expr rounded(Sum x) { return x.high + (x.low + x.high * 0x1p-25); }

struct Interval {
  double from;
  double to;
};

/// The polynomial in `x` that meets `function` at the interval's Chebyshev nodes.
Expr fitted(Expr x, Interval interval, int degree, FunctionRef<double(double)> function);

}  // namespace lanefuse::vc4::arithmetic
