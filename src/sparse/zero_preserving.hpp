#pragma once

#include <optional>
#include <span>

#include "array/scalar_function.hpp"

namespace lanefuse::sparse {

/// A number, or nothing if it could be any.
using Known = std::optional<ir::Bits>;

/// Whether every result is certainly zero, of either sign. A function with control flow is not
/// examined.
bool gives_zero(const graph::ScalarFunction& function, std::span<const Known> arguments);

}  // namespace lanefuse::sparse
