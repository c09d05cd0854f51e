// Operations that only change how elements are addressed.

#include <algorithm>
#include <numeric>

#include <lanefuse/manipulation.hpp>

#include "array/primitives.hpp"
#include "ops/elementwise.hpp"

namespace lanefuse {

using namespace ops;
using graph::IndexMap;

namespace {

std::vector<int> unpermuted(int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// `value` has been unwrapped from a sparse array if there is a `matrix`.
Array permuted(Value value, const std::optional<sparse::Matrix>& matrix,
               const std::vector<int>& order) {
  if (!matrix) return api::wrap(graph::permute(std::move(value), order));
  return api::wrap(sparse::handle(order[0] == 0 ? *matrix : sparse::transpose(*matrix)));
}

Array swap_last_axes(Value value, const std::optional<sparse::Matrix>& matrix) {
  std::vector<int> order = unpermuted(value.rank());
  std::swap(order.end()[-1], order.end()[-2]);
  return permuted(std::move(value), matrix, order);
}

Array windows(std::string_view name, const Input& x, const Shape& window,
              const WindowOptions& options) {
  const Call call{name, x.caller};
  Value value = api::unwrap(call, x);
  std::vector<int> axes = graph::resolve_axes(call, options.axes, value.rank());
  if (!options.axes.list() && window.size() < axes.size()) {
    axes.erase(axes.begin(), axes.end() - std::ssize(window));
  }
  if (axes.size() != window.size() ||
      (!options.steps.empty() && options.steps.size() != axes.size())) {
    call.fail<ShapeError>("window {} with steps {} does not match the {} windowed axes of shape {}",
                          to_string(window), to_string(options.steps), axes.size(),
                          to_string(value.shape()));
  }
  Shape shape = value.shape();
  IndexMap map = IndexMap::identity(value.rank());
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const int axis = axes[k];
    const std::int64_t step = options.steps.empty() ? 1 : options.steps[k];
    if (window[k] < 1 || window[k] > shape[axis] || step < 1) {
      call.fail<ShapeError>("a window of {} in steps of {} does not fit axis {} of shape {}",
                            window[k], step, axis, to_string(value.shape()));
    }
    map.axes[axis].step = std::min(step, shape[axis]);
    shape[axis] = (shape[axis] - window[k]) / step + 1;
    shape.push_back(window[k]);
    map.axes.push_back({axis, 1});
  }
  graph::check_shape(call, shape);
  return api::wrap(graph::view(std::move(value), std::move(shape), std::move(map)));
}

}  // namespace

Array reshape(Input x, const Shape& shape) {
  const Call call{"reshape", x.caller};
  Value value = api::unwrap(call, x);
  const std::int64_t count = graph::element_count(value.shape());
  Shape resolved = shape;
  if (std::ranges::count(shape, -1) > 1) {
    call.fail<ShapeError>("shape {} has more than one extent of -1", to_string(shape));
  }
  const auto unknown = std::ranges::find(resolved, -1);
  if (unknown != resolved.end()) *unknown = 1;
  graph::check_shape(call, resolved);
  const std::int64_t known = graph::element_count(resolved);
  if (unknown != resolved.end() && known != 0) *unknown = count / known;
  if (graph::element_count(resolved) != count || (unknown != resolved.end() && known == 0)) {
    call.fail<ShapeError>("the {} elements of shape {} do not make shape {}", count,
                          to_string(value.shape()), to_string(shape));
  }
  return api::wrap(graph::reshape(std::move(value), std::move(resolved)));
}

Array flatten(Input x) { return reshape(std::move(x), {-1}); }

Array expand_dims(Input x, const Axes& axes) {
  const Call call{"expand_dims", x.caller};
  Value value = api::unwrap(call, x);
  if (!axes.list()) call.fail<InvalidArgument>("no axes are named; say where the new ones go");
  Shape shape(std::vector(value.rank() + axes.list()->size(), 1));
  graph::check_shape(call, shape);
  const graph::AxisSet added = graph::axis_set(call, axes, graph::rank_of(shape));
  auto extent = value.shape().begin();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!added[axis]) shape[axis] = *extent++;
  }
  return api::wrap(graph::reshape(std::move(value), std::move(shape)));
}

Array squeeze(Input x, const Axes& axes) {
  const Call call{"squeeze", x.caller};
  Value value = api::unwrap(call, x);
  const graph::AxisSet chosen = graph::axis_set(call, axes, value.rank());
  Shape shape;
  for (int axis = 0; axis < value.rank(); ++axis) {
    const std::int64_t extent = value.shape()[axis];
    if (chosen[axis] && extent != 1 && axes.list()) {
      call.fail<ShapeError>("axis {} of shape {} has extent {}, not 1", axis,
                            to_string(value.shape()), extent);
    }
    if (!chosen[axis] || extent != 1) shape.push_back(extent);
  }
  return api::wrap(graph::reshape(std::move(value), std::move(shape)));
}

Array broadcast_to(Input x, const Shape& shape) {
  const Call call{"broadcast_to", x.caller};
  Value value = api::unwrap(call, x);
  graph::check_shape(call, shape);
  if (graph::broadcast_shapes(call, value.shape(), shape) != shape) {
    call.fail<ShapeError>("shape {} cannot shrink to {}", to_string(value.shape()),
                          to_string(shape));
  }
  return api::wrap(graph::broadcast(std::move(value), shape));
}

std::vector<Array> broadcast_arrays(Inputs arrays) {
  const Call call{"broadcast_arrays", arrays.caller};
  if (arrays.arrays.empty()) return {};
  Values values = api::unwrap(call, arrays);
  broadcast_together(call, values);
  return api::wrap(std::move(values));
}

Shape broadcast_shapes(const std::vector<Shape>& shapes, Caller caller) {
  const Call call{"broadcast_shapes", caller};
  Shape common;
  for (const Shape& shape : shapes) {
    graph::check_shape(call, shape);
    common = graph::broadcast_shapes(call, common, shape);
  }
  return common;
}

Array permute_dims(Input x, const Axes& order) {
  const Call call{"permute_dims", x.caller};
  const auto matrix = api::as_sparse(x.array);
  Value value = api::unwrap(call, x);
  std::vector<int> axes = graph::resolve_axes(call, order, value.rank());
  if (!order.list()) std::ranges::reverse(axes);
  if (std::ssize(axes) != value.rank()) {
    call.fail<ShapeError>("axes {} do not list every axis of shape {}",
                          to_string(Shape(*order.list())), to_string(value.shape()));
  }
  return permuted(std::move(value), matrix, axes);
}

Array matrix_transpose(Input x) {
  const Call call{"matrix_transpose", x.caller};
  const auto matrix = api::as_sparse(x.array);
  Value value = api::unwrap(call, x);
  if (value.rank() < 2) {
    call.fail<ShapeError>("shape {} has fewer than two axes", to_string(value.shape()));
  }
  return swap_last_axes(std::move(value), matrix);
}

Array Array::T(Caller caller) && {
  const Call call{"T", caller};
  const auto matrix = api::as_sparse(*this);
  Value value = api::unwrap(call, std::move(*this));
  if (value.rank() > 2) {
    call.fail<ShapeError>("shape {} is not a matrix; use matrix_transpose or permute_dims",
                          to_string(value.shape()));
  }
  return value.rank() == 2 ? swap_last_axes(std::move(value), matrix) : api::wrap(std::move(value));
}

Array Array::mT(Caller caller) && { return matrix_transpose({std::move(*this), caller}); }

Array moveaxis(Input x, const Axes& source, const Axes& destination) {
  const Call call{"moveaxis", x.caller};
  const auto matrix = api::as_sparse(x.array);
  Value value = api::unwrap(call, x);
  const std::vector<int> from = graph::resolve_axes(call, source, value.rank());
  const std::vector<int> to = graph::resolve_axes(call, destination, value.rank());
  if (from.size() != to.size()) {
    call.fail<InvalidArgument>("{} axes cannot move to {} places", from.size(), to.size());
  }
  std::vector<int> order = unpermuted(value.rank());
  std::erase_if(order, [&](int axis) { return std::ranges::count(from, axis) != 0; });
  for (int place = 0; place < value.rank(); ++place) {
    const auto found = std::ranges::find(to, place);
    if (found != to.end()) order.insert(order.begin() + place, from[found - to.begin()]);
  }
  return permuted(std::move(value), matrix, order);
}

Array flip(Input x, const Axes& axes) {
  const Call call{"flip", x.caller};
  Value value = api::unwrap(call, x);
  const Shape shape = value.shape();
  IndexMap map = IndexMap::identity(value.rank());
  for (const int axis : graph::resolve_axes(call, axes, value.rank())) {
    map.origin[axis] = shape[axis] - 1;
    map.axes[axis].step = -1;
  }
  return api::wrap(graph::view(std::move(value), shape, std::move(map)));
}

Array sliding_window_view(Input x, const Shape& window, const WindowOptions& options) {
  return windows("sliding_window_view", x, window, options);
}

Array unfold(Input x, Integer axis, Integer size, Integer step) {
  return windows("unfold", x, {size}, {.axes = {axis}, .steps = {step}});
}

}  // namespace lanefuse
