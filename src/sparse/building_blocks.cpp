#include "sparse/building_blocks.hpp"

#include <algorithm>
#include <utility>

#include "runtime/context.hpp"

namespace lanefuse::sparse {

using lang::Expr;

DType index_type(std::int64_t greatest) {
  return std::in_range<std::int32_t>(greatest) ? int32 : int64;
}

Value upload(std::span<const std::int64_t> indices, DType type, runtime::Context& context) {
  const Shape shape{indices.size()};
  runtime::MemoryRef memory = context.allocate(shape[0] * itemsize(type));
  if (!indices.empty()) {
    const auto narrowed = type == int32 ? std::vector<std::int32_t>(indices.begin(), indices.end())
                                        : std::vector<std::int32_t>();
    backend::Range range = memory->range;
    range.bytes = shape[0] * itemsize(type);
    context.device().write(
        range, type == int32 ? static_cast<const void*>(narrowed.data()) : indices.data());
  }
  return graph::data({std::move(memory), graph::dense_layout(shape)}, shape, type, context);
}

Indices download(const Value& indices) {
  const auto read = [&]<class Index>(std::vector<Index> host) {
    backend::Range range = indices.node->storage(0).memory->range;
    range.bytes = indices.node->bytes();
    if (!host.empty()) indices.context().device().read(host.data(), range);
    return host;
  };
  if (indices.dtype() == int64) return read(Indices(indices.shape()[0]));
  const auto narrow = read(std::vector<std::int32_t>(indices.shape()[0]));
  return {narrow.begin(), narrow.end()};
}

Value take_rows(const Value& source, const Value& indices) {
  Shape shape = indices.shape();
  shape.insert(shape.end(), source.shape().begin() + 1, source.shape().end());
  // A gather replaces one axis, so the source is repeated along the other axes of the indices.
  Shape repeated = shape;
  repeated[0] = source.shape()[0];
  graph::IndexMap map = graph::IndexMap::identity(source.rank());
  map.axes.insert(map.axes.begin() + 1, indices.rank() - 1, {});
  return graph::gather(graph::view(source, std::move(repeated), std::move(map)),
                       spread(indices, shape), 0, true);
}

Value spread(const Value& value, const Shape& shape) {
  graph::IndexMap map = graph::IndexMap::identity(value.rank());
  map.axes.resize(shape.size());
  return graph::view(value, shape, std::move(map));
}

Value filled_like(const Value& model, std::int64_t number, DType type) {
  const ir::Bits bits = is_floating(type) ? ir::float_bits(type, static_cast<double>(number))
                                          : ir::integer_bits(type, number);
  return graph::constant(bits, model.shape(), type, model.context());
}

Value step(std::string_view name, Values inputs, FunctionRef<Expr(std::span<const Expr>)> formula) {
  std::vector<DType> types(inputs.size());
  std::ranges::transform(inputs, types.begin(), &Value::dtype);
  graph::ScalarFunctionRef function = graph::builtin_function(
      name, types, [&](std::span<const Expr> x) { return lang::Exprs{formula(x)}; });
  return graph::map({.function = std::move(function), .is_internal = true}, std::move(inputs))
      .front();
}

Value terms(Value a, Value b) {
  return step("product", {std::move(a), std::move(b)}, [](std::span<const Expr> x) {
    const DType wide = x[0].dtype() == float16 ? float32 : x[0].dtype();
    return cast(wide, x[0]) * cast(wide, x[1]);
  });
}

Value flat_positions(const Value& rows, const Value& columns, const Shape& shape) {
  Value width = filled_like(rows, shape[1], index_type(graph::element_count(shape)));
  return step("flat_position", {rows, columns, std::move(width)}, [](std::span<const Expr> x) {
    return cast(x[2].type(), x[0]) * x[2] + cast(x[2].type(), x[1]);
  });
}

}  // namespace lanefuse::sparse
