#include "ir/evaluate.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <limits>

namespace lanefuse::ir {

namespace {

template <class T>
constexpr int width = 8 * sizeof(T);

template <class T>
constexpr Bits all_ones = ~Bits{0} >> (64 - width<T>);

/// What a type's arithmetic is done in. A double holds enough bits of any sum, product, quotient or
/// root of halves that rounding it again is harmless.
template <class T>
using Working = std::conditional_t<std::same_as<T, Half>, double, T>;

template <class T>
Working<T> decode(Bits bits) {
  if constexpr (std::same_as<T, Half>) {
    return float_value(float16, bits);
  } else if constexpr (std::same_as<T, float>) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  } else if constexpr (std::same_as<T, double>) {
    return std::bit_cast<double>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

template <class T>
Bits encode(Working<T> value) {
  if constexpr (std::same_as<T, Half>) {
    return Half(value).bits;
  } else if constexpr (std::same_as<T, float>) {
    return std::bit_cast<std::uint32_t>(value);
  } else if constexpr (std::same_as<T, double>) {
    return std::bit_cast<Bits>(value);
  } else {
    return static_cast<Bits>(value) & all_ones<T>;
  }
}

/// Calls `visit` with a value of the host type for `type`.
template <class Visit>
LaneFunction with_host_type(DType type, Visit visit) {
  switch (type) {
    case DType::Bool: return visit(bool{});
    case DType::Int8: return visit(std::int8_t{});
    case DType::Int16: return visit(std::int16_t{});
    case DType::Int32: return visit(std::int32_t{});
    case DType::Int64: return visit(std::int64_t{});
    case DType::UInt8: return visit(std::uint8_t{});
    case DType::UInt16: return visit(std::uint16_t{});
    case DType::UInt32: return visit(std::uint32_t{});
    case DType::UInt64: return visit(std::uint64_t{});
    case DType::Float16: return visit(Half{});
    case DType::Float32: return visit(float{});
    case DType::Float64: return visit(double{});
  }
  return nullptr;
}

// A LaneFunction of operands `a`, `b` and `c`.
#define LANE(...)                                                                         \
  []([[maybe_unused]] Bits a, [[maybe_unused]] Bits b, [[maybe_unused]] Bits c) -> Bits { \
    return __VA_ARGS__;                                                                   \
  }

template <class T>
LaneFunction comparison(Op op) {
  switch (op) {
    case Op::Eq: return LANE(decode<T>(a) == decode<T>(b));
    case Op::Ne: return LANE(decode<T>(a) != decode<T>(b));
    case Op::Lt: return LANE(decode<T>(a) < decode<T>(b));
    case Op::Le: return LANE(decode<T>(a) <= decode<T>(b));
    default: return nullptr;
  }
}

template <class T>
LaneFunction bitwise(Op op) {
  switch (op) {
    case Op::And: return LANE(a & b);
    case Op::Or: return LANE(a | b);
    case Op::Xor: return LANE(a ^ b);
    case Op::Not: return LANE(a ^ (std::same_as<T, bool> ? 1 : all_ones<T>));
    default: return nullptr;
  }
}

template <class T>
bool is_negative(Bits bits) {
  return std::is_signed_v<T> && (bits >> (width<T> - 1)) != 0;
}

template <class T>
Bits negate(Bits bits) {
  return (0 - bits) & all_ones<T>;
}

template <class T>
Bits quotient(Bits a, Bits b) {
  if (b == 0) return 0;
  if (std::is_signed_v<T> && b == all_ones<T>) return negate<T>(a);
  return encode<T>(decode<T>(a) / decode<T>(b));
}

Bits unsigned_high_product(Bits a, Bits b) {
  constexpr Bits low = 0xffffffff;
  const Bits first = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
  const Bits second = (a & low) * (b >> 32) + (first & low);
  return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

template <class T>
Bits high_product(Bits a, Bits b) {
  const Bits high = width<T> == 64 ? unsigned_high_product(a, b) : a * b >> (width<T> % 64);
  // Read as unsigned, a negative factor is 2^width too large.
  return (high - (is_negative<T>(a) ? b : 0) - (is_negative<T>(b) ? a : 0)) & all_ones<T>;
}

template <class T>
LaneFunction integer_arithmetic(Op op) {
  switch (op) {
    case Op::Add: return LANE((a + b) & all_ones<T>);
    case Op::Sub: return LANE((a - b) & all_ones<T>);
    case Op::Mul: return LANE((a * b) & all_ones<T>);
    case Op::Div: return LANE(quotient<T>(a, b));
    case Op::Rem: return LANE(b == 0 ? 0 : (a - quotient<T>(a, b) * b) & all_ones<T>);
    case Op::Neg: return LANE(negate<T>(a));
    case Op::Abs: return LANE(is_negative<T>(a) ? negate<T>(a) : a);
    case Op::Min: return LANE(decode<T>(a) < decode<T>(b) ? a : b);
    case Op::Max: return LANE(decode<T>(a) < decode<T>(b) ? b : a);
    case Op::MulHi: return LANE(high_product<T>(a, b));
    case Op::Shl: return LANE((a << (b % width<T>)) & all_ones<T>);
    case Op::Shr: return LANE(encode<T>(decode<T>(a) >> (b % width<T>)));
    case Op::Popcount: return LANE(std::popcount(a));
    case Op::Clz: return LANE(std::countl_zero(a) - (64 - width<T>));
    default: return bitwise<T>(op);
  }
}

template <class T, bool greatest>
Bits extreme(Bits a, Bits b) {
  const Working<T> x = decode<T>(a);
  const Working<T> y = decode<T>(b);
  if (std::isnan(x)) return a;
  if (std::isnan(y)) return b;
  const bool a_is_less = x == y ? std::signbit(x) : x < y;
  return a_is_less == greatest ? b : a;
}

/// std::lgamma writes the sign to a global variable.
double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

/// Worked out in double, so that the narrower types are as good as correctly rounded.
template <class T>
LaneFunction elementary(Op op) {
#define UNARY(name) LANE(encode<T>(std::name(double{decode<T>(a)})))
#define BINARY(name) LANE(encode<T>(std::name(double{decode<T>(a)}, double{decode<T>(b)})))
  switch (op) {
    case Op::Exp: return UNARY(exp);
    case Op::Exp2: return UNARY(exp2);
    case Op::Exp10: return LANE(encode<T>(std::pow(10.0, double{decode<T>(a)})));
    case Op::Expm1: return UNARY(expm1);
    case Op::Log: return UNARY(log);
    case Op::Log2: return UNARY(log2);
    case Op::Log10: return UNARY(log10);
    case Op::Log1p: return UNARY(log1p);
    case Op::Pow: return BINARY(pow);
    case Op::Cbrt: return UNARY(cbrt);
    case Op::Hypot: return BINARY(hypot);
    case Op::Sin: return UNARY(sin);
    case Op::Cos: return UNARY(cos);
    case Op::Tan: return UNARY(tan);
    case Op::Asin: return UNARY(asin);
    case Op::Acos: return UNARY(acos);
    case Op::Atan: return UNARY(atan);
    case Op::Atan2: return BINARY(atan2);
    case Op::Sinh: return UNARY(sinh);
    case Op::Cosh: return UNARY(cosh);
    case Op::Tanh: return UNARY(tanh);
    case Op::Asinh: return UNARY(asinh);
    case Op::Acosh: return UNARY(acosh);
    case Op::Atanh: return UNARY(atanh);
    case Op::Erf: return UNARY(erf);
    case Op::Erfc: return UNARY(erfc);
    case Op::Tgamma: return UNARY(tgamma);
    case Op::Lgamma: return LANE(encode<T>(log_gamma(decode<T>(a))));
    default: return nullptr;
  }
#undef UNARY
#undef BINARY
}

template <class T>
LaneFunction float_arithmetic(Op op) {
  static constexpr Bits sign = Bits{1} << (width<T> - 1);
  switch (op) {
    case Op::Add: return LANE(encode<T>(decode<T>(a) + decode<T>(b)));
    case Op::Sub: return LANE(encode<T>(decode<T>(a) - decode<T>(b)));
    case Op::Mul: return LANE(encode<T>(decode<T>(a) * decode<T>(b)));
    case Op::Div: return LANE(encode<T>(decode<T>(a) / decode<T>(b)));
    case Op::Rem: return LANE(encode<T>(std::fmod(decode<T>(a), decode<T>(b))));
    case Op::Neg: return LANE(a ^ sign);
    case Op::Abs: return LANE(a & ~sign);
    case Op::Copysign: return LANE((a & ~sign) | (b & sign));
    case Op::Min: return LANE(extreme<T, false>(a, b));
    case Op::Max: return LANE(extreme<T, true>(a, b));
    case Op::Mad:
    case Op::Fma: return LANE(encode<T>(std::fma(decode<T>(a), decode<T>(b), decode<T>(c))));
    case Op::Sqrt: return LANE(encode<T>(std::sqrt(decode<T>(a))));
    case Op::Floor: return LANE(encode<T>(std::floor(decode<T>(a))));
    case Op::Ceil: return LANE(encode<T>(std::ceil(decode<T>(a))));
    case Op::Trunc: return LANE(encode<T>(std::trunc(decode<T>(a))));
    case Op::Rint: return LANE(encode<T>(std::nearbyint(decode<T>(a))));
    default: return elementary<T>(op);
  }
}

template <class To>
To saturate(double value) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  return static_cast<To>(value);
}

template <class From, class To>
Bits convert(Bits bits, Bits /*unused*/, Bits /*unused*/) {
  const Working<From> value = decode<From>(bits);
  if constexpr (std::same_as<To, bool>) {
    return value != 0 ? 1 : 0;
  } else if constexpr (std::integral<To> && !std::integral<From>) {
    return encode<To>(saturate<To>(value));
  } else {
    return encode<To>(static_cast<Working<To>>(value));
  }
}

#undef LANE

}  // namespace

LaneFunction lane_function(Op op, DType type) {
  return with_host_type(type, [op]<class T>(T) {
    if (info(op).rule == Rule::Compare) return comparison<T>(op);
    if constexpr (std::same_as<T, bool>) {
      return bitwise<T>(op);
    } else if constexpr (std::integral<T>) {
      return integer_arithmetic<T>(op);
    } else {
      return float_arithmetic<T>(op);
    }
  });
}

LaneFunction cast_function(DType from, DType to) {
  return with_host_type(from, [to]<class From>(From) {
    return with_host_type(to, []<class To>(To) -> LaneFunction { return convert<From, To>; });
  });
}

Op combining_op(Combine combine) {
  static constexpr std::array ops = {Op::Add, Op::Mul, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor};
  return ops.at(static_cast<std::size_t>(combine));
}

}  // namespace lanefuse::ir
