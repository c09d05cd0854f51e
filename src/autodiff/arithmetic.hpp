#pragma once

// The small graphs that the rules share.

#include "api/handles.hpp"
#include "array/primitives.hpp"

namespace lanefuse::autodiff {

using api::Value;
using api::Values;

/// Either may have no node, which stands for zero.
Value plus(Value a, Value b);
/// `cotangent`, or zeros like `model` if it has no node.
Value or_zeros(Value cotangent, const Value& model);
/// Zeros like `model`, but with another extent along one axis.
Value zeros_along(const Value& model, int axis, std::int64_t extent);
/// `x` with `before` zeros in front, cut or filled with zeros to `extent`.
Value placed(Value x, int axis, std::int64_t before, std::int64_t extent);
Value flipped(Value x, int axis);
/// Keeps the type.
Value sum_over(Value x, graph::AxisSet axes);

/// The order that moves the `chosen` axes behind the others.
std::vector<int> order_with_last(graph::AxisSet chosen, int rank);
std::vector<int> inverse_order(const std::vector<int>& order);
/// Axes longer than 1 along which `x` is known not to change.
graph::AxisSet repeated_axes(const Value& x);

}  // namespace lanefuse::autodiff
