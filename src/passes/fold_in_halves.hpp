#pragma once

#include <vector>

namespace lanefuse::passes {

/// Joins a power of two of lanes in the order that `reduce` defines.
template <class Lane, class Join>
Lane fold_in_halves(std::vector<Lane> lanes, const Join& join) {
  for (std::size_t half = lanes.size() / 2; half > 0; half /= 2) {
    for (std::size_t k = 0; k < half; ++k) lanes[k] = join(lanes[k], lanes[k + half]);
  }
  return lanes[0];
}

}  // namespace lanefuse::passes
