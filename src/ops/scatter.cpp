// Updating the elements that an array of indices names.

#include <algorithm>
#include <limits>

#include <lanefuse/histogram.hpp>
#include <lanefuse/reduce_by_index.hpp>

#include "api/host_numbers.hpp"
#include "array/primitives.hpp"
#include "array/types.hpp"
#include "ops/elementwise.hpp"

namespace lanefuse {

using namespace ops;

namespace {

/// int32 where it will do, since atomics on it are faster.
DType type_for_positions(std::int64_t count) {
  return count <= std::numeric_limits<std::int32_t>::max() ? int32 : int64;
}

/// An index below `-extent` stays negative, and so is dropped.
Value counted_from_start(Value indices, std::int64_t extent) {
  if (is_unsigned_integer(indices.dtype())) return indices;
  const DType type = std::max(indices.dtype(), type_for_positions(extent));
  Value extents = graph::constant(extent, indices.shape(), type, indices.context());
  return apply_exactly("index_from_start",
                       {graph::cast(std::move(indices), type), std::move(extents)},
                       [](std::span<const Expr> x) { return select(x[0] < 0, x[0] + x[1], x[0]); });
}

/// `shape` with `extents` in place of one axis.
Shape spliced(Shape shape, int axis, const Shape& extents) {
  shape.insert(shape.erase(shape.begin() + axis), extents.begin(), extents.end());
  return shape;
}

Value update_values(const Call& call, const Value& destination, Operand& given,
                    const Shape& shape) {
  const DType type = destination.dtype();
  if (given.scalar) {
    return graph::constant(graph::scalar_bits(call, *given.scalar, type), shape, type,
                           destination.context());
  }
  Value values = api::HostNumbers::adapt(api::unwrap(call, std::move(given.array)), type);
  api::require_same_device(call, destination, values);
  if (graph::promote(call, type, values.dtype()) != type) {
    call.fail<TypeError>("values of {} may not fit an array of {}; convert them with astype",
                         to_string(values.dtype()), to_string(type));
  }
  if (graph::broadcast_shapes(call, values.shape(), shape) != shape) {
    call.fail<ShapeError>("values of shape {} do not fit the shape {} that the indices select",
                          to_string(values.shape()), to_string(shape));
  }
  return graph::broadcast(graph::cast(std::move(values), type), shape);
}

/// The arguments, once they are checked.
struct Updates {
  Updates(const Call& call, const Input& x, const Input& indices, Operand& given, Integer along,
          const HistogramOptions& options)
      : destination(api::unwrap(call, x)),
        keys(api::unwrap(call, indices)),
        axis(graph::resolve_axis(call, along, destination.rank())) {
    api::require_same_device(call, destination, keys);
    if (!is_integer(keys.dtype())) {
      call.fail<TypeError>("the indices are {}, not integers", to_string(keys.dtype()));
    }
    if (options.batch_axes) {
      call.fail<InvalidArgument>(
          "it takes an axis, not batch_axes; for indices that differ from row to row, use "
          "reduce_by_index");
    }
    const Shape selected = spliced(destination.shape(), axis, keys.shape());
    graph::check_shape(call, selected);
    values = update_values(call, destination, given, selected);
    keys = counted_from_start(std::move(keys), destination.shape()[axis]);
  }

  Value destination;
  Value keys;
  int axis;
  Value values;
};

/// The axes before the indexed one are a batch, and those after it a vector.
Array combine(const Call& call, Updates updates, const Monoid& monoid, HistogramOptions options) {
  Shape batch_and_keys = updates.values.shape();
  batch_and_keys.resize(updates.axis + updates.keys.rank());
  options.batch_axes = updates.axis;
  return reduce_by_index(
      {api::wrap(std::move(updates.destination)), call.caller},
      {api::wrap(graph::broadcast(std::move(updates.keys), batch_and_keys)), call.caller},
      {api::wrap(std::move(updates.values)), call.caller}, monoid, options);
}

/// For each of `extent` keys, its last position in row-major order, or -1.
Value last_positions(const Call& call, Value keys, std::int64_t extent,
                     const HistogramOptions& options) {
  runtime::Context& context = keys.context();
  const std::int64_t count = graph::element_count(keys.shape());
  const DType type = type_for_positions(count);
  Array none = api::wrap(graph::constant(ir::integer_bits(type, -1), {extent}, type, context));
  Array positions = api::wrap(graph::reshape(graph::iota(count, type, context), keys.shape()));
  return api::unwrap(
      call,
      reduce_by_index({std::move(none), call.caller}, {api::wrap(std::move(keys)), call.caller},
                      {std::move(positions), call.caller}, monoid::max, options));
}

}  // namespace

Array scatter_add(Input x, Input indices, Operand values, Integer axis,
                  const HistogramOptions& options) {
  const Call call{"scatter_add", x.caller};
  Updates updates(call, x, indices, values, axis, options);
  if (updates.destination.dtype() == bool_) {
    call.fail<TypeError>("bool is not a number; convert with astype, or use scatter_max");
  }
  return combine(call, std::move(updates), monoid::add, options);
}

Array scatter_min(Input x, Input indices, Operand values, Integer axis,
                  const HistogramOptions& options) {
  const Call call{"scatter_min", x.caller};
  return combine(call, {call, x, indices, values, axis, options}, monoid::min, options);
}

Array scatter_max(Input x, Input indices, Operand values, Integer axis,
                  const HistogramOptions& options) {
  const Call call{"scatter_max", x.caller};
  return combine(call, {call, x, indices, values, axis, options}, monoid::max, options);
}

/// Each element fetches its winner, so there is no race to settle.
Array scatter(Input x, Input indices, Operand values, Integer axis,
              const HistogramOptions& options) {
  const Call call{"scatter", x.caller};
  const Updates updates(call, x, indices, values, axis, options);
  const Shape& shape = updates.destination.shape();
  const std::int64_t extent = shape[updates.axis];
  const Shape line = spliced(std::vector(shape.size(), 1), updates.axis, {extent});
  const Value winners = graph::broadcast(
      graph::reshape(last_positions(call, updates.keys, extent, options), line), shape);
  const Shape flat = spliced(shape, updates.axis, {graph::element_count(updates.keys.shape())});
  Value fetched = graph::gather(graph::reshape(updates.values, flat), winners, updates.axis);
  return api::wrap(
      apply_exactly("replace", {winners, updates.destination, std::move(fetched)},
                    [](std::span<const Expr> in) { return select(in[0] < 0, in[1], in[2]); }));
}

}  // namespace lanefuse
