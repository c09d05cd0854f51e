// Selections whose shape depends on the data, so that making one reads a count.

#include "ops/masking.hpp"

#include <algorithm>

#include <lanefuse/manipulation.hpp>

#include "api/evaluate.hpp"
#include "array/primitives.hpp"
#include "array/reducers.hpp"
#include "ops/selection.hpp"
#include "sparse/building_blocks.hpp"

namespace lanefuse {

using namespace api;
using namespace ops;
using graph::element_count;
using lang::Expr;

void ops::refuse_tracing(const Call& call, std::string_view remedy) {
  if (!Tracing::is_active()) return;
  call.fail<InvalidArgument>(
      "the shape of the result depends on the data, so compile cannot trace it; {}", remedy);
}

Value ops::true_positions(const Call& call, Value condition) {
  runtime::Context& context = condition.context();
  const Value mask = flattened(graph::cast(std::move(condition), bool_));
  const std::int64_t size = mask.shape().front();
  const DType type = sparse::index_type(size);
  if (const auto* fill = mask.node->as<graph::Constant>()) {
    return graph::iota(fill->bits != 0 ? size : 0, type, context);
  }
  refuse_tracing(call, "keep the shape with lf::where, or select outside the compiled function");
  const graph::ReducerRef sum = graph::simple_reducer(ir::Combine::Add, type);
  const auto ones = [&] { return graph::cast(mask, type); };

  const Value total = graph::cast(graph::reduce(sum, {ones()}, graph::AxisSet(1)).front(), int64);
  evaluate(call, std::array{mask, total});
  std::int64_t count = 0;
  read_elements(call, total, int64, &count);
  if (count == 0 || count == size) return graph::iota(count, type, context);

  Value places = sparse::step("place_if_true", {mask, graph::scan(sum, {ones()}, 0).front()},
                              [](std::span<const Expr> x) { return select(x[0], x[1] - 1, -1); });
  return graph::histogram({.reducer = sum, .binning = {.has_unique_keys = true}},
                          {graph::constant(0, {count}, type, context)}, std::move(places),
                          {graph::iota(size, type, context)})
      .front();
}

Value ops::select_by_mask(const Call& call, Value x, Value mask) {
  require_same_device(call, x, mask);
  const Shape& chosen = mask.shape();
  if (mask.rank() > x.rank() || !std::equal(chosen.begin(), chosen.end(), x.shape().begin())) {
    call.fail<IndexError>("a mask of shape {} does not match the leading axes of shape {}",
                          to_string(chosen), to_string(x.shape()));
  }
  const Shape shape = spliced(x.shape(), 0, mask.rank(), {element_count(chosen)});
  graph::check_shape(call, shape);
  return take_positions(call, graph::reshape(std::move(x), shape),
                        true_positions(call, std::move(mask)), 0, true);
}

Array compress(Input condition, Input x, std::optional<Integer> axis) {
  const Call call{"compress", x.caller};
  Value mask = unwrap(call, condition);
  Value source = axis ? unwrap(call, x) : flattened(unwrap(call, x));
  require_same_device(call, source, mask);
  const int along = graph::resolve_axis(call, axis.value_or(0), source.rank());
  if (mask.shape() != Shape{source.shape()[along]}) {
    call.fail<ShapeError>("a condition of shape {} is not one for each of {} {}",
                          to_string(mask.shape()), source.shape()[along],
                          axis ? fmt::format("positions along axis {}", along) : "elements");
  }
  return wrap(
      take_positions(call, std::move(source), true_positions(call, std::move(mask)), along, true));
}

std::vector<Array> nonzero(Input x) {
  const Call call{"nonzero", x.caller};
  Value value = unwrap(call, x);
  const Shape shape = value.shape();
  if (shape.empty())
    call.fail<ShapeError>("an array of no axes has no positions; reshape it to (1)");
  Value rest = true_positions(call, std::move(value));
  Values coordinates(shape.size());
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
    const Value extent = sparse::filled_like(rest, shape[axis], rest.dtype());
    coordinates[axis] = sparse::step("position_within", {rest, extent},
                                     [](std::span<const Expr> in) { return in[0] % in[1]; });
    rest = sparse::step("position_of_line", {rest, extent},
                        [](std::span<const Expr> in) { return in[0] / in[1]; });
  }
  coordinates.front() = std::move(rest);
  for (Value& coordinate : coordinates) coordinate = graph::cast(std::move(coordinate), int64);
  return wrap(std::move(coordinates));
}

}  // namespace lanefuse
