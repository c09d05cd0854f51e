// The transposes of a gather and of a sort, which are sums by index.

#include <lanefuse/reduce_by_index.hpp>

#include "array/reducers.hpp"
#include "autodiff/rules.hpp"
#include "ops/reduce_by_sorting.hpp"
#include "sparse/building_blocks.hpp"

namespace lanefuse::autodiff {

using namespace graph;
using ops::part_of;
using Arguments = std::span<const lang::Expr>;

namespace {

/// Counted from the start, and -1 if out of range.
Value checked_indices(Value indices, std::int64_t extent, DType type) {
  Value extents = sparse::filled_like(indices, extent, type);
  return sparse::step("index_or_none", {std::move(indices), std::move(extents)}, [](Arguments x) {
    const DType wide =
        std::max(itemsize(x[0].dtype()), itemsize(x[1].dtype())) == 8 ? int64 : int32;
    const lang::Expr given = cast(wide, x[0]);
    const lang::Expr extent = cast(wide, x[1]);
    const lang::Expr index =
        x[0].type().is_signed() ? select(given < 0, given + extent, given) : given;
    return select((index >= 0) & (index < extent), cast(x[1].type(), index), -1);
  });
}

/// `x` at position 0 of its last `count` axes, without them.
Value without_last(Value x, int count) {
  const Shape shape = part_of(x.shape(), 0, x.rank() - count);
  for (int axis = rank_of(shape); axis < x.rank(); ++axis) x = narrow(std::move(x), axis, 0, 1);
  return reshape(std::move(x), shape);
}

/// Whoever gathers has not asked for a histogram, and so is owed the same bits on every run.
Value sum_by_key(const Call& call, const Shape& shape, Value keys, Value values, int batch_rank) {
  Array zeros = api::wrap(constant(0, shape, values.dtype(), values.context()));
  return api::unwrap(call,
                     reduce_by_index({std::move(zeros), call.caller}, api::wrap(std::move(keys)),
                                     api::wrap(std::move(values)), monoid::add,
                                     {.batch_axes = batch_rank, .deterministic = true}));
}

class GatherRule {
 public:
  GatherRule(Backward& backward, const Entry& entry, Value cotangent)
      : backward_(backward),
        source_(entry.inputs.front()),
        indices_(entry.inputs.back()),
        how_(*entry.node->as<Gather>()),
        cotangent_(std::move(cotangent)) {
    const AxisSet repeated = repeated_axes(indices_);
    for (int axis = how_.axis + 1; axis < indices_.rank(); ++axis)
      shares_key_[axis] = repeated[axis] || indices_.shape()[axis] == 1;
  }

  void apply() {
    const Entry* made = backward_.entry_of(source_);
    const bool is_view = made->node->is<View>() && !made->pullback;
    if (is_view && element_count(source_.shape()) > element_count(made->inputs[0].shape())) {
      add_beneath_view(made->inputs.front(), made->node->as<View>()->map);
    } else if (indices_.shape()[how_.axis] == 1) {
      select_by_position();
    } else {
      add_by_lines();
    }
  }

 private:
  [[nodiscard]] Value keys(DType type) const {
    return how_.in_range ? cast(indices_, type)
                         : checked_indices(indices_, source_.shape()[how_.axis], type);
  }

  [[nodiscard]] static Value positions_along(int axis, const Value& model, DType type) {
    IndexMap map{.origin = {0}, .axes = std::vector<IndexMap::Axis>(model.rank())};
    map.axes[axis].step = 1;
    return view(iota(model.shape()[axis], type, model.context()), model.shape(), std::move(map));
  }

  /// With one index for each line there is nothing to sum, and the result fuses.
  void select_by_position() {
    const Shape& shape = source_.shape();
    const DType type = sparse::index_type(shape[how_.axis]);
    backward_.add(source_,
                  sparse::step("where_taken",
                               {positions_along(how_.axis, source_, type),
                                broadcast(keys(type), shape), broadcast(cotangent_, shape)},
                               [](Arguments x) { return select(x[0] == x[1], x[2], 0); }));
  }

  /// A histogram for each line that has indices of its own.
  void add_by_lines() {
    AxisSet trailing = shares_key_;
    const int vector_rank = static_cast<int>(trailing.count());
    const int batch_rank = source_.rank() - vector_rank - 1;
    const std::vector<int> order = order_with_last(trailing.set(how_.axis), source_.rank());
    const Value key = keys(sparse::index_type(source_.shape()[how_.axis]));
    const Value sums = sum_by_key(backward_.call(), permute(source_, order).shape(),
                                  without_last(permute(key, order), vector_rank),
                                  permute(cotangent_, order), batch_rank);
    backward_.add(source_, permute(sums, inverse_order(order)));
  }

  /// A view that repeats its elements can be far larger than its base or the gather, as those of
  /// sparse work are. So the sums go straight to the base.
  void add_beneath_view(const Value& base, const IndexMap& map) {
    const Layout layout = viewed(dense_layout(base.shape()), map);
    const std::int64_t size = element_count(base.shape());
    int rank = source_.rank();
    std::int64_t run = 1;
    const auto spans_whole_runs = [&](std::int64_t longer) {
      bool whole = size % longer == 0 && layout.offset % longer == 0;
      for (int axis = 0; axis < rank - 1; ++axis)
        whole = whole && layout.strides[axis] % longer == 0;
      return whole;
    };
    while (shares_key_[rank - 1] && layout.strides[rank - 1] == run &&
           spans_whole_runs(run * source_.shape()[rank - 1])) {
      run *= source_.shape()[--rank];
    }

    const DType type = sparse::index_type(std::max(size, source_.shape()[how_.axis]));
    const Value index = without_last(keys(type), source_.rank() - rank);
    Value key = sparse::filled_like(index, layout.offset / run, type);
    for (int axis = 0; axis < rank; ++axis) {
      if (layout.strides[axis] == 0) continue;
      key = sparse::step(
          "add_stride",
          {std::move(key), axis == how_.axis ? index : positions_along(axis, index, type),
           sparse::filled_like(index, layout.strides[axis] / run, type)},
          [](Arguments x) { return x[0] + x[1] * x[2]; });
    }
    key = sparse::step("key_if_taken", {index, std::move(key)},
                       [](Arguments x) { return select(x[0] < 0, -1, x[1]); });
    Shape shape = part_of(source_.shape(), rank, source_.rank());
    shape.insert(shape.begin(), size / run);
    backward_.add(base, reshape(sum_by_key(backward_.call(), shape, std::move(key), cotangent_, 0),
                                base.shape()));
  }

  Backward& backward_;
  const Value& source_;
  const Value& indices_;
  Gather how_;
  Value cotangent_;
  /// The later axes along which the index stays the same.
  AxisSet shares_key_;
};

}  // namespace

void gather_rule(Backward& backward, const Entry& entry, Value cotangent) {
  GatherRule(backward, entry, std::move(cotangent)).apply();
}

void sort_rule(Backward& backward, const Entry& entry, Value cotangent) {
  const Value& keys = entry.inputs.front();
  Sort how = *entry.node->as<Sort>();
  how.gives_keys = false;
  how.order_type = sparse::index_type(keys.shape().back());
  const Histogram back{.reducer = simple_reducer(ir::Combine::Add, keys.dtype()),
                       .batch_rank = keys.rank() - 1,
                       .binning = {.has_unique_keys = true}};
  backward.add(
      keys, histogram(back, {or_zeros({}, keys)}, sort(how, keys).front(), {std::move(cotangent)})
                .front());
}

}  // namespace lanefuse::autodiff
