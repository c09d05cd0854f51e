#pragma once

#include <cstdint>

#include "lang/expr.hpp"

namespace lanefuse::mathlib {

enum class Rounding : std::uint8_t { NearestEven, TowardZero, Up, Down };

/// A number or a vector as `type`, correctly rounded. A float that becomes an integer saturates,
/// NaN giving 0; an integer wraps.
lang::Expr convert(ir::Type type, lang::Expr value, Rounding rounding);

/// An integer as the nearest f32, even where the device's own cast rounds otherwise.
lang::Expr nearest_float(lang::Expr integer);

/// An integer as the nearest one of `type`.
lang::Expr saturate(ir::Type type, lang::Expr value);

}  // namespace lanefuse::mathlib
