#include "nn/windows.hpp"

#include <lanefuse/manipulation.hpp>

#include "array/primitives.hpp"
#include "support/integers.hpp"

namespace lanefuse::nn {

namespace {

Slides checked(const Call& call, const Slides& slides) {
  for (const Slide& slide : slides) {
    require_at_least(call, "the window", slide.size, 1);
    require_at_least(call, "the stride", slide.stride, 1);
    require_at_least(call, "the padding", slide.padding, 0);
    require_at_least(call, "the dilation", slide.dilation, 1);
  }
  return slides;
}

}  // namespace

std::int64_t Slide::count(std::int64_t extent) const {
  const std::int64_t room = extent + 2 * padding - reach();
  if (!ceil_mode) return room < 0 ? 0 : room / stride + 1;
  if (room < 0) return room > -stride ? 1 : 0;
  return std::min(ceil_div(room, stride) + 1, ceil_div(extent + padding, stride));
}

Slides convolution_slides(const Call& call, Size2d window, const Conv2dOptions& options) {
  const auto& [stride, padding, dilation] = options;
  return checked(call, {Slide{window.height, stride.height, padding.height, dilation.height},
                        Slide{window.width, stride.width, padding.width, dilation.width}});
}

Slides pooling_slides(const Call& call, Size2d window, const PoolOptions& options) {
  Slides slides =
      convolution_slides(call, window, {options.stride.value_or(window), options.padding});
  for (Slide& slide : slides) {
    slide.ceil_mode = options.ceil_mode;
    if (2 * slide.padding > slide.size) {
      call.fail<InvalidArgument>("the padding {} is more than half the window {}", slide.padding,
                                 slide.size);
    }
  }
  return slides;
}

Conv2dOptions as_one_row(const Conv1dOptions& options) {
  return {{1, options.stride}, {0, options.padding}, {1, options.dilation}};
}

Images::Images(const Call& call, Array x) : call_(call), pixels_(floats(call, std::move(x))) {
  is_batch_ = pixels_.ndim() == 4;
  if (!is_batch_ && pixels_.ndim() != 3) {
    call.fail<ShapeError>("the input has shape {}, not ([batch,] channels, height, width)",
                          to_string(pixels_.shape()));
  }
  pixels_ = is_batch_ ? moveaxis(pixels_, 0, -1) : expand_dims(pixels_, -1);
}

Array Images::windows(const Slides& slides, Scalar filler) const {
  Shape shape = {pixels_.shape(0), slides[0].size, slides[1].size, 0, 0, pixels_.shape(3)};
  std::vector<Padding> widths(4);
  graph::IndexMap map{.origin = {0, 0, 0, 0}, .axes = {{0, 1}, {}, {}, {}, {}, {3, 1}}};
  for (const int axis : {1, 2}) {
    const Slide& slide = slides[axis - 1];
    const std::int64_t extent = pixels_.shape(axis);
    const std::int64_t count = extent > 0 ? slide.count(extent) : 0;
    if (count == 0) {
      call_.fail<ShapeError>("a window that spans {} does not fit an extent of {} with padding {}",
                             slide.reach(), extent, slide.padding);
    }
    const std::int64_t end = (count - 1) * slide.stride + slide.reach();
    widths[axis] = {slide.padding, std::max<std::int64_t>(0, end - slide.padding - extent)};
    shape[axis + 2] = count;
    map.axes[axis] = {axis, slide.dilation};
    map.axes[axis + 2] = {axis, slide.stride};
  }
  graph::check_shape(call_, shape);
  api::Value padded = api::unwrap(call_, pad({pixels_, call_.caller}, widths, {.value = filler}));
  return api::wrap(graph::view(std::move(padded), std::move(shape), std::move(map)));
}

Array Images::restore(Array result) const {
  return is_batch_ ? moveaxis(std::move(result), -1, 0) : squeeze(std::move(result), -1);
}

}  // namespace lanefuse::nn
