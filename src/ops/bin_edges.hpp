#pragma once

// The edges of a histogram's bins, rounded and checked as NumPy does it.

#include <lanefuse/histogram.hpp>

#include "api/handles.hpp"

namespace lanefuse::ops {

struct BinEdges {
  api::Value edges;
  /// The same numbers where they are equally spaced, up to rounding; otherwise empty.
  std::vector<double> equally_spaced = {};
};

/// NumPy's functions differ. `histogram` gives equal bins the data's type and refuses any of no
/// width. `histogram2d` keeps those, and makes the edges of a given range float64.
enum class EdgeRules : std::uint8_t { Histogram, Histogram2d };

BinEdges bin_edges(const api::Call& call, Bins bins, const api::Value& data, EdgeRules rules);

/// float64 where the device has it.
DType widest_float(const runtime::Context& context);
/// NumPy's promotion, under which a float is wide enough for the integer that it meets.
DType comparison_type(const api::Call& call, const api::Value& a, const api::Value& b);

}  // namespace lanefuse::ops
