#pragma once

// How undefined bits spread. Each has a mask of its own, so that masking one away, or choosing
// another value in its place, gives a defined result.

#include "devices/vc4/sim/alu.hpp"

namespace lanefuse::vc4::sim {

/// Which bits of an operand a bit of the result depends on.
enum class Spread : std::uint8_t { Same, And, Or, Upwards, Shift, Product, Bytes, Lane, None };

Spread spread_of(AddOp op, bool has_one_operand);
Spread spread_of(MulOp op, bool has_one_operand);

/// The undefined bits of `function(a, b)`.
Lanes undefined_result(Spread spread, LaneFunction function, const Vector& a, const Vector& b);

/// `to` takes the bits of `from` where `mask` is set. Where that is undefined, so is any bit in
/// which the two differ.
void merge(Vector& to, const Vector& from, const Vector& mask);

}  // namespace lanefuse::vc4::sim
