#include <cmath>

#include <lanefuse/lanefuse.hpp>

#include "harness/effort.hpp"
#include "nn/clnn_cases.hpp"

namespace lanefuse::test {
namespace {

using Plane = std::function<double(const double* pixels, std::int64_t row, std::int64_t column)>;

/// Makes an image of `height` by `width` from each channel of each image.
HostArray each_plane(const HostArray& x, std::int64_t height, std::int64_t width,
                     const Plane& pixel) {
  HostArray out = {x.shape, {}};
  out.shape.end()[-2] = height;
  out.shape.back() = width;
  for (std::size_t first = 0; first < x.elements.size();
       first += x.shape.end()[-2] * x.shape.back()) {
    for (std::int64_t i = 0; i < height * width; ++i) {
      out.elements.push_back(pixel(&x.elements[first], i / width, i % width));
    }
  }
  return out;
}

enum class Pool : std::uint8_t { Average, Max };
enum class Sizing : std::uint8_t { Floor, Ceil };

const Shape one_image = {2, 8, 9};
const Shape images = {3, 2, 8, 9};

/// Windows of 3 by 2 move by 2, which leaves a row and a column over.
LayerCase pooling(Pool pool, const Shape& shape, Sizing sizing) {
  const nn::PoolOptions options = {.stride = 2, .ceil_mode = sizing == Sizing::Ceil};
  const nn::Layer layer = pool == Pool::Max ? nn::Layer(nn::MaxPool2d({3, 2}, options))
                                            : nn::Layer(nn::AvgPool2d({3, 2}, options));
  const Plane window = [=](const double* pixels, std::int64_t row, std::int64_t column) {
    double total = 0;
    double greatest = -HUGE_VAL;
    int count = 0;
    for (std::int64_t i = 2 * row; i < 2 * row + 3 && i < 8; ++i) {
      for (std::int64_t j = 2 * column; j < 2 * column + 2 && j < 9; ++j, ++count) {
        total += pixels[i * 9 + j];
        greatest = std::max(greatest, pixels[i * 9 + j]);
      }
    }
    return pool == Pool::Max ? greatest : total / count;
  };
  const int overhang = options.ceil_mode ? 1 : 0;
  return {
      {spread(shape)},
      [=](const std::vector<Array>& in) { return layer({}, in[0]); },
      [=](const HostArrays& in) { return each_plane(in[0], 3 + overhang, 4 + overhang, window); }};
}

TEST_P(Clnn, SpatialAveragePooling_forward) {
  expect_forward(pooling(Pool::Average, one_image, Sizing::Floor));
}
TEST_P(Clnn, SpatialAveragePooling_backward) {
  expect_backward(pooling(Pool::Average, one_image, Sizing::Floor));
}
TEST_P(Clnn, SpatialAveragePooling_forward_batch) {
  expect_forward(pooling(Pool::Average, images, Sizing::Floor));
}
TEST_P(Clnn, SpatialAveragePooling_backward_batch) {
  expect_backward(pooling(Pool::Average, images, Sizing::Floor));
}
TEST_P(Clnn, SpatialAveragePooling_forward_ceil) {
  expect_forward(pooling(Pool::Average, one_image, Sizing::Ceil));
}
TEST_P(Clnn, SpatialAveragePooling_backward_ceil) {
  expect_backward(pooling(Pool::Average, one_image, Sizing::Ceil));
}
TEST_P(Clnn, SpatialAveragePooling_forward_batch_ceil) {
  expect_forward(pooling(Pool::Average, images, Sizing::Ceil));
}
TEST_P(Clnn, SpatialAveragePooling_backward_batch_ceil) {
  expect_backward(pooling(Pool::Average, images, Sizing::Ceil));
}

TEST_P(Clnn, SpatialMaxPooling_forward) {
  expect_forward(pooling(Pool::Max, one_image, Sizing::Floor));
}
TEST_P(Clnn, SpatialMaxPooling_backward) {
  expect_backward(pooling(Pool::Max, one_image, Sizing::Floor));
}
TEST_P(Clnn, SpatialMaxPooling_forward_batch) {
  expect_forward(pooling(Pool::Max, images, Sizing::Floor));
}
TEST_P(Clnn, SpatialMaxPooling_backward_batch) {
  expect_backward(pooling(Pool::Max, images, Sizing::Floor));
}
TEST_P(Clnn, SpatialMaxPooling_forward_ceil) {
  expect_forward(pooling(Pool::Max, one_image, Sizing::Ceil));
}
TEST_P(Clnn, SpatialMaxPooling_backward_ceil) {
  expect_backward(pooling(Pool::Max, one_image, Sizing::Ceil));
}
TEST_P(Clnn, SpatialMaxPooling_forward_batch_ceil) {
  expect_forward(pooling(Pool::Max, images, Sizing::Ceil));
}
TEST_P(Clnn, SpatialMaxPooling_backward_batch_ceil) {
  expect_backward(pooling(Pool::Max, images, Sizing::Ceil));
}

LayerCase upsampling() {
  return {{spread({2, 3, 4, 5})},
          [](const std::vector<Array>& in) { return nn::UpsampleNearest2d(3)({}, in[0]); },
          [](const HostArrays& in) {
            return each_plane(in[0], 12, 15,
                              [](const double* pixels, std::int64_t i, std::int64_t j) {
                                return pixels[i / 3 * 5 + j / 3];
                              });
          }};
}

TEST_P(Clnn, SpatialUpSamplingNearest_forward_batch) { expect_forward(upsampling()); }
TEST_P(Clnn, SpatialUpSamplingNearest_backward_batch) { expect_backward(upsampling()); }

/// `in` is images, a weight and a bias.
HostArray correlate(const HostArrays& in, const nn::Conv2dOptions& options) {
  const std::int64_t height = in[0].shape.end()[-2];
  const std::int64_t width = in[0].shape.back();
  const auto [filters, channels, down, across] =
      std::array{in[1].shape[0], in[1].shape[1], in[1].shape[2], in[1].shape[3]};
  const std::int64_t rows =
      (height + 2 * options.padding.height - down) / options.stride.height + 1;
  const std::int64_t columns =
      (width + 2 * options.padding.width - across) / options.stride.width + 1;
  const std::int64_t batch = in[0].rank() == 4 ? in[0].shape[0] : 1;
  HostArray out = {{filters, rows, columns}, std::vector<double>(batch * filters * rows * columns)};
  if (in[0].rank() == 4) out.shape.insert(out.shape.begin(), batch);

  const std::int64_t taps = channels * down * across;
  for (std::int64_t k = 0; k < std::ssize(out.elements); ++k) {
    const std::int64_t filter = k / (rows * columns) % filters;
    const double* image =
        &in[0].elements[k / (filters * rows * columns) * channels * height * width];
    const double* weights = &in[1].elements[filter * taps];
    const std::int64_t top = k / columns % rows * options.stride.height - options.padding.height;
    const std::int64_t left = k % columns * options.stride.width - options.padding.width;
    double total = in[2].elements[filter];
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const std::int64_t i = top + tap / across % down;
      const std::int64_t j = left + tap % across;
      if (i < 0 || i >= height || j < 0 || j >= width) continue;
      total += weights[tap] * image[(tap / (down * across) * height + i) * width + j];
    }
    out.elements[k] = total;
  }
  return out;
}

LayerCase convolution(const Shape& input, const Shape& weight, const nn::Conv2dOptions& options) {
  const nn::Conv2d layer(weight[1], weight[0], {weight[2], weight[3]}, options);
  const double reach = 1 / std::sqrt(weight[1] * weight[2] * weight[3]);
  return {{spread(input), spread(weight, -reach, reach, 2), spread({weight[0]}, -1, 1, 3)},
          [=](const std::vector<Array>& in) {
            return layer({{"weight", in[1]}, {"bias", in[2]}}, in[0]);
          },
          [=](const HostArrays& in) { return correlate(in, options); }};
}

LayerCase single() { return convolution({3, 7, 6}, {4, 3, 3, 2}, {}); }
LayerCase padded() { return convolution({3, 7, 6}, {4, 3, 3, 2}, {.padding = {2, 1}}); }
LayerCase batch() {
  return convolution({2, 3, 7, 6}, {4, 3, 3, 2}, {.stride = {2, 1}, .padding = 1});
}

TEST_P(Clnn, SpatialConvolutionMM_forward_single) { expect_forward(single()); }
TEST_P(Clnn, SpatialConvolutionMM_backward_single) { expect_backward(single()); }
TEST_P(Clnn, SpatialConvolutionMM_forward_single_padded) { expect_both(padded()); }
TEST_P(Clnn, SpatialConvolutionMM_forward_batch) { expect_forward(batch()); }
TEST_P(Clnn, SpatialConvolutionMM_backward_batch) { expect_backward(batch()); }

TEST_P(Clnn, SpatialConvolutionMM_forward_single_vgglayer13) {
  const int channels = is_interpreted() ? 17 : effort(40, 512);
  const LayerCase layer =
      convolution({channels, 14, 14}, {channels, channels, 3, 3}, {.padding = 1});
  const auto argument = [&](int k) { return layer.arguments[k].upload(float32, device()); };
  EXPECT_TRUE(matches(layer.on_device({argument(0), argument(1), argument(2)}),
                      layer.on_host(layer.arguments), tolerance));
}

LayerCase temporal() {
  return {{spread({2, 3, 11}), spread({4, 3, 3}, -1, 1, 2), spread({4}, -1, 1, 3)},
          [](const std::vector<Array>& in) {
            return nn::Conv1d(3, 4, 3, {.stride = 2, .padding = 1})(
                {{"weight", in[1]}, {"bias", in[2]}}, in[0]);
          },
          [](HostArrays in) {
            in[0].shape = {2, 3, 1, 11};
            in[1].shape = {4, 3, 1, 3};
            return HostArray{{2, 4, 6},
                             correlate(in, {.stride = {1, 2}, .padding = {0, 1}}).elements};
          }};
}

TEST_P(Clnn, TemporalConvolution2_forward) { expect_forward(temporal()); }
TEST_P(Clnn, TemporalConvolution2_backward_input) { expect_backward(temporal(), {0}); }
TEST_P(Clnn, TemporalConvolution2_backward_weights) { expect_backward(temporal(), {1, 2}); }

TEST_P(Clnn, TemporalConvolution2_worked_by_hand) {
  const Array x = asarray<float>({1, 2, 3, 4, 0, 1, 0, -1}, {2, 4}, device());
  const Array weight = asarray<float>({1, 10, 100, 1000}, {1, 2, 2}, device());
  EXPECT_TRUE(
      holds(nn::conv1d(x, weight, asarray({0.5F}, device())), {1, 3}, {1021.5, 132.5, -956.5}));
}

}  // namespace
}  // namespace lanefuse::test
