#pragma once

// Windows that slide over images, for convolution and pooling.

#include <array>

#include "nn/operands.hpp"

namespace lanefuse::nn {

/// How a window moves along one axis.
struct Slide {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t padding = 0;
  std::int64_t dilation = 1;
  bool ceil_mode = false;

  [[nodiscard]] std::int64_t reach() const { return (size - 1) * dilation + 1; }
  /// How many places it takes along an axis that it fits.
  [[nodiscard]] std::int64_t count(std::int64_t extent) const;
};

/// Down and across.
using Slides = std::array<Slide, 2>;

/// These throw for options that could suit no image.
Slides convolution_slides(const Call& call, Size2d window, const Conv2dOptions& options);
Slides pooling_slides(const Call& call, Size2d window, const PoolOptions& options);
Conv2dOptions as_one_row(const Conv1dOptions& options);

/// Images as (channels, height, width, batch). With the batch last, neighbours in memory meet the
/// same weights and the same edges however small the images are, so lanes are never idle and never
/// diverge. The moves to and from this order are views, which cancel between layers.
class Images {
 public:
  Images(const Call& call, Array x);

  [[nodiscard]] const Array& pixels() const { return pixels_; }
  /// As (channels, window height, window width, rows, columns, batch), with `filler` outside.
  [[nodiscard]] Array windows(const Slides& slides, Scalar filler) const;
  /// From the order of `pixels` to the user's.
  [[nodiscard]] Array restore(Array result) const;

 private:
  Call call_;
  Array pixels_;
  bool is_batch_;
};

}  // namespace lanefuse::nn
