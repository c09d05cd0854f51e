#pragma once

#include "sparse/pattern.hpp"

namespace lanefuse::sparse {

/// Each result of a node of the pattern's shape, at the stored entries only. Pending work is
/// rewritten to run over those entries, so a product U V' becomes a dot product for each and is
/// never formed. The caller holds the device's evaluation lock.
Values sample(const graph::NodeRef& matrix, const PatternRef& pattern);

}  // namespace lanefuse::sparse
