#pragma once

#include <string>
#include <vector>

#include "harness/twin.hpp"

namespace lanefuse::test {

struct RandomGraph {
  /// Pending, and to be evaluated together.
  std::vector<Twin> outputs;
  /// Intermediate arrays that the program still holds.
  std::vector<Twin> held;
  std::string story;
};

/// The same graph for the same seed on any device. Its elements are small whole numbers throughout,
/// so every result is exact whatever the order of a sum.
RandomGraph random_graph(unsigned seed, const Device& device);
/// Likewise, but over matrices with the same rows, as the Row template fuses.
RandomGraph random_row_graph(unsigned seed, const Device& device);

}  // namespace lanefuse::test
