// Selecting by subscripts or by arrays of indices, and replacing a selection.

#include <lanefuse/manipulation.hpp>

#include "array/primitives.hpp"
#include "ops/elementwise.hpp"
#include "ops/masking.hpp"
#include "ops/repetitions.hpp"
#include "ops/selection.hpp"

namespace lanefuse {

using namespace ops;

Array slice(Input x, const std::vector<Subscript>& subscripts) {
  const Call call{"slice", x.caller};
  Value value = api::unwrap(call, x);
  Selection selection = select(call, value.shape(), subscripts);
  return api::wrap(
      graph::view(std::move(value), std::move(selection.shape), std::move(selection.map)));
}

Array Array::operator[](const detail::Subscripts& at) const& { return Array(*this)[at]; }
Array Array::operator[](const Input& indices) const& { return Array(*this)[indices]; }

Array Array::operator[](const detail::Subscripts& at) && {
  return slice({std::move(*this), at.caller}, at.list);
}

Array Array::operator[](const Input& indices) && {
  if (detail::ArrayAccess::node(indices.array) && indices.array.dtype() == bool_) {
    const Call call{"x[mask]", indices.caller};
    return api::wrap(
        select_by_mask(call, api::unwrap(call, std::move(*this)), api::unwrap(call, indices)));
  }
  return take({std::move(*this), indices.caller}, std::move(indices.array), 0);
}

std::vector<Array> unstack(Input x, Integer axis) {
  const Call call{"unstack", x.caller};
  const Value value = api::unwrap(call, x);
  const int along = graph::resolve_axis(call, axis, value.rank());
  Shape shape = value.shape();
  check_repetitions(call, shape[along], "slices");
  shape.erase(shape.begin() + along);
  Values slices;
  for (std::int64_t position = 0; position < value.shape()[along]; ++position) {
    slices.push_back(graph::reshape(graph::narrow(value, along, position, 1), shape));
  }
  return api::wrap(std::move(slices));
}

Array take(Input x, Input indices, std::optional<Integer> axis) {
  const Call call{"take", x.caller};
  Value source = api::unwrap(call, x);
  Value positions = index_array(call, source, indices);
  if (!axis) source = flattened(std::move(source));
  const int along = graph::resolve_axis(call, axis.value_or(0), source.rank());
  return api::wrap(take_positions(call, std::move(source), std::move(positions), along));
}

Array take_along_axis(Input x, Input indices, Integer axis) {
  const Call call{"take_along_axis", x.caller};
  Value source = api::unwrap(call, x);
  Value positions = index_array(call, source, indices);
  const int along = graph::resolve_axis(call, axis, source.rank());
  Shape shape = source.shape();
  for (int other = 0; other < source.rank(); ++other) {
    const bool same_rank = positions.rank() == source.rank();
    const std::int64_t extent = same_rank ? positions.shape()[other] : 0;
    if (!same_rank ||
        (other != along && extent != shape[other] && extent != 1 && shape[other] != 1)) {
      call.fail<ShapeError>("indices of shape {} must match shape {} except along axis {}",
                            to_string(positions.shape()), to_string(source.shape()), along);
    }
    if (other != along && shape[other] == 1) shape[other] = extent;
  }
  graph::check_shape(call, shape);
  source = graph::broadcast(std::move(source), shape);
  shape[along] = positions.shape()[along];
  graph::check_shape(call, shape);
  return api::wrap(
      graph::gather(std::move(source), graph::broadcast(std::move(positions), shape), along));
}

Array update(Input x, const std::vector<Subscript>& subscripts, Operand values) {
  const Call call{"update", x.caller};
  Value destination = api::unwrap(call, x);
  Selection region = select(call, destination.shape(), subscripts);
  Value source = fit_values(call, update_values(call, destination, values), region.shape);
  return api::wrap(graph::update(std::move(destination), std::move(region.map), std::move(source)));
}

}  // namespace lanefuse
