// Updating the elements that an array of indices names.

#include <algorithm>
#include <limits>

#include <lanefuse/histogram.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduce_by_index.hpp>

#include "array/primitives.hpp"
#include "ops/elementwise.hpp"
#include "ops/selection.hpp"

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

/// The arguments, once they are checked.
struct Updates {
  Updates(const Call& call, const Input& x, const Input& indices, Operand& given, Integer along,
          const HistogramOptions& options)
      : destination(api::unwrap(call, x)),
        keys(index_array(call, destination, indices)),
        axis(graph::resolve_axis(call, along, destination.rank())) {
    if (options.batch_axes) {
      call.fail<InvalidArgument>(
          "it takes an axis, not batch_axes; for indices that differ from row to row, use "
          "reduce_by_index");
    }
    const Shape selected = spliced(destination.shape(), axis, 1, keys.shape());
    values = fit_values(call, update_values(call, destination, given), selected);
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

/// For each of `extent` keys, its last position in row-major order, or -1. Each position along the
/// first `batch_axes` has an answer of its own.
Array last_positions(const Call& call, Value keys, int batch_axes, std::int64_t extent,
                     HistogramOptions options) {
  runtime::Context& context = keys.context();
  const Shape inputs(std::vector(keys.shape().begin() + batch_axes, keys.shape().end()));
  Shape bins = keys.shape();
  bins.resize(batch_axes);
  bins.push_back(extent);
  const std::int64_t count = graph::element_count(inputs);
  const DType type = type_for_positions(count);
  Array none = api::wrap(graph::constant(ir::integer_bits(type, -1), bins, type, context));
  Array positions = api::wrap(
      graph::broadcast(graph::reshape(graph::iota(count, type, context), inputs), keys.shape()));
  options.batch_axes = batch_axes;
  return reduce_by_index({std::move(none), call.caller}, {api::wrap(std::move(keys)), call.caller},
                         {std::move(positions), call.caller}, monoid::max, options);
}

/// Each element fetches its winner along `axis`, so there is no race to settle.
Array replace(Value destination, Value winners, Value values, int axis) {
  winners = graph::broadcast(std::move(winners), destination.shape());
  Value fetched = graph::gather(std::move(values), winners, axis);
  return api::wrap(
      apply_exactly("replace", {std::move(winners), std::move(destination), std::move(fetched)},
                    [](std::span<const Expr> in) { return select(in[0] < 0, in[1], in[2]); }));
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

Array scatter(Input x, Input indices, Operand values, Integer axis,
              const HistogramOptions& options) {
  const Call call{"scatter", x.caller};
  const Updates updates(call, x, indices, values, axis, options);
  const Shape& shape = updates.destination.shape();
  const std::int64_t extent = shape[updates.axis];
  const Shape line = spliced(std::vector(shape.size(), 1), updates.axis, 1, {extent});
  Value winners = api::unwrap(call, last_positions(call, updates.keys, 0, extent, options));
  const Shape flat = spliced(shape, updates.axis, 1, {graph::element_count(updates.keys.shape())});
  return replace(updates.destination, graph::reshape(std::move(winners), line),
                 graph::reshape(updates.values, flat), updates.axis);
}

Array put_along_axis(Input x, Input indices, Operand values, Integer axis) {
  const Call call{"put_along_axis", x.caller};
  Value destination = api::unwrap(call, x);
  Value keys = index_array(call, destination, indices);
  const Shape shape = destination.shape();
  const int rank = destination.rank();
  const int along = graph::resolve_axis(call, axis, rank);
  for (int other = 0; other < rank; ++other) {
    if (keys.rank() != rank ||
        (other != along && keys.shape()[other] != shape[other] && keys.shape()[other] != 1)) {
      call.fail<ShapeError>("indices of shape {} must match shape {} except along axis {}",
                            to_string(keys.shape()), to_string(shape), along);
    }
  }
  const Shape selected = spliced(shape, along, 1, {keys.shape()[along]});
  Value updates = fit_values(call, update_values(call, destination, values), selected);
  Array lines = moveaxis(api::wrap(counted_from_start(std::move(keys), shape[along])), along, -1);
  Array winners = moveaxis(
      last_positions(call, api::unwrap(call, std::move(lines)), rank - 1, shape[along], {}), -1,
      along);
  return replace(std::move(destination), api::unwrap(call, std::move(winners)), std::move(updates),
                 along);
}

}  // namespace lanefuse
