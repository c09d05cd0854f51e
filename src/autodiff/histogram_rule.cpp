#include <lanefuse/reduce_by_index.hpp>

#include "autodiff/rules.hpp"
#include "ops/reduce_by_sorting.hpp"
#include "sparse/building_blocks.hpp"

namespace lanefuse::autodiff {

using namespace graph;
using ops::part_of;
using Arguments = std::span<const lang::Expr>;

namespace {

/// A histogram's arrays with three axes each: segments, inputs or bins, and the vector.
class Binned {
 public:
  explicit Binned(const Entry& entry)
      : how_(*entry.node->as<Histogram>()), shape_(entry.node->shape) {
    const Value& given = entry.inputs[entry.node->types.size()];
    domain_ = given.shape();
    Value own = given;
    for (int axis = given.rank() - how_.vector_rank; axis < given.rank(); ++axis)
      own = narrow(std::move(own), axis, 0, 1);
    const Shape inputs = in_three(domain_);
    own = reshape(std::move(own), {inputs[0], inputs[1], 1});
    const std::int64_t bins = in_three(shape_)[1];
    Value limit = sparse::filled_like(own, bins, sparse::index_type(bins));
    keys_ = broadcast(ops::key_or_limit(std::move(own), std::move(limit)), inputs);
  }

  /// For each input, what `bins` holds in its bin; 0 if it was dropped.
  [[nodiscard]] Value at_inputs(Value bins) const {
    return reshape(gather(reshape(std::move(bins), in_three(shape_)), keys_, 1), domain_);
  }

  /// `destination` with the `values` of its inputs combined into it.
  [[nodiscard]] Value combined(const Call& call, Value destination, Value values,
                               const Monoid& monoid) const {
    const Value keys = reshape(narrow(keys_, 2, 0, 1), part_of(keys_.shape(), 0, 2));
    Array bins =
        reduce_by_index({api::wrap(reshape(std::move(destination), in_three(shape_))), call.caller},
                        api::wrap(keys), api::wrap(reshape(std::move(values), keys_.shape())),
                        monoid, {.batch_axes = 1});
    return reshape(api::unwrap(call, std::move(bins)), shape_);
  }

  /// What the histogram gives if no two inputs share a bin, as a gather and a map.
  [[nodiscard]] Values by_gathering(const Call& call, Values destinations, Values values) const {
    const std::int64_t count = keys_.shape()[1];
    const DType type = sparse::index_type(count);
    const Value numbers =
        broadcast(reshape(iota(count, type, keys_.context()), {count, 1}), keys_.shape());
    const Value input =
        combined(call, sparse::filled_like(destinations.front(), -1, type), numbers, monoid::max);
    const auto if_reached = [&](Value reached, Value otherwise) {
      return sparse::step("if_reached", {input, std::move(reached), std::move(otherwise)},
                          [](Arguments x) { return select(x[0] < 0, x[2], x[1]); });
    };
    Values operands = destinations;
    for (std::size_t part = 0; part < values.size(); ++part) {
      Value fetched =
          gather(reshape(values[part], keys_.shape()), reshape(input, in_three(shape_)), 1);
      operands.push_back(if_reached(
          reshape(std::move(fetched), shape_),
          constant(how_.reducer->neutral[part], shape_, values[part].dtype(), input.context())));
    }
    Values results = map({how_.reducer->combine}, std::move(operands));
    for (std::size_t part = 0; part < results.size(); ++part)
      results[part] = if_reached(std::move(results[part]), destinations[part]);
    return results;
  }

 private:
  [[nodiscard]] Shape in_three(const Shape& shape) const {
    const int last = rank_of(shape) - how_.vector_rank;
    return {element_count(part_of(shape, 0, how_.batch_rank)),
            element_count(part_of(shape, how_.batch_rank, last)),
            element_count(part_of(shape, last, rank_of(shape)))};
  }

  const Histogram& how_;
  Shape shape_;
  Shape domain_;
  /// A key that is dropped is one past the last bin.
  Value keys_;
};

/// As in a reduction, the destination and the inputs that tie for a bin share its cotangent.
void extreme_rule(Backward& backward, const Entry& entry, const Value& cotangent) {
  const Binned binned(entry);
  const Value& destination = entry.inputs.front();
  const Value& values = entry.inputs.back();
  const Value own_tie = ties(destination, {entry.node});
  const Value tie = ties(values, binned.at_inputs({entry.node}));
  const Value count = binned.combined(backward.call(), own_tie, tie, monoid::add);
  backward.add(destination, share_of(cotangent, own_tie, count));
  const Value each = share_of(cotangent, count, count);
  backward.add(values, share_of(binned.at_inputs(each), tie, tie));
}

}  // namespace

void histogram_rule(Backward& backward, const Entry& entry, const Values& cotangents) {
  const Histogram& how = *entry.node->as<Histogram>();
  const std::optional<ir::Combine> native = how.reducer->native;
  if (native == ir::Combine::Add) {
    backward.add(entry.inputs.front(), cotangents.front());
    backward.add(entry.inputs.back(), Binned(entry).at_inputs(cotangents.front()));
    return;
  }
  if (native == ir::Combine::Min || native == ir::Combine::Max)
    return extreme_rule(backward, entry, cotangents.front());

  // Any other operator is differentiated as a scan over sorted inputs, and a gather from that.
  const auto equivalent = [&](Values inputs) {
    const auto key = inputs.begin() + std::ssize(cotangents);
    Values destinations(inputs.begin(), key);
    Values values(key + 1, inputs.end());
    return how.binning.has_unique_keys
               ? Binned(entry).by_gathering(backward.call(), std::move(destinations),
                                            std::move(values))
               : ops::reduce_by_sorting(how, std::move(destinations), *key, std::move(values));
  };
  backward.add_through(entry.inputs, equivalent, cotangents);
}

}  // namespace lanefuse::autodiff
