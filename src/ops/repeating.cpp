// Repeating elements, or a whole array.

#include <lanefuse/elementwise.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/histogram.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "ops/bin_edges.hpp"
#include "ops/counting.hpp"
#include "ops/masking.hpp"
#include "ops/selection.hpp"
#include "sparse/building_blocks.hpp"

namespace lanefuse {

using namespace api;

namespace {

enum class Unit : std::uint8_t { WholeAxis, Element };

void check_count(const Call& call, std::int64_t count) {
  if (count < 0) call.fail<InvalidArgument>("the count {} is negative", count);
}

/// Broadcasts along a new axis beside `axis`, and merges the two.
Value repeated(const Call& call, Value x, int axis, std::int64_t count, Unit unit) {
  check_count(call, count);
  if (count == 1) return x;
  const int added = unit == Unit::Element ? axis + 1 : axis;
  Shape result = x.shape();
  Shape apart = ops::spliced(result, added, 0, {count});
  graph::check_shape(call, apart);
  x = graph::reshape(std::move(x), ops::spliced(result, added, 0, {1}));
  result[axis] *= count;
  return graph::reshape(graph::broadcast(std::move(x), apart), result);
}

/// For each position of the result, the element that it repeats: the number of runs that have
/// ended by then.
Value sources_of(const Call& call, const Array& counts) {
  runtime::Context& context = counts.device().context();
  if (counts.size() == 0) return graph::iota(0, int32, context);
  ops::refuse_tracing(call, "give one count as a number, or repeat outside the compiled function");
  const Array least = min(counts);
  const Array total = sum(counts, {.dtype = ops::count_type(context)});
  // The exact sum may wrap.
  const Array rough_total = sum(counts, {.dtype = ops::widest_float(context)});
  eval({counts, least, total, rough_total}, call.caller);
  if (is_signed_integer(counts.dtype())) check_count(call, least.item<std::int64_t>());
  if (rough_total.item<double>() > 0x1p56) {
    call.fail<ShapeError>("the counts add up to {}; the limit is 2^56 elements",
                          rough_total.item<double>());
  }
  const auto length = total.item<std::int64_t>();
  const CumulativeOptions narrow{.dtype = sparse::index_type(std::max(length, counts.size()))};
  return unwrap(call, cumulative_sum(bincount(cumulative_sum(counts, narrow), length), narrow));
}

}  // namespace

Array repeat(Input x, Integer count, std::optional<Integer> axis) {
  const Call call{"repeat", x.caller};
  Value value = axis ? unwrap(call, x) : ops::flattened(unwrap(call, x));
  const int along = graph::resolve_axis(call, axis.value_or(0), value.rank());
  return wrap(repeated(call, std::move(value), along, count, Unit::Element));
}

Array repeat(Input x, Input counts, std::optional<Integer> axis) {
  const Call call{"repeat", x.caller};
  Value value = axis ? unwrap(call, x) : ops::flattened(unwrap(call, x));
  const int along = graph::resolve_axis(call, axis.value_or(0), value.rank());
  Value each = unwrap(call, counts);
  require_same_device(call, value, each);
  if (!is_integer(each.dtype())) {
    call.fail<TypeError>("the counts are {}, not integers", to_string(each.dtype()));
  }
  const Shape line{value.shape()[along]};
  if (each.rank() != 0 && each.shape() != Shape{1} && each.shape() != line) {
    call.fail<ShapeError>("the counts have shape {}; give one, or one for each of {} positions",
                          to_string(each.shape()), line.front());
  }
  Value sources = sources_of(call, wrap(graph::broadcast(std::move(each), line)));
  return wrap(ops::take_positions(call, std::move(value), std::move(sources), along, true));
}

Array tile(Input x, const Shape& repetitions) {
  const Call call{"tile", x.caller};
  Value value = unwrap(call, x);
  const int added = std::max(0, graph::rank_of(repetitions) - value.rank());
  const Shape shape = ops::spliced(value.shape(), 0, 0, std::vector(added, 1));
  graph::check_shape(call, shape);
  value = graph::reshape(std::move(value), shape);
  int axis = value.rank() - graph::rank_of(repetitions);
  for (const std::int64_t count : repetitions) {
    value = repeated(call, std::move(value), axis++, count, Unit::WholeAxis);
  }
  return wrap(std::move(value));
}

}  // namespace lanefuse
