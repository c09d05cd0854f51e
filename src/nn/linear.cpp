#include <lanefuse/elementwise.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "nn/operands.hpp"

namespace lanefuse::nn {

Array linear(Input x, Input weight, std::optional<Array> bias) {
  const Call call{"nn::linear", x.caller};
  const Array matrix = floats(call, std::move(weight.array));
  const Array features = on_device_of(call, std::move(x.array), matrix);
  if (matrix.ndim() != 2 || features.ndim() == 0 || features.shape(-1) != matrix.shape(1)) {
    call.fail<ShapeError>(
        "an input of shape {} must end in the inputs of a weight of (outputs, inputs), which is {}",
        to_string(features.shape()), to_string(matrix.shape()));
  }
  check_bias(call, bias, matrix);
  const Array product = matmul(features, matrix.T());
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
