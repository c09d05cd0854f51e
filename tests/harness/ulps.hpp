#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/type.hpp"

namespace lanefuse::test {

/// How far `got` is from `exact`, in units of the last place of the floating `type`. Infinite for a
/// wrong NaN, or an exact zero of the wrong sign.
inline double ulps_apart(DType type, double got, double exact) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (std::isnan(got) || std::isnan(exact))
    return std::isnan(got) == std::isnan(exact) ? 0 : infinity;
  if (exact == 0 && (got != 0 || std::signbit(got) != std::signbit(exact))) return infinity;
  if (std::isinf(got) && got == ir::float_value(type, ir::float_bits(type, exact))) return 0;
  const int fraction_bits = type == float16 ? 10 : type == float32 ? 23 : 52;
  const double least = ir::float_value(type, 1);
  if (std::isinf(exact)) return infinity;
  const double unit = exact == 0 ? least : std::ldexp(1, std::ilogb(exact) - fraction_bits);
  return std::abs(got - exact) / std::max(unit, least);
}

}  // namespace lanefuse::test
