// Selecting by subscripts or by arrays of indices, and replacing a selection.

#include <algorithm>

#include <lanefuse/manipulation.hpp>

#include "api/host_numbers.hpp"
#include "array/primitives.hpp"
#include "array/types.hpp"
#include "ops/elementwise.hpp"
#include "ops/masking.hpp"

namespace lanefuse {

using namespace ops;
using graph::IndexMap;

namespace {

struct Selection {
  Shape shape;
  IndexMap map;

  void add_axis(std::int64_t extent, IndexMap::Axis axis) {
    shape.push_back(extent);
    map.axes.push_back(axis);
  }

  void add_slice(const Call& call, const Slice& slice, std::int64_t extent) {
    const int source = static_cast<int>(map.origin.size());
    if (slice.step == 0) call.fail<InvalidArgument>("the step along axis {} is 0", source);
    // A longer step selects the same, and could overflow a stride.
    const std::int64_t step = std::clamp<std::int64_t>(slice.step, -extent - 1, extent + 1);
    const std::int64_t lowest = step > 0 ? 0 : -1;
    const std::int64_t highest = extent + lowest;
    const auto resolve = [&](std::optional<Integer> bound, std::int64_t otherwise) {
      if (!bound) return otherwise;
      const std::int64_t position = *bound;
      return std::clamp(position < 0 ? position + extent : position, lowest, highest);
    };
    const std::int64_t first = resolve(slice.start, step > 0 ? lowest : highest);
    const std::int64_t distance = resolve(slice.stop, step > 0 ? highest : lowest) - first;
    const std::int64_t count =
        std::max<std::int64_t>(0, (distance + step - (step > 0 ? 1 : -1)) / step);
    map.origin.push_back(first);
    add_axis(count, {source, count > 1 ? step : 1});
  }

  void add_position(const Call& call, std::int64_t position, const Shape& source) {
    const std::size_t axis = map.origin.size();
    if (position < -source[axis] || position >= source[axis]) {
      call.fail<IndexError>("index {} is out of range for axis {} of shape {}", position, axis,
                            to_string(source));
    }
    map.origin.push_back(position < 0 ? position + source[axis] : position);
  }
};

Selection select(const Call& call, const Shape& source, const std::vector<Subscript>& subscripts) {
  using Kind = Subscript::Kind;
  const auto count = [&](Kind kind) {
    return std::ranges::count(subscripts, kind, &Subscript::kind);
  };
  const std::int64_t named = count(Kind::Position) + count(Kind::Slice);
  if (named > std::ssize(source)) {
    call.fail<IndexError>("{} subscripts are too many for shape {}", named, to_string(source));
  }
  if (count(Kind::Ellipsis) > 1) call.fail<IndexError>("there is more than one ellipsis");

  Selection selection;
  const auto add_slice = [&](const Slice& slice) {
    selection.add_slice(call, slice, source[selection.map.origin.size()]);
  };
  for (const Subscript& subscript : subscripts) {
    switch (subscript.kind) {
      case Kind::Position: selection.add_position(call, *subscript.slice.start, source); break;
      case Kind::Slice: add_slice(subscript.slice); break;
      case Kind::NewAxis: selection.add_axis(1, {}); break;
      case Kind::Ellipsis:
        for (std::int64_t axis = named; axis < std::ssize(source); ++axis) add_slice({});
        break;
    }
  }
  while (selection.map.origin.size() < source.size()) add_slice({});
  graph::check_shape(call, selection.shape);
  return selection;
}

Value index_array(const Call& call, const Value& source, const Input& indices) {
  Value value = api::unwrap(call, indices);
  api::require_same_device(call, source, value);
  if (!is_integer(value.dtype())) {
    call.fail<TypeError>("the indices are {}, not integers", to_string(value.dtype()));
  }
  return value;
}

}  // namespace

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
  if (!axis) source = graph::reshape(source, {graph::element_count(source.shape())});
  const int along = graph::resolve_axis(call, axis.value_or(0), source.rank());

  Shape result = source.shape();
  result.insert(result.erase(result.begin() + along), positions.shape().begin(),
                positions.shape().end());
  graph::check_shape(call, result);
  Shape line(std::vector(source.rank(), 1));
  Shape gathered = source.shape();
  line[along] = gathered[along] = graph::element_count(positions.shape());
  positions = graph::broadcast(graph::reshape(std::move(positions), line), gathered);
  return api::wrap(
      graph::reshape(graph::gather(std::move(source), std::move(positions), along), result));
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
  const DType type = destination.dtype();
  Selection region = select(call, destination.shape(), subscripts);
  Value source = values.scalar
                     ? graph::constant(graph::scalar_bits(call, *values.scalar, type), {}, type,
                                       destination.context())
                     : api::HostNumbers::adapt(api::unwrap(call, std::move(values.array)), type);
  api::require_same_device(call, destination, source);
  if (graph::promote(call, type, source.dtype()) != type) {
    call.fail<TypeError>("values of {} may not fit an array of {}; convert them with astype",
                         to_string(source.dtype()), to_string(type));
  }
  if (graph::broadcast_shapes(call, source.shape(), region.shape) != region.shape) {
    call.fail<ShapeError>("values of shape {} do not fit a slice of shape {}",
                          to_string(source.shape()), to_string(region.shape));
  }
  source = graph::broadcast(graph::cast(std::move(source), type), region.shape);
  return api::wrap(graph::update(std::move(destination), std::move(region.map), std::move(source)));
}

}  // namespace lanefuse
