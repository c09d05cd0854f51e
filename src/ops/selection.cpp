#include "ops/selection.hpp"

#include <algorithm>

#include "api/host_numbers.hpp"
#include "array/primitives.hpp"
#include "array/types.hpp"

namespace lanefuse {

using namespace api;
using graph::IndexMap;

namespace {

struct Selector : ops::Selection {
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

}  // namespace

ops::Selection ops::select(const Call& call, const Shape& source,
                           const std::vector<Subscript>& subscripts) {
  using Kind = Subscript::Kind;
  const auto count = [&](Kind kind) {
    return std::ranges::count(subscripts, kind, &Subscript::kind);
  };
  const std::int64_t named = count(Kind::Position) + count(Kind::Slice);
  if (named > std::ssize(source)) {
    call.fail<IndexError>("{} subscripts are too many for shape {}", named, to_string(source));
  }
  if (count(Kind::Ellipsis) > 1) call.fail<IndexError>("there is more than one ellipsis");

  Selector selection;
  const auto add_slice = [&](const Slice& slice) {
    selection.add_slice(call, slice, source[selection.map.origin.size()]);
  };
  for (const Subscript& subscript : subscripts) {
    selection.first_axes.push_back(graph::rank_of(selection.shape));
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

Value ops::index_array(const Call& call, const Value& source, const Input& indices) {
  Value value = api::unwrap(call, indices);
  api::require_same_device(call, source, value);
  if (!is_integer(value.dtype())) {
    call.fail<TypeError>("the indices are {}, not integers", to_string(value.dtype()));
  }
  return value;
}

Shape ops::spliced(Shape shape, int axis, int count, const Shape& extents) {
  const auto first = shape.begin() + axis;
  shape.insert(shape.erase(first, first + count), extents.begin(), extents.end());
  return shape;
}

Value ops::flattened(Value x) {
  const std::int64_t count = graph::element_count(x.shape());
  return graph::reshape(std::move(x), {count});
}

Value ops::take_positions(const Call& call, Value source, Value positions, int axis,
                          bool in_range) {
  const Shape result = spliced(source.shape(), axis, 1, positions.shape());
  graph::check_shape(call, result);
  Shape line(std::vector(source.rank(), 1));
  Shape gathered = source.shape();
  line[axis] = gathered[axis] = graph::element_count(positions.shape());
  positions = graph::broadcast(graph::reshape(std::move(positions), line), gathered);
  return graph::reshape(graph::gather(std::move(source), std::move(positions), axis, in_range),
                        result);
}

Value ops::update_values(const Call& call, const Value& destination, Operand& given) {
  const DType type = destination.dtype();
  if (given.scalar) {
    return graph::constant(graph::scalar_bits(call, *given.scalar, type), {}, type,
                           destination.context());
  }
  Value values = HostNumbers::adapt(unwrap(call, std::move(given.array)), type);
  require_same_device(call, destination, values);
  if (graph::promote(call, type, values.dtype()) != type) {
    call.fail<TypeError>("values of {} may not fit an array of {}; convert them with astype",
                         to_string(values.dtype()), to_string(type));
  }
  return graph::cast(std::move(values), type);
}

Value ops::fit_values(const Call& call, Value values, const Shape& shape) {
  graph::check_shape(call, shape);
  Shape own = values.shape();
  while (own.size() > shape.size() && own.front() == 1) own.erase(own.begin());
  if (graph::broadcast_shapes(call, own, shape) != shape) {
    call.fail<ShapeError>("values of shape {} do not fit a selection of shape {}",
                          to_string(values.shape()), to_string(shape));
  }
  return graph::broadcast(graph::reshape(std::move(values), own), shape);
}

}  // namespace lanefuse
