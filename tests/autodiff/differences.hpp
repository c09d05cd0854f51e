#pragma once

// The oracle for gradients: central differences of the function itself, in float64 on `check`.

#include <functional>
#include <string>
#include <vector>

#include <lanefuse/array.hpp>

#include "harness/devices.hpp"

namespace lanefuse::test {

using Arrays = std::vector<Array>;

struct GradientCase {
  std::string name;
  /// Of the arguments, whose elements are distinct numbers from 0.25 to 0.75.
  std::vector<Shape> shapes;
  /// Its result may have any shape.
  std::function<Array(const Arrays&)> function;
};

class Differences : public OnEachDevice {
 protected:
  /// `check` takes first and second derivatives in float64. Other devices take first ones in
  /// float32, and all but `cpu` only of a sample.
  void expect_gradients(const std::vector<GradientCase>& cases) const;
};

}  // namespace lanefuse::test
