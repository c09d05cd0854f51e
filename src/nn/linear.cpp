#include <lanefuse/elementwise.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "nn/operands.hpp"
#include "ops/large_product.hpp"
#include "sparse/matrix.hpp"

namespace lanefuse::nn {

namespace {

Array times_transposed(const Call& call, const Array& features, const Array& matrix) {
  // `matmul` fuses a product with so few rows, which suits a small matrix. A large one is better
  // read once for all the rows, or else along its own, in which order its gradient then comes out.
  constexpr std::int64_t thin = 16;
  constexpr std::int64_t fewest_rows_to_share = 4;
  if (std::min(matrix.shape(0), matrix.shape(1)) <= thin || features.is_sparse() ||
      matrix.is_sparse())
    return matmul(features, matrix.T());
  const std::int64_t rows = features.size() / matrix.shape(1);
  if (rows < fewest_rows_to_share) return vecdot(expand_dims(features, -2), matrix);
  Shape shape = features.shape();
  shape.back() = matrix.shape(0);
  return reshape(
      api::wrap(ops::large_product(call, api::unwrap(call, reshape(features, {rows, -1})),
                                   api::unwrap(call, matrix.T()))),
      shape);
}

}  // namespace

Array linear(Input x, Input weight, std::optional<Array> bias) {
  const Call call{"nn::linear", x.caller};
  const Array matrix = api::as_sparse(weight.array) ? weight.array : floats(call, weight.array);
  const Array features = on_device_of(call, std::move(x.array), matrix);
  if (matrix.ndim() != 2 || features.ndim() == 0 || features.shape(-1) != matrix.shape(1)) {
    call.fail<ShapeError>(
        "an input of shape {} must end in the inputs of a weight of (outputs, inputs), which is {}",
        to_string(features.shape()), to_string(matrix.shape()));
  }
  check_bias(call, bias, matrix);
  const Array product = times_transposed(call, features, matrix);
  return bias ? product + *bias : product;
}

Array embedding(Input indices, Input table) {
  const Call call{"nn::embedding", indices.caller};
  const Array rows = floats(call, std::move(table.array));
  if (rows.ndim() != 2)
    call.fail<ShapeError>("the table has shape {}, not (rows, width)", to_string(rows.shape()));
  return take(rows, integers(call, std::move(indices.array), "indices", rows), 0);
}

}  // namespace lanefuse::nn
