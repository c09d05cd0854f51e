#pragma once

// Which axes of a group might count the rows of a Row kernel.

#include "fusion/partition.hpp"
#include "templates/fused_kernel.hpp"

namespace lanefuse::fusion {

std::int64_t row_count(const Group& group, graph::AxisSet rows);

/// For the first member, whose own kernel is `kernel`.
std::vector<graph::AxisSet> rows_to_start(const Group& group, const templates::FusedKernel& kernel);
/// For a later member, which must have `count` rows like the first. The likeliest come first.
std::vector<graph::AxisSet> rows_to_join(const Group& group, const templates::FusedKernel& kernel,
                                         const Group& first_member, std::int64_t count);

}  // namespace lanefuse::fusion
