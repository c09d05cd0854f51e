#pragma once

// The tests of clnn, cltorch's library of layers, under its names. The oracle for each is a loop in
// float64, and for a gradient the central differences of that loop.

#include <functional>
#include <vector>

#include <lanefuse/array.hpp>

#include "harness/devices.hpp"
#include "harness/host_array.hpp"

namespace lanefuse::test {

using HostArrays = std::vector<HostArray>;

struct LayerCase {
  HostArrays arguments;
  std::function<Array(const std::vector<Array>&)> on_device;
  std::function<HostArray(const HostArrays&)> on_host;
};

/// Floats from `low` to `high` in a seeded order, far enough apart, and from 0, that no difference
/// crosses a kink.
HostArray spread(const Shape& shape, double low = -2, double high = 2, unsigned seed = 1);

/// These evaluate a result and its gradients together, so a layer's tests share their kernels.
class Clnn : public OnEachDevice {
 protected:
  void expect_forward(const LayerCase& layer) const;
  /// Of the arguments at these positions; by default, of all.
  void expect_backward(const LayerCase& layer, std::vector<int> positions = {}) const;
  void expect_both(const LayerCase& layer) const {
    expect_forward(layer);
    expect_backward(layer);
  }

  /// clnn's own are 1e-4 forward and 1e-2 backward.
  static constexpr double tolerance = 1e-5;
};

}  // namespace lanefuse::test
