// A convolution is a product of the weights with a matrix that has a column for each window.

#include <lanefuse/elementwise.hpp>
#include <lanefuse/manipulation.hpp>

#include "array/primitives.hpp"
#include "nn/windows.hpp"
#include "ops/large_product.hpp"

namespace lanefuse::nn {

namespace {

/// The weights as a matrix, and the bias that each of its rows has.
struct Filters {
  /// A product of its own even if it is thin, since the columns are too many to be fused well.
  [[nodiscard]] Array times(Array matrices) const {
    const Array product = api::wrap(ops::large_product(call, api::unwrap(call, Array(matrix)),
                                                       api::unwrap(call, std::move(matrices))));
    return bias ? product + expand_dims(*bias, 1) : product;
  }

  const Call& call;
  Array matrix;
  const std::optional<Array>& bias;
};

/// One product, for which each pixel is copied once for each element of the window.
Array all_at_once(const Call& call, const Array& weight, const std::optional<Array>& bias,
                  const Array& windows) {
  const Shape& extents = windows.shape();
  const std::int64_t outputs = weight.shape(0);
  const std::int64_t depth = extents[0] * extents[1] * extents[2];
  const Filters filters{call, reshape(weight, {outputs, depth}), bias};
  return reshape(filters.times(reshape(windows, {depth, extents[3] * extents[4] * extents[5]})),
                 {outputs, extents[3], extents[4], extents[5]});
}

/// A product for each row of the result. Pixels are copied only for the window's width, since the
/// matrices of neighbouring rows can overlap in memory.
Array row_by_row(const Call& call, const Array& weight, const std::optional<Array>& bias,
                 const Images& images, const Slides& slides) {
  const Slide& down = slides[0];
  // As (height, window width, channels, columns, batch).
  const Array strips = permute_dims(
      squeeze(images.windows({Slide{.padding = down.padding}, slides[1]}, 0), 1), {2, 1, 0, 3, 4});
  const Shape& extents = strips.shape();
  const std::int64_t outputs = weight.shape(0);
  const std::int64_t rows = down.count(images.pixels().shape(1));
  const std::int64_t per_strip = extents[1] * extents[2];
  const std::int64_t length = extents[3] * extents[4];
  const api::Value matrices = graph::view(
      api::unwrap(call, reshape(strips, {-1, length})), {rows, down.size * per_strip, length},
      {.origin = {0, 0}, .axes = {{0, down.stride * per_strip}, {0, 1}, {1, 1}}});
  const Filters filters{call, reshape(permute_dims(weight, {0, 2, 3, 1}), {outputs, -1}), bias};
  return moveaxis(
      reshape(filters.times(api::wrap(matrices)), {rows, outputs, extents[3], extents[4]}), 1, 0);
}

Array convolve(const Call& call, Array x, const Array& weight, const std::optional<Array>& bias,
               const Conv2dOptions& options) {
  const Images images(call, std::move(x));
  check_bias(call, bias, weight);
  const Slides slides = convolution_slides(call, {weight.shape(2), weight.shape(3)}, options);
  const Array windows = images.windows(slides, 0);
  const std::int64_t outputs = weight.shape(0);
  const bool rows_overlap = slides[0].dilation == 1 && slides[0].stride < slides[0].size;
  // Each product reads all the weights, which a short row would not repay.
  const bool rows_are_long = outputs > 0 && windows.shape(4) * windows.shape(5) >= 4 * outputs;
  return images.restore(rows_overlap && rows_are_long
                            ? row_by_row(call, weight, bias, images, slides)
                            : all_at_once(call, weight, bias, windows));
}

/// The checked input and weight. `axes` names the `rank` axes that a window moves along.
std::pair<Array, Array> operands(const Call& call, const Input& x, const Input& weight, int rank,
                                 std::string_view axes) {
  Array filters = floats(call, std::move(weight.array));
  Array input = on_device_of(call, std::move(x.array), filters);
  const bool ranks_fit =
      filters.ndim() == rank + 2 && (input.ndim() == rank + 1 || input.ndim() == rank + 2);
  if (!ranks_fit || input.shape(-rank - 1) != filters.shape(1) || filters.shape(1) == 0) {
    call.fail<ShapeError>(
        "the input has shape {0} and the weight {1}; they must be ([batch,] channels, {2}) and "
        "(outputs, channels, {2}), with the same channels",
        to_string(input.shape()), to_string(filters.shape()), axes);
  }
  return {std::move(input), std::move(filters)};
}

}  // namespace

Array conv1d(Input x, Input weight, std::optional<Array> bias, const Conv1dOptions& options) {
  const Call call{"nn::conv1d", x.caller};
  const auto [input, filters] = operands(call, x, weight, 1, "length");
  return squeeze(
      convolve(call, expand_dims(input, -2), expand_dims(filters, -2), bias, as_one_row(options)),
      -2);
}

Array conv2d(Input x, Input weight, std::optional<Array> bias, const Conv2dOptions& options) {
  const Call call{"nn::conv2d", x.caller};
  const auto [input, filters] = operands(call, x, weight, 2, "height, width");
  return convolve(call, input, filters, bias, options);
}

}  // namespace lanefuse::nn
