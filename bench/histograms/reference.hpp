#pragma once

#include <vector>

#include "case.hpp"

namespace bench::histograms {

/// Every bin's total. For `argmax`, the values and then the indices.
using Totals = std::vector<double>;

/// By plain loops on the host, in float64.
Totals reference_totals(const Case& point, std::uint32_t inputs);
/// Whether each total is exact or, for float sums, within 2e-5 of its own size.
bool agrees(const Case& point, const Totals& totals, const Totals& reference);

}  // namespace bench::histograms
