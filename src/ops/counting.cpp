// Counts and sums by integer key.

#include "ops/counting.hpp"

#include <algorithm>

#include <lanefuse/histogram.hpp>
#include <lanefuse/reduce_by_index.hpp>

#include "array/primitives.hpp"
#include "runtime/context.hpp"

namespace lanefuse {

using namespace api;

namespace {

Value key_array(const Call& call, std::string_view name, const Input& keys) {
  Value value = unwrap(call, keys);
  if (is_floating(value.dtype())) {
    call.fail<TypeError>("the {} are {}, not integers", name, to_string(value.dtype()));
  }
  return value;
}

/// Converted as `sum` converts them.
Value summands(Value values) {
  const DType type = values.dtype();
  if (is_floating(type)) return values;
  const DType count = ops::count_type(values.context());
  const DType unsigned_count = count == int64 ? uint64 : uint32;
  return graph::cast(std::move(values), is_unsigned_integer(type) ? unsigned_count : count);
}

/// `values` have the shape of the keys and then that of one bin. Without them, it counts.
Array sum_by_key(const Call& call, Values keys, const Shape& bins, std::optional<Value> values,
                 HistogramOptions options) {
  const Shape inputs = keys.front().shape();
  const int batch_axes = options.batch_axes.value_or(0);
  if (batch_axes < 0 || batch_axes > graph::rank_of(inputs)) {
    call.fail<IndexError>("batch_axes is {}, which shape {} does not have", batch_axes,
                          to_string(inputs));
  }
  options.batch_axes = batch_axes;
  if (std::ranges::min(bins) < 0) {
    call.fail<InvalidArgument>("the number of bins is {}, below 0", std::ranges::min(bins));
  }

  Shape shape = inputs;
  shape.resize(batch_axes);
  shape.insert(shape.end(), bins.begin(), bins.end());
  runtime::Context& context = keys.front().context();
  DType type = ops::count_type(context);
  Operand added(1, call.caller);
  if (values) {
    shape.insert(shape.end(), values->shape().begin() + std::ssize(inputs), values->shape().end());
    added = {wrap(summands(*std::exchange(values, std::nullopt))), call.caller};
    type = added.array.dtype();
  }
  graph::check_shape(call, shape);
  return reduce_by_index({wrap(graph::constant(0, shape, type, context)), call.caller},
                         Keys(wrap(std::move(keys)), call.caller), std::move(added), monoid::add,
                         options);
}

}  // namespace

DType ops::count_type(const runtime::Context& context) {
  return context.traits().has_int64 ? int64 : int32;
}

Array ops::count_keys(const Call& call, Values keys, const Shape& bins,
                      std::optional<Array> weights, const HistogramOptions& options) {
  if (!weights) return sum_by_key(call, std::move(keys), bins, {}, options);
  Value values = unwrap(call, std::move(*weights));
  require_same_device(call, keys.front(), values);
  const Shape shape = keys.front().shape();
  if (graph::broadcast_shapes(call, values.shape(), shape) != shape) {
    call.fail<ShapeError>("weights of shape {} do not fit data of shape {}",
                          to_string(values.shape()), to_string(shape));
  }
  return sum_by_key(call, std::move(keys), bins, graph::broadcast(std::move(values), shape),
                    options);
}

Array bincount(Input keys, Integer bins, const HistogramOptions& options) {
  const Call call{"bincount", keys.caller};
  return ops::count_keys(call, {key_array(call, "keys", keys)}, {bins}, {}, options);
}

Array bincount(Input keys, Integer bins, Input weights, const HistogramOptions& options) {
  const Call call{"bincount", keys.caller};
  return ops::count_keys(call, {key_array(call, "keys", keys)}, {bins}, std::move(weights.array),
                         options);
}

Array segment_sum(Input values, Input segment_ids, Integer segments,
                  const HistogramOptions& options) {
  const Call call{"segment_sum", values.caller};
  Value slices = unwrap(call, values);
  const Value ids = key_array(call, "segment ids", segment_ids);
  require_same_device(call, slices, ids);
  if (std::ranges::mismatch(ids.shape(), slices.shape()).in1 != ids.shape().end()) {
    call.fail<ShapeError>("the values' shape {} must start with the segment ids' shape {}",
                          to_string(slices.shape()), to_string(ids.shape()));
  }
  return sum_by_key(call, {ids}, {segments}, std::move(slices), options);
}

}  // namespace lanefuse
