#include <lanefuse/reduction.hpp>

#include "api/handles.hpp"
#include "array/primitives.hpp"
#include "array/reducers.hpp"

namespace lanefuse {

using namespace api;
using ir::Combine;

namespace {

Array running(std::string_view name, Combine combine, const Input& x,
              const CumulativeOptions& options) {
  const Call call{name, x.caller};
  Value value = unwrap(call, x);
  if (!options.axis && value.rank() != 1) {
    call.fail<ShapeError>("shape {} does not have just one axis; choose one with .axis",
                          to_string(value.shape()));
  }
  const int axis = graph::resolve_axis(call, options.axis.value_or(0), value.rank());
  const bool is_arithmetic = combine == Combine::Add || combine == Combine::Mul;
  const DType given = value.dtype();
  const DType widened = is_unsigned_integer(given) ? uint64 : int64;
  const DType type = options.dtype.value_or(is_arithmetic && !is_floating(given) ? widened : given);
  if (is_arithmetic && type == bool_) call.fail<TypeError>("bool is not a number");
  require_support(call, value.context(), type);

  value = graph::cast(graph::cast(std::move(value), type), type == float16 ? float32 : type);
  const graph::ReducerRef reducer = graph::simple_reducer(combine, value.dtype());
  value = graph::scan(reducer, {std::move(value)}, axis).front();
  if (options.include_initial) {
    Shape shape = value.shape();
    shape[axis] = 1;
    Value first =
        graph::constant(reducer->neutral.front(), std::move(shape), value.dtype(), value.context());
    value = graph::concat({std::move(first), std::move(value)}, axis);
  }
  return wrap(graph::cast(std::move(value), type));
}

}  // namespace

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
