#include <algorithm>
#include <limits>

#include <lanefuse/reduction.hpp>

#include "array/primitives.hpp"
#include "array/reducers.hpp"
#include "array/types.hpp"
#include "ops/elementwise.hpp"
#include "ops/reducing.hpp"
#include "sparse/lines.hpp"

namespace lanefuse {

using namespace ops;
using ir::Combine;

namespace {

/// The checked arguments of a reduction.
class Request {
 public:
  Request(const Call& call, const Shape& shape, const Axes& axes, bool keepdims)
      : call(call),
        axes(graph::axis_set(call, axes, graph::rank_of(shape))),
        shape(shape),
        keepdims_(keepdims) {}

  /// The input's shape with extent 1 along the reduced axes, or along the others.
  [[nodiscard]] Shape collapsed(bool reduced) const {
    Shape result = shape;
    for (int axis = 0; axis < graph::rank_of(shape); ++axis) {
      if (axes[axis] == reduced) result[axis] = 1;
    }
    return result;
  }

  /// How many elements go into each result.
  [[nodiscard]] std::int64_t count() const { return graph::element_count(collapsed(false)); }

  void require_elements() const {
    if (count() == 0) {
      call.fail<ShapeError>("shape {} has no elements along the reduced axes", to_string(shape));
    }
  }

  [[nodiscard]] Array finish(Value result) const {
    return api::wrap(keepdims_ ? graph::reshape(std::move(result), collapsed(true))
                               : std::move(result));
  }

  /// If `x` was unwrapped from a `matrix`, its stored values take its place from here on.
  [[nodiscard]] Value visited(Value x, std::optional<sparse::Matrix> matrix) {
    using Kind = sparse::Lines::Kind;
    if (!matrix || axes.none() || graph::element_count(shape) == 0) return x;
    if (!axes[1]) matrix = sparse::transpose(*matrix);
    lines.emplace(matrix->pattern, axes.count() == 2 ? Kind::Whole : Kind::Rows);
    return matrix->values;
  }

  /// Sums and products of float16 are float32.
  [[nodiscard]] Value fold(Combine combine, Value x) const {
    if (combine == Combine::Add || combine == Combine::Mul) x = widened(std::move(x));
    if (lines) return lines->reduce(combine, std::move(x));
    graph::ReducerRef reducer = graph::simple_reducer(combine, x.dtype());
    return graph::reduce(std::move(reducer), {std::move(x)}, axes).front();
  }

  Call call;
  graph::AxisSet axes;
  Shape shape;
  /// For a sparse operand.
  std::optional<sparse::Lines> lines;

 private:
  bool keepdims_;
};

template <class Options>
std::pair<Value, Request> open(std::string_view name, const Input& x, const Options& options) {
  const Call call{name, x.caller};
  std::optional<sparse::Matrix> matrix = api::as_sparse(x.array);
  Value value = api::unwrap(call, x);
  Request request(call, value.shape(), options.axes, options.keepdims);
  value = request.visited(std::move(value), std::move(matrix));
  return {std::move(value), std::move(request)};
}

Array total(std::string_view name, Combine combine, const Input& x, const SumOptions& options) {
  auto [value, request] = open(name, x, options);
  const DType given = value.dtype();
  const DType type = options.dtype.value_or(is_floating(given)           ? given
                                            : is_unsigned_integer(given) ? uint64
                                                                         : int64);
  if (type == bool_) request.call.fail<TypeError>("bool is not a number; use any or all");
  api::require_support(request.call, value.context(), type);
  return request.finish(
      graph::cast(request.fold(combine, graph::cast(std::move(value), type)), type));
}

Value divided(Value sum, double divisor) {
  const DType type = sum.dtype();
  Value count = graph::constant(ir::float_bits(type, divisor), sum.shape(), type, sum.context());
  return apply_exactly("divide", {std::move(sum), std::move(count)},
                       [](std::span<const Expr> in) { return in[0] / in[1]; });
}

/// In float32 or wider.
Value average(Value x, const Request& request) {
  const DType type = x.dtype() == float64 ? float64 : float32;
  return divided(request.fold(Combine::Add, graph::cast(std::move(x), type)),
                 static_cast<double>(request.count()));
}

/// Two passes, since the difference of two sums of squares would cancel.
Value squared_deviations(const Value& x, const Request& request) {
  Value centre = average(x, request);
  Value converted = graph::cast(x, centre.dtype());
  if (request.lines) return request.lines->squared_deviations(converted, centre);
  centre = graph::reshape(std::move(centre), request.collapsed(true));
  Value squares = apply_exactly(
      "squared_deviation", {std::move(converted), graph::broadcast(std::move(centre), x.shape())},
      [](std::span<const Expr> in) { return (in[0] - in[1]) * (in[0] - in[1]); });
  return request.fold(Combine::Add, std::move(squares));
}

Value variance(const Value& x, const Request& request, double correction) {
  const auto count = static_cast<double>(request.count());
  const double freedom =
      count > correction ? count - correction : std::numeric_limits<double>::quiet_NaN();
  return divided(squared_deviations(x, request), freedom);
}

Array simple(const Request& request, Combine combine, Value x) {
  return request.finish(request.fold(combine, std::move(x)));
}

Array extreme(std::string_view name, Combine combine, const Input& x,
              const ReduceOptions& options) {
  auto [value, request] = open(name, x, options);
  request.require_elements();
  return simple(request, combine, std::move(value));
}

Array truth(std::string_view name, Combine combine, const Input& x, const ReduceOptions& options) {
  auto [value, request] = open(name, x, options);
  return simple(request, combine, graph::cast(std::move(value), bool_));
}

/// Of a 32-bit key, beside a small integer and its sign.
int bits_for_position(DType type) { return 31 - 8 * itemsize(type); }

/// A small integer and its position make one key, whose extreme is a single instruction.
Value position_by_keys(graph::Extreme which, Value x, Value positions, const Request& request) {
  const int bits = bits_for_position(x.dtype());
  const int mask = (1 << bits) - 1;
  // The first of equals must have the most extreme key.
  const bool greatest = which == graph::Extreme::Greatest;
  const auto ranked = [&](Expr position) { return greatest ? mask - position : position; };
  Value keys = apply_exactly(
      greatest ? "argmax_key" : "argmin_key", {std::move(x), std::move(positions)},
      [&](std::span<const Expr> in) { return (lang::cast(int32, in[0]) << bits) + ranked(in[1]); });
  Value best = request.fold(greatest ? Combine::Max : Combine::Min, std::move(keys));
  // An operand, since these functions are recorded once for all types of `x`.
  Value masks = graph::constant(mask, best.shape(), int32, best.context());
  return apply_exactly(
      greatest ? "argmax" : "argmin", {std::move(best), std::move(masks)},
      [&](std::span<const Expr> in) { return (greatest ? ~in[0] : in[0]) & in[1]; });
}

Array position(std::string_view name, graph::Extreme which, const Input& x,
               const ReduceOptions& options) {
  auto [value, request] = open(name, x, options);
  request.require_elements();
  if (request.lines) {
    return request.finish(graph::cast(request.lines->position(which, std::move(value)), int64));
  }
  // Carrying a 32-bit index beside each value takes fewer instructions.
  const DType index = request.count() <= std::numeric_limits<std::int32_t>::max() ? int32 : int64;
  Value positions =
      graph::broadcast(graph::reshape(graph::iota(request.count(), index, value.context()),
                                      request.collapsed(false)),
                       request.shape);
  if (!is_floating(value.dtype()) && itemsize(value.dtype()) < 4 &&
      request.count() <= 1 << bits_for_position(value.dtype())) {
    Value found = position_by_keys(which, std::move(value), std::move(positions), request);
    return request.finish(graph::cast(std::move(found), int64));
  }
  graph::ReducerRef reducer = graph::position_reducer(which, value.dtype(), index);
  Value found =
      graph::reduce(std::move(reducer), {std::move(value), std::move(positions)}, request.axes)
          .back();
  return request.finish(graph::cast(std::move(found), int64));
}

}  // namespace

Array sum(Input x, const SumOptions& options) { return total("sum", Combine::Add, x, options); }
Array prod(Input x, const SumOptions& options) { return total("prod", Combine::Mul, x, options); }
Array min(Input x, const ReduceOptions& options) {
  return extreme("min", Combine::Min, x, options);
}
Array max(Input x, const ReduceOptions& options) {
  return extreme("max", Combine::Max, x, options);
}
Array any(Input x, const ReduceOptions& options) { return truth("any", Combine::Or, x, options); }
Array all(Input x, const ReduceOptions& options) { return truth("all", Combine::And, x, options); }

Array argmin(Input x, const ReduceOptions& options) {
  return position("argmin", graph::Extreme::Least, x, options);
}

Array argmax(Input x, const ReduceOptions& options) {
  return position("argmax", graph::Extreme::Greatest, x, options);
}

Array count_nonzero(Input x, const ReduceOptions& options) {
  auto [value, request] = open("count_nonzero", x, options);
  return simple(request, Combine::Add, graph::cast(graph::cast(std::move(value), bool_), int64));
}

Array mean(Input x, const ReduceOptions& options) {
  auto [value, request] = open("mean", x, options);
  const DType type = graph::floating(value.dtype());
  return request.finish(graph::cast(average(std::move(value), request), type));
}

Array var(Input x, const VarianceOptions& options) {
  const auto [value, request] = open("var", x, options);
  return request.finish(
      graph::cast(variance(value, request, options.correction), graph::floating(value.dtype())));
}

Array std(Input x, const VarianceOptions& options) {
  const auto [value, request] = open("std", x, options);
  // The choice gives equal elements a gradient of 0.
  Value root = apply_exactly(
      "sqrt", {variance(value, request, options.correction)},
      [](std::span<const Expr> in) { return select(in[0] == 0, 0, op1<ir::Op::Sqrt>(in[0])); });
  return request.finish(graph::cast(std::move(root), graph::floating(value.dtype())));
}

std::vector<Array> reduce(Inputs parts, const Monoid& monoid, const ReduceOptions& options) {
  const Call call{"reduce", parts.caller};
  const auto matrix = parts.arrays.size() == 1 ? api::as_sparse(parts.arrays[0]) : std::nullopt;
  Values values = api::unwrap(call, parts);
  broadcast_together(call, values);
  Request request(call, values.front().shape(), options.axes, options.keepdims);
  graph::ReducerRef reducer = reducer_for(call, monoid, values);
  if (const std::optional<Combine> native = reducer->native) {
    const DType type = values.front().dtype();
    Value visited = request.visited(std::move(values.front()), matrix);
    return {request.finish(graph::cast(request.fold(*native, std::move(visited)), type))};
  }
  std::vector<Array> results;
  for (Value& result : graph::reduce(std::move(reducer), std::move(values), request.axes)) {
    results.push_back(request.finish(std::move(result)));
  }
  return results;
}

Array reduce(Input x, const Monoid& monoid, const ReduceOptions& options) {
  return reduce(Inputs({std::move(x.array)}, x.caller), monoid, options).front();
}

}  // namespace lanefuse
