#include <lanefuse/reduction.hpp>

#include "api/handles.hpp"
#include "array/primitives.hpp"
#include "array/reducers.hpp"
#include "ops/elementwise.hpp"
#include "ops/reducing.hpp"

namespace lanefuse {

using namespace api;
using ir::Combine;

namespace {

int axis_of(const Call& call, const Value& x, std::optional<Integer> axis) {
  if (!axis && x.rank() != 1) {
    call.fail<ShapeError>("shape {} does not have just one axis; choose one with .axis",
                          to_string(x.shape()));
  }
  return graph::resolve_axis(call, axis.value_or(0), x.rank());
}

Values scan_parts(const graph::ReducerRef& reducer, Values parts, int axis, bool include_initial) {
  parts = graph::scan(reducer, std::move(parts), axis);
  for (std::size_t k = 0; include_initial && k < parts.size(); ++k) {
    Shape shape = parts[k].shape();
    shape[axis] = 1;
    Value first = graph::constant(reducer->neutral[k], std::move(shape), parts[k].dtype(),
                                  parts[k].context());
    parts[k] = graph::concat({std::move(first), std::move(parts[k])}, axis);
  }
  return parts;
}

Value scan_natively(Combine combine, Value x, int axis, bool include_initial) {
  const DType type = x.dtype();
  x = ops::widened(std::move(x));
  const graph::ReducerRef reducer = graph::simple_reducer(combine, x.dtype());
  return graph::cast(scan_parts(reducer, {std::move(x)}, axis, include_initial).front(), type);
}

Array running(std::string_view name, Combine combine, const Input& x,
              const CumulativeOptions& options) {
  const Call call{name, x.caller};
  Value value = unwrap(call, x);
  const int axis = axis_of(call, value, options.axis);
  const bool is_arithmetic = combine == Combine::Add || combine == Combine::Mul;
  const DType given = value.dtype();
  const DType widened = is_unsigned_integer(given) ? uint64 : int64;
  const DType type = options.dtype.value_or(is_arithmetic && !is_floating(given) ? widened : given);
  if (is_arithmetic && type == bool_) call.fail<TypeError>("bool is not a number");
  require_support(call, value.context(), type);

  value = graph::cast(std::move(value), type);
  return wrap(scan_natively(combine, std::move(value), axis, options.include_initial));
}

}  // namespace

std::vector<Array> scan(Inputs parts, const Monoid& monoid, const ScanOptions& options) {
  const Call call{"scan", parts.caller};
  Values values = unwrap(call, parts);
  ops::broadcast_together(call, values);
  const int axis = axis_of(call, values.front(), options.axis);
  const graph::ReducerRef reducer = ops::reducer_for(call, monoid, values);
  if (const std::optional<Combine> native = reducer->native) {
    return {wrap(scan_natively(*native, std::move(values.front()), axis, options.include_initial))};
  }
  return wrap(scan_parts(reducer, std::move(values), axis, options.include_initial));
}

Array scan(Input x, const Monoid& monoid, const ScanOptions& options) {
  return scan(Inputs({std::move(x.array)}, x.caller), monoid, options).front();
}

Array cumulative_sum(Input x, const CumulativeOptions& options) {
  return running("cumulative_sum", Combine::Add, x, options);
}

Array cumulative_prod(Input x, const CumulativeOptions& options) {
  return running("cumulative_prod", Combine::Mul, x, options);
}

Array cumulative_min(Input x, const CumulativeOptions& options) {
  return running("cumulative_min", Combine::Min, x, options);
}

Array cumulative_max(Input x, const CumulativeOptions& options) {
  return running("cumulative_max", Combine::Max, x, options);
}

}  // namespace lanefuse
