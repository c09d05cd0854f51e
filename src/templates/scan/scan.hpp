#pragma once

// Running totals that the Row template is poor at: along lines too long or too few for a subgroup
// each, and along lines that lie across memory.

#include <optional>

#include "templates/instance.hpp"

namespace lanefuse::templates {

/// The launches for a kernel by rows, if it only scans and is better off without the Row template.
std::optional<std::vector<Instance>> instantiate_scan(const FusedKernel& kernel,
                                                      const backend::Traits& traits,
                                                      Temporary temporary);

/// How the elements of a slot form lines.
struct LineLayout {
  std::int64_t lines = 1;
  std::int64_t length = 1;
  std::int64_t line_stride = 1;
  std::int64_t step = 1;
};

/// A kernel that scans the slots `from` into `to`, which have one for each part of each reducer.
FusedKernel scan_of_tables(const std::vector<graph::ReducerRef>& reducers,
                           const std::vector<int>& from, const std::vector<int>& to,
                           const LineLayout& layout);

}  // namespace lanefuse::templates
