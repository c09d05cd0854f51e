// Matrices that depend on which diagonal an element lies on.

#include <algorithm>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>

#include "api/handles.hpp"
#include "sparse/building_blocks.hpp"

namespace lanefuse {

using namespace api;

namespace {

/// For each element, how many diagonals it lies above diagonal `k`; only the sign is exact.
Array height_above(std::int64_t k, std::int64_t rows, std::int64_t columns,
                   runtime::Context& context) {
  const DType type = sparse::index_type(rows + columns);
  Array row = wrap(graph::reshape(graph::iota(rows, type, context), {rows, 1}));
  return wrap(graph::iota(columns, type, context)) - std::move(row) - std::clamp(k, -rows, columns);
}

Array triangle(std::string_view name, const Input& x, Integer k, Array (*keeps)(Operand, Operand)) {
  const Call call{name, x.caller};
  const Value value = unwrap(call, Array(x.array));
  const Shape& shape = value.shape();
  if (value.rank() < 2) call.fail<ShapeError>("shape {} has fewer than two axes", to_string(shape));
  return where(keeps(height_above(k, shape.end()[-2], shape.back(), value.context()), 0),
               std::move(x.array), false);
}

}  // namespace

Array eye(Integer rows, Integer columns, Integer k, DType type, const Device& device,
          Caller caller) {
  const Call call{"eye", caller};
  graph::check_shape(call, {rows, columns});
  require_support(call, device.context(), type);
  return astype(height_above(k, rows, columns, device.context()) == 0, type);
}

Array eye(Integer rows, Integer columns, DType type, const Device& device, Caller caller) {
  return eye(rows, columns, 0, type, device, caller);
}

Array eye(Integer order, DType type, const Device& device, Caller caller) {
  return eye(order, order, 0, type, device, caller);
}

Array tril(Input x, Integer k) { return triangle("tril", x, k, less_equal); }
Array triu(Input x, Integer k) { return triangle("triu", x, k, greater_equal); }

}  // namespace lanefuse
