#include <cmath>

#include <lanefuse/creation.hpp>

#include "array/primitives.hpp"
#include "array/types.hpp"
#include "ops/bin_edges.hpp"
#include "ops/elementwise.hpp"
#include "runtime/context.hpp"

namespace lanefuse {

using namespace ops;

namespace {

Value filled(const Call& call, const Shape& shape, const Scalar& value, DType type,
             runtime::Context& context) {
  graph::check_shape(call, shape);
  api::require_support(call, context, type);
  return graph::constant(graph::scalar_bits(call, value, type), shape, type, context);
}

Array filled_like(std::string_view name, const Input& model, const Scalar& value,
                  std::optional<DType> type) {
  const Call call{name, model.caller};
  const Value like = api::unwrap(call, model);
  return api::wrap(filled(call, like.shape(), value, type.value_or(like.dtype()), like.context()));
}

/// 2 where the distance from `start` to `stop` would overflow the widest float, and otherwise 1.
double unit_between(double start, double stop, const runtime::Context& context) {
  const DType type = widest_float(context);
  return std::isinf(ir::float_value(type, ir::float_bits(type, stop - start))) ? 2 : 1;
}

/// (start + k * step) * unit in the widest float there is, so that late elements lose nothing.
Value real_sequence(const Call& call, double start, double step, double unit, std::int64_t count,
                    runtime::Context& context) {
  const DType type = widest_float(context);
  const auto all = [&](double number) { return filled(call, {count}, number, type, context); };
  return apply_exactly("sequence",
                       {all(start), all(step), graph::iota(count, type, context), all(unit)},
                       [](std::span<const Expr> x) { return (x[0] + x[1] * x[2]) * x[3]; });
}

Value integer_sequence(const Call& call, const Scalar& first, const Scalar& stop,
                       const Scalar& step, DType type, runtime::Context& context) {
  const auto integer = [&](const Scalar& number) {
    return static_cast<std::int64_t>(graph::scalar_bits(call, number, int64));
  };
  // Unsigned arithmetic, since the distance between two int64 values need not be one.
  const bool rising = integer(step) > 0;
  const std::uint64_t start = integer(first);
  const std::uint64_t by = integer(step);
  const std::uint64_t distance = rising ? integer(stop) - start : start - integer(stop);
  const bool is_empty = rising ? integer(stop) <= integer(first) : integer(stop) >= integer(first);
  const Shape shape{is_empty ? 0 : (distance - 1) / (rising ? by : -by) + 1};
  graph::check_shape(call, shape);
  if (is_empty) return filled(call, shape, 0, type, context);

  graph::scalar_bits(call, static_cast<std::int64_t>(start + (shape[0] - 1) * by), type);
  graph::scalar_bits(call, first, type);
  const DType exact = is_integer(type) ? type : int64;
  Value counter = graph::iota(shape[0], exact, context);
  if (start == 0 && by == 1) return counter;
  const auto wrapped = [&](const Scalar& number) {
    return graph::constant(ir::integer_bits(exact, integer(number)), shape, exact, context);
  };
  return apply_exactly("sequence", {wrapped(first), wrapped(step), std::move(counter)},
                       [](std::span<const Expr> x) { return x[0] + x[1] * x[2]; });
}

}  // namespace

Array full(const Shape& shape, Scalar value, std::optional<DType> type, const Device& device,
           Caller caller) {
  return api::wrap(filled({"full", caller}, shape, value, type.value_or(graph::default_type(value)),
                          device.context()));
}

Array zeros(const Shape& shape, DType type, const Device& device, Caller caller) {
  return api::wrap(filled({"zeros", caller}, shape, 0, type, device.context()));
}

Array ones(const Shape& shape, DType type, const Device& device, Caller caller) {
  return api::wrap(filled({"ones", caller}, shape, 1, type, device.context()));
}

Array full_like(Input model, Scalar value, std::optional<DType> type) {
  return filled_like("full_like", model, value, type);
}

Array zeros_like(Input model, std::optional<DType> type) {
  return filled_like("zeros_like", model, 0, type);
}

Array ones_like(Input model, std::optional<DType> type) {
  return filled_like("ones_like", model, 1, type);
}

Array arange(Scalar start, Scalar stop, Scalar step, std::optional<DType> type,
             const Device& device, Caller caller) {
  const Call call{"arange", caller};
  runtime::Context& context = device.context();
  const DType natural = graph::promote(graph::promote(graph::promote(int64, start), stop), step);
  const DType result = type.value_or(natural);
  api::require_support(call, context, result);
  const double first = graph::to_double(start);
  const double by = graph::to_double(step);
  const double end = graph::to_double(stop);
  const double unit = unit_between(first, end, context);
  const double count = std::ceil((end / unit - first / unit) / by * unit);
  if (by == 0 || !std::isfinite(count) || !std::isfinite(by)) {
    call.fail<InvalidArgument>("steps of {} from {} to {} make no finite sequence", by, first, end);
  }
  if (!is_floating(natural) || !is_floating(result)) {
    return api::wrap(
        graph::cast(integer_sequence(call, start, stop, step, result, context), result));
  }
  const auto length = static_cast<std::int64_t>(std::fmin(std::fmax(count, 0), 0x1p62));
  return api::wrap(
      graph::cast(real_sequence(call, first / unit, by / unit, unit, length, context), result));
}

Array arange(Scalar stop, std::optional<DType> type, const Device& device, Caller caller) {
  return arange(0, stop, 1, type, device, caller);
}

Array linspace(double start, double stop, Integer count, DType type, const Device& device,
               Caller caller) {
  return linspace(start, stop, count, {.endpoint = true}, type, device, caller);
}

Array linspace(double start, double stop, Integer count, const LinspaceOptions& options, DType type,
               const Device& device, Caller caller) {
  const Call call{"linspace", caller};
  runtime::Context& context = device.context();
  graph::check_shape(call, {count});
  api::require_support(call, context, type);
  if (!is_floating(type)) call.fail<TypeError>("it makes floats, not {}", to_string(type));
  const std::int64_t length = count;
  if (length <= 1) return api::wrap(filled(call, {length}, start, type, context));
  graph::scalar_bits(call, start, type);
  Value last = filled(call, {options.endpoint ? 1 : 0}, stop, type, context);
  const std::int64_t steps = options.endpoint ? length - 1 : length;
  const double unit = unit_between(start, stop, context);
  const double step = (stop / unit - start / unit) / static_cast<double>(steps);
  Value others = graph::cast(real_sequence(call, start / unit, step, unit, steps, context), type);
  return api::wrap(graph::concat({std::move(others), std::move(last)}, 0));
}

std::vector<Array> meshgrid(Inputs arrays, GridIndexing indexing) {
  const Call call{"meshgrid", arrays.caller};
  if (arrays.arrays.empty()) return {};
  Values lines = api::unwrap(call, arrays);
  const bool swaps = indexing == GridIndexing::XY && lines.size() > 1;
  for (std::size_t k = 0; k < lines.size(); ++k) {
    if (lines[k].rank() != 1) {
      call.fail<ShapeError>("array {} has shape {}, not one axis; use flatten", k,
                            to_string(lines[k].shape()));
    }
    Shape shape(std::vector(lines.size(), 1));
    shape[swaps && k < 2 ? 1 - k : k] = lines[k].shape().front();
    graph::check_shape(call, shape);
    lines[k] = graph::reshape(std::move(lines[k]), shape);
  }
  broadcast_together(call, lines);
  return api::wrap(std::move(lines));
}

}  // namespace lanefuse
