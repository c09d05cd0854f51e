// The distinct elements of an array, which are the runs of its sorted elements.

#include <lanefuse/sets.hpp>

#include "api/evaluate.hpp"
#include "array/reducers.hpp"
#include "ops/counting.hpp"
#include "ops/masking.hpp"
#include "ops/selection.hpp"
#include "ops/sorting.hpp"
#include "sparse/building_blocks.hpp"

namespace lanefuse {

using namespace api;
using Arguments = std::span<const lang::Expr>;

namespace {

enum class Order : std::uint8_t { Forgotten, Kept };

class Runs {
 public:
  Runs(const Call& call, const Input& x, Order order) {
    const Value value = unwrap(call, x);
    ops::refuse_tracing(call, "call it outside the compiled function");
    shape_ = value.shape();
    size_ = graph::element_count(shape_);
    graph::Sort how{.key_bits = ops::bits_in(value.dtype())};
    if (order == Order::Kept) how.order_type = sparse::index_type(size_);
    sorted_ = graph::sort(how, ops::flattened(value));
    evaluate(call, sorted_);
    is_first_ = graph::constant(1, {std::min<std::int64_t>(size_, 1)}, bool_, value.context());
    if (size_ > 1) {
      const auto from = [&](int first) { return graph::narrow(sorted_[0], 0, first, size_ - 1); };
      Value differs =
          sparse::step("differs", {from(0), from(1)}, [](Arguments in) { return in[0] != in[1]; });
      is_first_ = graph::concat({is_first_, std::move(differs)}, 0);
    }
    starts_ = ops::true_positions(call, is_first_);
  }

  [[nodiscard]] Array values() const { return wrap(graph::gather(sorted_[0], starts_, 0, true)); }

  [[nodiscard]] Array indices() const {
    return as_counts(graph::gather(sorted_[1], starts_, 0, true));
  }

  [[nodiscard]] Array counts() const {
    if (size_ == 0) return as_counts(starts_);
    Value ends = graph::concat({graph::narrow(starts_, 0, 1, starts_.shape()[0] - 1),
                                graph::constant(size_, {1}, starts_.dtype(), starts_.context())},
                               0);
    return as_counts(sparse::step("run_length", {starts_, std::move(ends)},
                                  [](Arguments in) { return in[1] - in[0]; }));
  }

  [[nodiscard]] Array inverse_indices() const {
    const DType type = starts_.dtype();
    if (size_ == 0) return as_counts(graph::reshape(starts_, shape_));
    const graph::ReducerRef sum = graph::simple_reducer(ir::Combine::Add, type);
    Value run = sparse::step("run_number", graph::scan(sum, {graph::cast(is_first_, type)}, 0),
                             [](Arguments in) { return in[0] - 1; });
    Values unsorted =
        graph::histogram({.reducer = sum, .binning = {.has_unique_keys = true}},
                         {sparse::filled_like(is_first_, 0, type)}, sorted_[1], {std::move(run)});
    return as_counts(graph::reshape(std::move(unsorted.front()), shape_));
  }

 private:
  static Array as_counts(const Value& x) {
    return wrap(graph::cast(x, ops::count_type(x.context())));
  }

  Shape shape_;
  std::int64_t size_ = 0;
  /// The elements and, if the order is kept, where each came from.
  Values sorted_;
  Value is_first_;
  Value starts_;
};

}  // namespace

Array unique_values(Input x) {
  return Runs({"unique_values", x.caller}, x, Order::Forgotten).values();
}

UniqueCounts unique_counts(Input x) {
  const Runs runs({"unique_counts", x.caller}, x, Order::Forgotten);
  return {runs.values(), runs.counts()};
}

UniqueInverse unique_inverse(Input x) {
  const Runs runs({"unique_inverse", x.caller}, x, Order::Kept);
  return {runs.values(), runs.inverse_indices()};
}

UniqueAll unique_all(Input x) {
  const Runs runs({"unique_all", x.caller}, x, Order::Kept);
  return {runs.values(), runs.indices(), runs.inverse_indices(), runs.counts()};
}

}  // namespace lanefuse
