#include <algorithm>
#include <cmath>

#include <lanefuse/reduce_by_index.hpp>

#include "array/primitives.hpp"
#include "array/widening.hpp"
#include "ops/elementwise.hpp"
#include "ops/reduce_by_sorting.hpp"
#include "ops/reducing.hpp"
#include "ops/selection.hpp"
#include "runtime/context.hpp"
#include "sparse/building_blocks.hpp"
#include "templates/histogram/strategy.hpp"

namespace lanefuse {

using namespace api;
using graph::element_count;
using graph::rank_of;
using ops::part_of;

namespace {

/// How many axes of the destination come before its bins.
int batch_rank_of(const Call& call, const Shape& destination, int bin_rank, const Shape& keys,
                  int value_rank, const HistogramOptions& options) {
  const int spare = rank_of(destination) - bin_rank;
  if (spare < 0) {
    call.fail<ShapeError>("a destination of shape {} has no axis of bins for each of {} keys",
                          to_string(destination), bin_rank);
  }
  const int vector_rank = std::max(0, value_rank - rank_of(keys));
  const int batch_rank =
      options.batch_axes.value_or(std::max(0, std::min(spare - vector_rank, rank_of(keys) - 1)));
  if (batch_rank < 0 || batch_rank > std::min(spare, rank_of(keys))) {
    call.fail<ShapeError>(
        "a destination of shape {} and keys of shape {} cannot have {} batch axes",
        to_string(destination), to_string(keys), batch_rank);
  }
  return batch_rank;
}

/// Each coordinate is checked on its own, so that one out of range cannot pass for another bin.
Value flat_key(Values keys, const Shape& bins) {
  if (keys.size() == 1) return keys.front();
  const DType type = sparse::index_type(element_count(bins));
  Value flat = sparse::filled_like(keys.front(), 0, type);
  for (std::size_t axis = 0; axis < keys.size(); ++axis) {
    Value extent = sparse::filled_like(flat, bins[axis], type);
    flat = sparse::step(
        "flat_key", {std::move(flat), std::move(keys[axis]), std::move(extent)},
        [](std::span<const lang::Expr> x) {
          const bool is_wide = std::max(itemsize(x[1].dtype()), itemsize(x[2].dtype())) == 8;
          const lang::Expr key = cast(is_wide ? int64 : int32, x[1]);
          const lang::Expr fits = (x[0] >= 0) & (key >= 0) & (key < cast(key.type(), x[2]));
          return select(fits, x[0] * x[2] + cast(x[0].type(), key), -1);
        });
  }
  return flat;
}

bool counts(const graph::Reducer& reducer, const Value& values) {
  const auto* fill = values.node->as<graph::Constant>();
  return reducer.native == ir::Combine::Add && is_integer(values.dtype()) && fill != nullptr &&
         fill->bits == 1;
}

/// Sorting is a graph of its own, so it is weighed here against the best that a kernel could do.
bool is_better_sorted(const Call& call, const graph::Histogram& how, const Value& destination,
                      const Value& keys) {
  namespace histogram = templates::histogram;
  const graph::Binning& binning = how.binning;
  if (binning.strategy == HistogramStrategy::Sort) return true;
  const Shape& shape = keys.shape();
  const std::int64_t positions = element_count(shape);
  const std::int64_t segments = element_count(part_of(shape, 0, how.batch_rank));
  const std::int64_t line =
      element_count(part_of(shape, keys.rank() - how.vector_rank, keys.rank()));
  const templates::Histogram own{how.reducer, binning, element_count(destination.shape()),
                                 positions / segments / line};
  const histogram::Workload work{{&own, 1}, positions, segments, line, keys.node->bytes()};
  const backend::Traits& traits = keys.context().traits();
  const std::vector<histogram::Choice> choices = histogram::choices(work, traits);
  // Long float sums need wider bins, which a device may lack and a vast destination should be
  // spared.
  const bool is_vast = own.bins >= std::max(std::int64_t{1} << 20, 16 * positions);
  const bool cannot_widen = (is_vast || !traits.has_float64) && !may_update_in_place(work);
  if (binning.strategy == HistogramStrategy::Automatic)
    return choices.empty() || cannot_widen ||
           choices.front().seconds > sorting_seconds(work, traits);
  if (choices.empty()) {
    call.fail<InvalidArgument>("the {} strategy cannot {}fill {} bins with this monoid on {}",
                               graph::name_of(binning.strategy),
                               binning.deterministic ? "repeatably " : "", own.bins,
                               keys.context().name());
  }
  return false;
}

Values reduce_values(const Call& call, Values destinations, Keys& given_keys, Values values,
                     const Monoid& monoid, const HistogramOptions& options) {
  const Shape shape = destinations.front().shape();
  if (!(options.race_factor >= 1) || std::isinf(options.race_factor))
    call.fail<InvalidArgument>("race_factor is {}; it must be a number from 1 up",
                               options.race_factor);
  if (options.strategy > HistogramStrategy::Sort)
    call.fail<InvalidArgument>("{} is no HistogramStrategy", static_cast<int>(options.strategy));
  Values keys = unwrap(call, given_keys);
  require_same_device(call, destinations.front(), keys.front());
  for (const Value& key : keys) {
    if (is_floating(key.dtype()))
      call.fail<TypeError>("the keys are {}, not integers", to_string(key.dtype()));
  }
  int value_rank = 0;
  for (std::size_t part = 0; part < values.size(); ++part) {
    if (destinations[part].shape() != shape) {
      call.fail<ShapeError>("the destinations have shapes {} and {}", to_string(shape),
                            to_string(destinations[part].shape()));
    }
    value_rank = std::max(value_rank, values[part].rank());
  }
  ops::broadcast_together(call, keys);

  const Shape key_shape = keys.front().shape();
  const int bin_rank = static_cast<int>(keys.size());
  const int batch_rank = batch_rank_of(call, shape, bin_rank, key_shape, value_rank, options);
  Shape domain = key_shape;
  Shape padded = key_shape;
  std::copy_n(shape.begin(), batch_rank, domain.begin());
  domain.insert(domain.end(), shape.begin() + batch_rank + bin_rank, shape.end());
  padded.insert(padded.end(), domain.size() - padded.size(), 1);
  graph::check_shape(call, domain);
  for (int axis = 0; axis < batch_rank; ++axis) {
    if (key_shape[axis] == shape[axis] || key_shape[axis] == 1) continue;
    call.fail<ShapeError>(
        "keys of shape {} must begin with the {} batch axes of a destination of shape {}, or with "
        "axes of extent 1 if all the histograms share them",
        to_string(key_shape), batch_rank, to_string(shape));
  }
  const auto spread = [&](Value given) {
    const bool fits = given.rank() <= rank_of(domain) &&
                      std::equal(given.shape().rbegin(), given.shape().rend(), domain.rbegin(),
                                 [](auto own, auto wanted) { return own == wanted || own == 1; });
    if (!fits) {
      call.fail<ShapeError>(
          "values of shape {} do not broadcast to {}, which keys of shape {} and a destination of "
          "shape "
          "{} with {} batch axes call for",
          to_string(given.shape()), to_string(domain), to_string(key_shape), to_string(shape),
          batch_rank);
    }
    return graph::broadcast(std::move(given), domain);
  };
  Value key = flat_key(std::move(keys), part_of(shape, batch_rank, batch_rank + bin_rank));
  key = graph::broadcast(graph::reshape(std::move(key), padded), domain);
  for (Value& part : values) part = spread(std::move(part));

  graph::Histogram how{ops::reducer_for(call, monoid, destinations), batch_rank,
                       rank_of(shape) - batch_rank - bin_rank};
  if (element_count(shape) == 0 || element_count(domain) == 0) return destinations;
  how.binning = {.counts = counts(*how.reducer, values.front()),
                 .deterministic = options.deterministic && rounds(*how.reducer),
                 .race_factor = options.race_factor,
                 .strategy = options.strategy};
  if (is_better_sorted(call, how, destinations.front(), key))
    return ops::reduce_by_sorting(how, std::move(destinations), std::move(key), std::move(values));
  if (how.binning.counts) values.clear();
  return graph::histogram(std::move(how), std::move(destinations), std::move(key),
                          std::move(values));
}

}  // namespace

Array reduce_by_index(Input destination, Keys keys, Operand values, const Monoid& monoid,
                      const HistogramOptions& options) {
  Inputs destinations({std::move(destination.array)}, destination.caller);
  Operands parts(std::vector<Array>{});
  parts.operands.push_back(std::move(values));
  return reduce_by_index(std::move(destinations), std::move(keys), std::move(parts), monoid,
                         options)
      .front();
}

std::vector<Array> reduce_by_index(Inputs destinations, Keys keys, Operands values,
                                   const Monoid& monoid, const HistogramOptions& options) {
  const Call call{"reduce_by_index", destinations.caller};
  Values bins = unwrap(call, destinations);
  if (values.operands.size() != bins.size()) {
    call.fail<InvalidArgument>("there are {} destinations but {} arrays of values", bins.size(),
                               values.operands.size());
  }
  Values parts;
  for (Operand& given : values.operands)
    parts.push_back(ops::update_values(call, bins[parts.size()], given));
  return wrap(reduce_values(call, std::move(bins), keys, std::move(parts), monoid, options));
}

}  // namespace lanefuse
