#include <cmath>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>

#include "array/primitives.hpp"
#include "array/types.hpp"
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

/// start + k * step in the widest float there is, so that late elements lose nothing.
Value real_sequence(const Call& call, double start, double step, std::int64_t count,
                    runtime::Context& context) {
  const DType type = context.traits().has_float64 ? float64 : float32;
  return apply_exactly(
      "sequence",
      {filled(call, {count}, start, type, context), filled(call, {count}, step, type, context),
       graph::iota(count, type, context)},
      [](std::span<const Expr> x) { return x[0] + x[1] * x[2]; });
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
  const double count = std::ceil((graph::to_double(stop) - first) / by);
  if (by == 0 || !std::isfinite(count) || !std::isfinite(by)) {
    call.fail<InvalidArgument>("steps of {} from {} to {} make no finite sequence", by, first,
                               graph::to_double(stop));
  }
  if (!is_floating(natural) || !is_floating(result)) {
    return api::wrap(
        graph::cast(integer_sequence(call, start, stop, step, result, context), result));
  }
  const auto length = static_cast<std::int64_t>(std::fmin(std::fmax(count, 0), 0x1p62));
  return api::wrap(graph::cast(real_sequence(call, first, by, length, context), result));
}

Array arange(Scalar stop, std::optional<DType> type, const Device& device, Caller caller) {
  return arange(0, stop, 1, type, device, caller);
}

Array linspace(double start, double stop, Integer count, DType type, const Device& device,
               Caller caller) {
  const Call call{"linspace", caller};
  runtime::Context& context = device.context();
  graph::check_shape(call, {count});
  api::require_support(call, context, type);
  if (!is_floating(type)) call.fail<TypeError>("it makes floats, not {}", to_string(type));
  const std::int64_t length = count;
  if (length <= 1) return api::wrap(filled(call, {length}, start, type, context));
  const double step = (stop - start) / static_cast<double>(length - 1);
  Value before_last = graph::cast(real_sequence(call, start, step, length - 1, context), type);
  return api::wrap(
      graph::concat({std::move(before_last), filled(call, {1}, stop, type, context)}, 0));
}

Array eye(Integer rows, Integer columns, DType type, const Device& device, Caller caller) {
  runtime::Context& context = device.context();
  graph::check_shape({"eye", caller}, {rows, columns});
  Array row = api::wrap(graph::reshape(graph::iota(rows, int64, context), {rows, 1}));
  return astype({equal(std::move(row), api::wrap(graph::iota(columns, int64, context))), caller},
                type);
}

Array eye(Integer order, DType type, const Device& device, Caller caller) {
  return eye(order, order, type, device, caller);
}

}  // namespace lanefuse
