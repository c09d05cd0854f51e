// A convolution is a product of the weights with a matrix that has a column for each window.

#include <lanefuse/elementwise.hpp>
#include <lanefuse/manipulation.hpp>

#include "nn/windows.hpp"
#include "ops/large_product.hpp"

namespace lanefuse::nn {

namespace {

Array convolve(const Call& call, Array x, const Array& weight, const std::optional<Array>& bias,
               const Conv2dOptions& options) {
  const Images images(call, std::move(x));
  check_bias(call, bias, weight);
  const Array windows =
      images.windows(convolution_slides(call, {weight.shape(2), weight.shape(3)}, options), 0);
  const Shape& extents = windows.shape();
  const std::int64_t outputs = weight.shape(0);
  const std::int64_t depth = extents[0] * extents[1] * extents[2];
  const api::Value product = ops::large_product(
      call, api::unwrap(call, reshape(weight, {outputs, depth})),
      api::unwrap(call, reshape(windows, {depth, extents[3] * extents[4] * extents[5]})));
  const Array result = reshape(api::wrap(product), {outputs, extents[3], extents[4], extents[5]});
  return images.restore(bias ? result + reshape(*bias, {outputs, 1, 1, 1}) : result);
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
