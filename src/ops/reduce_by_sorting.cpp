#include "ops/reduce_by_sorting.hpp"

#include <algorithm>

#include "array/primitives.hpp"
#include "ops/sorting.hpp"
#include "runtime/context.hpp"
#include "sparse/building_blocks.hpp"
#include "templates/histogram/format.hpp"

namespace lanefuse::ops {

using api::Value;
using api::Values;
using graph::element_count;
using Arguments = std::span<const lang::Expr>;

namespace {

/// On tuples that begin with whether a run of keys starts among the inputs that they cover.
graph::ReducerRef within_runs(const graph::Reducer& reducer) {
  graph::Reducer lifted{
      .name = reducer.name, .types = {bool_}, .neutral = {0}, .commutative = false};
  std::ranges::copy(reducer.types, std::back_inserter(lifted.types));
  std::ranges::copy(reducer.neutral, std::back_inserter(lifted.neutral));
  std::vector<DType> parameters = lifted.types;
  std::ranges::copy(lifted.types, std::back_inserter(parameters));
  lifted.combine = lifted.append =
      graph::record_function("within_runs", parameters, [&](Arguments x) {
        const Arguments earlier = x.first(x.size() / 2);
        const Arguments later = x.last(x.size() / 2);
        lang::Exprs operands(earlier.begin() + 1, earlier.end());
        operands.insert(operands.end(), later.begin() + 1, later.end());
        lang::Exprs results = {earlier[0] | later[0]};
        for (const lang::Expr joined : lang::call(reducer.combine->code, operands))
          results.push_back(select(later[0], later[results.size()], joined));
        return results;
      });
  return std::make_shared<graph::Reducer>(std::move(lifted));
}

/// As (segments, inputs), with every key that is dropped made `bins`.
Value keys_to_sort(Value keys, int vector_rank, const Shape& shape, std::int64_t bins) {
  for (int axis = keys.rank() - vector_rank; axis < keys.rank(); ++axis)
    keys = graph::narrow(std::move(keys), axis, 0, 1);
  keys = graph::reshape(std::move(keys), shape);
  Value limit = sparse::filled_like(keys, bins, sparse::index_type(bins));
  return key_or_limit(std::move(keys), std::move(limit));
}

/// Each key's neighbour along the inputs, or -1.
Value neighbours(const Value& keys, bool next) {
  Value others = graph::narrow(keys, 1, next ? 1 : 0, keys.shape()[1] - 1);
  Value edge = sparse::filled_like(graph::narrow(keys, 1, 0, 1), -1, keys.dtype());
  return graph::concat(next ? Values{others, edge} : Values{edge, others}, 1);
}

}  // namespace

Value key_or_limit(Value keys, Value limit) {
  return sparse::step("key_or_limit", {std::move(keys), std::move(limit)}, [](Arguments x) {
    const DType type =
        std::max(itemsize(x[0].dtype()), itemsize(x[1].dtype())) == 8 ? int64 : int32;
    const lang::Expr key = cast(type, x[0]);
    return select((key >= 0) & (key < cast(type, x[1])), cast(x[1].type(), key), x[1]);
  });
}

Values reduce_by_sorting(const graph::Histogram& how, Values destinations, Value keys,
                         Values values) {
  const Shape domain = keys.shape();
  const std::int64_t segments = element_count(part_of(domain, 0, how.batch_rank));
  const std::int64_t width =
      element_count(part_of(domain, keys.rank() - how.vector_rank, keys.rank()));
  const std::int64_t bins = element_count(destinations.front().shape()) / segments / width;
  const Shape shape = {segments, element_count(domain) / segments / width, width};
  const Sorted sorted =
      sort_keys(keys_to_sort(std::move(keys), how.vector_rank, {shape[0], shape[1]}, bins), bins);

  // A scan adds in a tree, so only types too small to compute in are widened.
  namespace histogram = templates::histogram;
  const graph::ReducerRef working =
      histogram::scratch_format({how.reducer}, 0, histogram::Sharing::None,
                                sorted.keys.context().traits())
          .reducer;
  Values runs = {
      sparse::spread(sparse::step("starts_run", {sorted.keys, neighbours(sorted.keys, false)},
                                  [](Arguments x) { return x[0] != x[1]; }),
                     shape)};
  const Value order = sparse::spread(sorted.order, shape);
  for (std::size_t part = 0; part < values.size(); ++part) {
    Value in_order = graph::gather(graph::reshape(std::move(values[part]), shape), order, 1, true);
    runs.push_back(graph::cast(std::move(in_order), working->types[part]));
  }
  runs = graph::scan(within_runs(*working), std::move(runs), 1);
  for (std::size_t part = 0; part < values.size(); ++part)
    values[part] = graph::reshape(graph::cast(runs[part + 1], how.reducer->types[part]), domain);

  const Value last_of_run =
      sparse::step("key_at_end_of_run", {sorted.keys, neighbours(sorted.keys, true)},
                   [](Arguments x) { return select(x[0] != x[1], x[0], -1); });
  return graph::histogram({how.reducer, how.batch_rank, how.vector_rank, {.has_unique_keys = true}},
                          std::move(destinations),
                          graph::reshape(sparse::spread(last_of_run, shape), domain),
                          std::move(values));
}

}  // namespace lanefuse::ops
