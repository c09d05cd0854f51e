#include <limits>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "nn/windows.hpp"

namespace lanefuse::nn {

namespace {

/// For each place of a window along an axis, how many of its elements an average counts.
Array counted(const Slide& slide, std::int64_t extent, bool count_padding, const Device& device) {
  const DType index = extent + 2 * slide.reach() <= INT32_MAX ? int32 : int64;
  const std::int64_t margin = count_padding ? slide.padding : 0;
  const Array first = arange(slide.count(extent), index, device) * slide.stride - slide.padding;
  return minimum(first + slide.size, extent + margin) - maximum(first, -margin);
}

}  // namespace

Array max_pool2d(Input x, Size2d window, const PoolOptions& options) {
  const Call call{"nn::max_pool2d", x.caller};
  const Images images(call, std::move(x.array));
  return images.restore(max(images.windows(pooling_slides(call, window, options),
                                           -std::numeric_limits<double>::infinity()),
                            {.axes = {1, 2}}));
}

Array avg_pool2d(Input x, Size2d window, const PoolOptions& options) {
  const Call call{"nn::avg_pool2d", x.caller};
  const Images images(call, std::move(x.array));
  const Array& pixels = images.pixels();
  const Slides slides = pooling_slides(call, window, options);
  const DType wide = std::max(pixels.dtype(), float32);
  const Array sums = sum(images.windows(slides, 0), {.axes = {1, 2}, .dtype = wide});
  const auto along = [&](int axis) {
    return counted(slides[axis - 1], pixels.shape(axis), options.count_padding, pixels.device())
        .astype(wide);
  };
  const Array counts = reshape(along(1), {-1, 1, 1}) * reshape(along(2), {-1, 1});
  return images.restore((sums / counts).astype(pixels.dtype()));
}

Array upsample_nearest2d(Input x, Size2d factor) {
  const Call call{"nn::upsample_nearest2d", x.caller};
  const Images images(call, std::move(x.array));
  require_at_least(call, "the factor", factor.height, 1);
  require_at_least(call, "the factor", factor.width, 1);
  const Shape& from = images.pixels().shape();
  const Shape repeated = {from[0], from[1], factor.height, from[2], factor.width, from[3]};
  graph::check_shape(call, repeated);
  return images.restore(reshape(
      broadcast_to(reshape(images.pixels(), {from[0], from[1], 1, from[2], 1, from[3]}), repeated),
      {from[0], from[1] * factor.height, from[2] * factor.width, from[3]}));
}

}  // namespace lanefuse::nn
