// Operations that are concatenations, or begin with one.

#include <algorithm>

#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "array/primitives.hpp"
#include "array/types.hpp"
#include "ops/elementwise.hpp"
#include "ops/repetitions.hpp"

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

Array roll(Input x, const Shape& shifts, const Axes& axes) {
  const Call call{"roll", x.caller};
  Value value = api::unwrap(call, x);
  const Shape named =
      axes.list() ? Shape(*axes.list()) : graph::resolve_axes(call, {}, value.rank());
  if (shifts.size() != 1 && shifts.size() != named.size()) {
    call.fail<InvalidArgument>("shifts {} do not match axes {}; give one, or one for each",
                               to_string(shifts), to_string(named));
  }
  for (std::size_t k = 0; k < named.size(); ++k) {
    const int along = graph::resolve_axis(call, named[k], value.rank());
    const std::int64_t extent = value.shape()[along];
    if (extent == 0) continue;
    const std::int64_t moved = (shifts[shifts.size() == 1 ? 0 : k] % extent + extent) % extent;
    value = graph::concat({graph::narrow(value, along, extent - moved, moved),
                           graph::narrow(value, along, 0, extent - moved)},
                          along);
  }
  return api::wrap(std::move(value));
}

Array roll(Input x, Integer shift, const Axes& axes) {
  return roll(std::move(x), Shape{shift}, axes);
}

Array roll(Input x, Integer shift) {
  const Shape shape = api::unwrap({"roll", x.caller}, Array(x.array)).shape();
  return reshape(roll(flatten(std::move(x)), shift, 0), shape);
}

Array diff(Input x, const DiffOptions& options) {
  const Call call{"diff", x.caller};
  Values parts = {api::unwrap(call, x)};
  const int along = graph::resolve_axis(call, options.axis, parts.front().rank());
  if (options.n < 0) {
    call.fail<InvalidArgument>("the order n is {}, below 0", std::int64_t{options.n});
  }
  Shape one_slice = parts.front().shape();
  one_slice[along] = 1;
  const auto end_part = [&](const Array& given) {
    const Value part = api::unwrap(call, Array(given));
    api::require_same_device(call, parts.front(), part);
    if (part.rank() != 0 && part.rank() != graph::rank_of(one_slice)) {
      call.fail<ShapeError>("an array of shape {} cannot be joined to one of {} axes",
                            to_string(part.shape()), one_slice.size());
    }
    return part.rank() == 0 ? graph::broadcast(part, one_slice) : part;
  };
  if (options.prepend) parts.insert(parts.begin(), end_part(*options.prepend));
  if (options.append) parts.push_back(end_part(*options.append));
  Value value = join(call, std::move(parts), along);
  if (options.n >= value.shape()[along]) return api::wrap(graph::narrow(value, along, 0, 0));
  check_repetitions(call, options.n, "orders");
  for (std::int64_t order = 0; order < options.n; ++order) {
    const std::int64_t count = value.shape()[along] - 1;
    value = apply_formula(
        "diff", {graph::narrow(value, along, 1, count), graph::narrow(value, along, 0, count)},
        [](std::span<const Expr> in) {
          return in[0].type().is_bool() ? in[0] ^ in[1] : in[0] - in[1];
        });
  }
  return api::wrap(std::move(value));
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
