#pragma once

// The oracle for array results: float64 elements and plain loops over positions.

#include <functional>
#include <vector>

#include <gtest/gtest.h>
#include <lanefuse/array.hpp>

namespace lanefuse::test {

using Position = std::vector<std::int64_t>;

struct HostArray {
  Shape shape;
  std::vector<double> elements;

  static HostArray tabulate(const Shape& shape,
                            const std::function<double(const Position&)>& element);
  /// Whole numbers from `low` to `high`, which every type holds and sums exactly.
  static HostArray whole_numbers(const Shape& shape, int low, int high, unsigned seed = 1);

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  /// Broadcasts: `position` may have more axes, and anything along those of extent 1.
  [[nodiscard]] double at(const Position& position) const;
  /// Calls `fold` with the elements along `axes`, in row-major order, for each other position.
  [[nodiscard]] HostArray reduce(
      const std::vector<int>& axes,
      const std::function<double(const std::vector<double>&)>& fold) const;
  [[nodiscard]] HostArray sum(const std::vector<int>& axes) const;

  /// An evaluated array.
  [[nodiscard]] Array upload(DType type, const Device& device) const;
};

/// The index of the first NaN, or else of the first greatest element.
double first_greatest(const std::vector<double>& line);

/// Equal shapes, and elements within a tolerance relative to the larger of 1 and the expected one.
/// NaN matches NaN, or anything on a device without it.
testing::AssertionResult matches(const Array& actual, const HostArray& expected,
                                 double tolerance = 0);
/// For a shape and its elements written out.
testing::AssertionResult holds(const Array& actual, const Shape& shape,
                               const std::vector<double>& elements);

/// How many kernels `action` launches.
std::int64_t launches_in(const Device& device, const std::function<void()>& action);

}  // namespace lanefuse::test
