#pragma once

// The rules for element types and host scalars.

#include <lanefuse/scalar.hpp>

#include "array/call.hpp"
#include "ir/type.hpp"

namespace lanefuse::graph {

DType promote(const Call& call, DType a, DType b);
/// An array's type against a host scalar: its own, unless the scalar is of a higher kind.
DType promote(DType type, const Scalar& scalar);
/// What a scalar becomes with no array to follow.
DType default_type(const Scalar& scalar);
/// The result of true division or maths.
inline DType floating(DType type) { return is_floating(type) ? type : float32; }

/// Throws OverflowError if the value is out of range, and TypeError for a fraction in an integer.
ir::Bits scalar_bits(const Call& call, const Scalar& scalar, DType type);
double to_double(const Scalar& scalar);

}  // namespace lanefuse::graph
