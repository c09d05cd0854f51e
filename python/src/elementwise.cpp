#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <lanefuse/elementwise.hpp>

#include "bind.hpp"

namespace lanefuse::python {

namespace {

template <class... Parameters>
struct Function {
  const char* name;
  Array (*call)(Parameters...);
  const char* doc;
};

constexpr Function<Input> unary[] = {
    {"negative", negative, "-x."},
    {"positive", positive, "+x."},
    {"abs", abs, "The magnitude."},
    {"square", square, "x * x."},
    {"sign", sign, "-1, 0 or 1."},
    {"real", real, "The number itself, as there are no complex types."},
    {"imag", imag, "Zeros."},
    {"conj", conj, "The number itself."},
    {"reciprocal", reciprocal, "1 / x."},
    {"floor", floor, "Rounds down."},
    {"ceil", ceil, "Rounds up."},
    {"trunc", trunc, "Rounds towards zero."},
    {"sqrt", sqrt, "The square root."},
    {"rsqrt", rsqrt, "1 / sqrt(x)."},
    {"cbrt", cbrt, "The cube root."},
    {"exp", exp, "e to the power x."},
    {"exp2", exp2, "2 to the power x."},
    {"expm1", expm1, "exp(x) - 1, accurate near 0."},
    {"log", log, "The natural logarithm."},
    {"log2", log2, "The logarithm to base 2."},
    {"log10", log10, "The logarithm to base 10."},
    {"log1p", log1p, "log(1 + x), accurate near 0."},
    {"sin", sin, "The sine."},
    {"cos", cos, "The cosine."},
    {"tan", tan, "The tangent."},
    {"asin", asin, "The inverse sine."},
    {"acos", acos, "The inverse cosine."},
    {"atan", atan, "The inverse tangent."},
    {"sinh", sinh, "The hyperbolic sine."},
    {"cosh", cosh, "The hyperbolic cosine."},
    {"tanh", tanh, "The hyperbolic tangent."},
    {"asinh", asinh, "The inverse hyperbolic sine."},
    {"acosh", acosh, "The inverse hyperbolic cosine."},
    {"atanh", atanh, "The inverse hyperbolic tangent."},
    {"erf", erf, "The error function."},
    {"erfc", erfc, "1 - erf(x), accurate for large x."},
    {"sigmoid", sigmoid, "1 / (1 + exp(-x))."},
    {"isnan", isnan, "Whether it is NaN."},
    {"isinf", isinf, "Whether it is infinite."},
    {"isfinite", isfinite, "Whether it is neither infinite nor NaN."},
    {"signbit", signbit, "Whether the sign bit is set."},
    {"logical_not", logical_not, "Whether it is zero."},
    {"bitwise_invert", bitwise_invert, "~x."},
};

constexpr Function<Operand, Operand> binary[] = {
    {"add", add, "x1 + x2. Integers wrap."},
    {"subtract", subtract, "x1 - x2."},
    {"multiply", multiply, "x1 * x2."},
    {"divide", divide, "x1 / x2. Integers give float32."},
    {"floor_divide", floor_divide, "x1 // x2. Integer division by zero gives 0."},
    {"remainder", remainder, "x1 % x2, with the sign of x2."},
    {"pow", pow, "x1 ** x2."},
    {"minimum", minimum, "The lesser. NaN propagates."},
    {"maximum", maximum, "The greater. NaN propagates."},
    {"atan2", atan2, "The angle of the point (x2, x1)."},
    {"hypot", hypot, "sqrt(x1**2 + x2**2), without overflow."},
    {"copysign", copysign, "The magnitude of x1 with the sign of x2."},
    {"nextafter", nextafter, "The next float after x1, towards x2."},
    {"logaddexp", logaddexp, "log(exp(x1) + exp(x2)), without overflow."},
    {"equal", equal, "x1 == x2."},
    {"not_equal", not_equal, "x1 != x2."},
    {"less", less, "x1 < x2."},
    {"less_equal", less_equal, "x1 <= x2."},
    {"greater", greater, "x1 > x2."},
    {"greater_equal", greater_equal, "x1 >= x2."},
    {"logical_and", logical_and, "Whether neither is zero."},
    {"logical_or", logical_or, "Whether either is not zero."},
    {"logical_xor", logical_xor, "Whether exactly one is zero."},
    {"bitwise_and", bitwise_and, "x1 & x2."},
    {"bitwise_or", bitwise_or, "x1 | x2."},
    {"bitwise_xor", bitwise_xor, "x1 ^ x2."},
    {"bitwise_left_shift", bitwise_left_shift, "x1 << x2."},
    {"bitwise_right_shift", bitwise_right_shift, "x1 >> x2."},
};

Array clip_between(Input x, std::optional<Operand> low, std::optional<Operand> high) {
  if (low && high) return clip(x, *low, *high);
  if (low) return clip(x, *low);
  return high ? clip(x, {}, *high) : x.array;
}

Array rounded(Input x, Integer decimals) {
  const DType type = x.array.dtype();
  if (decimals == 0 || (decimals > 0 && !is_floating(type))) return round(std::move(x));
  if (!is_floating(type)) fail<TypeError>("round", "negative decimals need floats; use astype");
  const int most = type == float64 ? std::numeric_limits<double>::max_exponent10
                                   : std::numeric_limits<float>::max_exponent10;
  if (decimals < -most || decimals > most) {
    fail<InvalidArgument>("round", "'decimals' must be within " + std::to_string(most) + " of 0");
  }
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const Array value = std::move(x.array).astype(result_type(type, float32));
  if (decimals < 0) return (round(value / scale) * scale).astype(type);
  // What overflows when it is scaled has no such decimals.
  const Array scaled = value * scale;
  return where(isfinite(scaled), round(scaled) / scale, value).astype(type);
}

DType type_of(nb::handle array_or_type, const Site& site) {
  const bool is_array = nb::hasattr(array_or_type, "shape") && !array_or_type.is_type();
  return convert<DType>(
      is_array ? nb::getattr(array_or_type, "dtype", array_or_type) : nb::borrow(array_or_type),
      site);
}

DType common_type(const nb::args& operands) {
  const Site site{"result_type"};
  std::vector<DType> types;
  std::vector<Scalar> numbers;
  for (const nb::handle operand : operands) {
    if (const std::optional<Scalar> number = number_in(operand, site)) {
      numbers.push_back(*number);
    } else {
      types.push_back(type_of(operand, site));
    }
  }
  if (types.empty()) fail<InvalidArgument>("result_type", "it needs an array or a type");
  // Floats go first, since int64 and uint64 have no common type without one.
  const auto promote = [](DType type, auto other) { return result_type(type, other); };
  const DType type = std::accumulate(types.begin(), types.end(), std::ranges::max(types), promote);
  return std::accumulate(numbers.begin(), numbers.end(), type, promote);
}

}  // namespace

void bind_elementwise(Module& module) {
  for (const auto& [name, call, doc] : unary) define(module.core, name, call, doc, "x"_a);
  for (const auto& [name, call, doc] : binary) define(module.core, name, call, doc, "x1"_a, "x2"_a);
  define(module.core, "where", where, "`x1` where the condition holds, else `x2`.", "condition"_a,
         "x1"_a, "x2"_a);
  define_with_method(module, "clip", clip_between, "Limits the elements to a range.",
                     "min"_a = nb::none(), "max"_a = nb::none());
  define_with_method(module, "round", rounded, "Rounds to the nearest, and ties to even.",
                     "decimals"_a = 0);
  module.core.def("result_type", common_type,
                  "The type that arrays, types and Python's numbers promote to.");
  module.core.def(
      "can_cast",
      [](nb::handle from, Given<DType> to) {
        const Site site{"can_cast"};
        return can_cast(type_of(from, site), converted(to, site));
      },
      "Whether a type, or an array's, promotes to another.", "from_"_a, "to"_a);
}

}  // namespace lanefuse::python
