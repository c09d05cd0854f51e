#pragma once

#include <optional>

#include <lanefuse/histogram_options.hpp>

#include "api/handles.hpp"

namespace lanefuse::ops {

/// The type of counts and positions on a device.
DType count_type(const runtime::Context& context);

/// Counts, or sums the weights, in bins of that shape. There is an array of keys for each of its
/// axes, all of one shape.
Array count_keys(const api::Call& call, api::Values keys, const Shape& bins,
                 std::optional<Array> weights, const HistogramOptions& options);

}  // namespace lanefuse::ops
