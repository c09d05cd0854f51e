// Operations that are concatenations.

#include <algorithm>

#include <lanefuse/manipulation.hpp>

#include "array/primitives.hpp"
#include "array/types.hpp"
#include "ops/elementwise.hpp"

namespace lanefuse {

using namespace ops;

namespace {

Value join(const Call& call, Values parts, int axis) {
  DType type = bool_;
  Shape whole = parts.front().shape();
  whole[axis] = 0;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    Shape others = parts[k].shape();
    if (others.size() == whole.size()) others[axis] = whole[axis];
    if (others != whole) {
      call.fail<ShapeError>("array {} has shape {}, which must match {} except along axis {}", k,
                            to_string(parts[k].shape()), to_string(parts.front().shape()), axis);
    }
    whole[axis] += parts[k].shape()[axis];
    graph::check_shape(call, whole);
    type = graph::promote(call, type, parts[k].dtype());
  }
  for (Value& part : parts) part = graph::cast(std::move(part), type);
  return graph::concat(std::move(parts), axis);
}

enum class End : std::uint8_t { Before, After };

Value border(const Call& call, const Value& x, int axis, std::int64_t width, End end,
             const PadOptions& options) {
  const std::int64_t extent = x.shape()[axis];
  if (width < 0) call.fail<ShapeError>("the width {} along axis {} is negative", width, axis);
  if (options.mode == PadMode::Constant || width == 0) {
    Shape shape = x.shape();
    shape[axis] = width;
    graph::check_shape(call, shape);
    return graph::constant(graph::scalar_bits(call, options.value, x.dtype()), shape, x.dtype(),
                           x.context());
  }
  const std::int64_t available = options.mode == PadMode::Reflect ? extent - 1 : extent;
  if (available <= 0 || (options.mode != PadMode::Edge && width > available)) {
    call.fail<ShapeError>("axis {} of shape {} has too few elements to pad it by {} in this mode",
                          axis, to_string(x.shape()), width);
  }
  const bool before = end == End::Before;
  if (options.mode == PadMode::Edge)
    return graph::narrow(x, axis, before ? 0 : extent - 1, width, 0);
  if (options.mode == PadMode::Wrap)
    return graph::narrow(x, axis, before ? extent - width : 0, width);
  return graph::narrow(x, axis, before ? width : extent - 2, width, -1);
}

}  // namespace

Array concat(Inputs arrays, Integer axis) {
  const Call call{"concat", arrays.caller};
  Values parts = api::unwrap(call, arrays);
  const int along = graph::resolve_axis(call, axis, parts.front().rank());
  return api::wrap(join(call, std::move(parts), along));
}

Array stack(Inputs arrays, Integer axis) {
  const Call call{"stack", arrays.caller};
  Values parts = api::unwrap(call, arrays);
  const Shape common = parts.front().shape();
  const int along = graph::resolve_axis(call, axis, parts.front().rank() + 1);
  Shape expanded = common;
  expanded.insert(expanded.begin() + along, 1);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    if (parts[k].shape() != common) {
      call.fail<ShapeError>("array {} has shape {}, but the first has {}", k,
                            to_string(parts[k].shape()), to_string(common));
    }
    parts[k] = graph::reshape(std::move(parts[k]), expanded);
  }
  return api::wrap(join(call, std::move(parts), along));
}

Array roll(Input x, Integer shift, Integer axis) {
  const Call call{"roll", x.caller};
  Value value = api::unwrap(call, x);
  const int along = graph::resolve_axis(call, axis, value.rank());
  const std::int64_t extent = value.shape()[along];
  if (extent == 0) return api::wrap(std::move(value));
  const std::int64_t moved = (shift % extent + extent) % extent;
  value = graph::concat({graph::narrow(value, along, extent - moved, moved),
                         graph::narrow(value, along, 0, extent - moved)},
                        along);
  return api::wrap(std::move(value));
}

Array roll(Input x, Integer shift) {
  const Shape shape = api::unwrap({"roll", x.caller}, Array(x.array)).shape();
  return reshape(roll(flatten(std::move(x)), shift, 0), shape);
}

Array pad(Input x, const std::vector<Padding>& widths, const PadOptions& options) {
  const Call call{"pad", x.caller};
  Value value = api::unwrap(call, x);
  if (widths.size() != 1 && std::ssize(widths) != value.rank()) {
    call.fail<ShapeError>(
        "{} pairs of widths were given for shape {}; give one, or one for each axis", widths.size(),
        to_string(value.shape()));
  }
  for (int axis = 0; axis < value.rank(); ++axis) {
    const Padding& width = widths[widths.size() == 1 ? 0 : axis];
    graph::check_shape(call, {std::max<std::int64_t>({width.before, width.after, 0})});
    value = join(call,
                 {border(call, value, axis, width.before, End::Before, options), value,
                  border(call, value, axis, width.after, End::After, options)},
                 axis);
  }
  return api::wrap(std::move(value));
}

}  // namespace lanefuse
