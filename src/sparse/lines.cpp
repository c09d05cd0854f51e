#include "sparse/lines.hpp"

namespace lanefuse::sparse {

using ir::Combine;
using Arguments = std::span<const lang::Expr>;

namespace {

Value where_gaps(const Value& gap_counts, Value with_gaps, Value without) {
  return step("count_zeros", {gap_counts, std::move(with_gaps), std::move(without)},
              [](Arguments x) { return select(x[0] > 0, x[1], x[2]); });
}

Value zeros_like(const Value& model) { return filled_like(model, 0, model.dtype()); }

}  // namespace

Value Lines::reduce(Combine combine, Value entries) const {
  const graph::ReducerRef reducer = graph::simple_reducer(combine, entries.dtype());
  // Otherwise the stored factors could overflow, and turn the zero that follows into NaN.
  if (combine == Combine::Mul && is_floating(entries.dtype())) {
    entries = where_gaps(at_entries(gap_counts()), terms(entries, zeros_like(entries)), entries);
  }
  Value stored = reduce_stored(reducer, {std::move(entries)}).front();
  if (reducer->neutral.front() == 0) return stored;
  // For these operations one zero does what many would.
  Value with_zero = graph::map({reducer->combine, true}, {stored, zeros_like(stored)}).front();
  return where_gaps(gap_counts(), std::move(with_zero), std::move(stored));
}

Value Lines::position(graph::Extreme extreme, Value entries) const {
  Value positions = kind_ == Kind::Rows
                        ? pattern_->columns()
                        : flat_positions(pattern_->rows(), pattern_->columns(), pattern_->shape());
  const DType index = positions.dtype();
  const graph::ReducerRef reducer = graph::arg_reducer(extreme, entries.dtype(), index);
  const Values best = reduce_stored(reducer, {std::move(entries), std::move(positions)});
  const Values with_zero = graph::map({reducer->combine, true},
                                      {best[0], best[1], zeros_like(best[0]), first_gaps(index)});
  return where_gaps(gap_counts(), with_zero[1], best[1]);
}

Value Lines::squared_deviations(const Value& entries, const Value& centre) const {
  Value squares = step("squared_deviation", {entries, at_entries(centre)},
                       [](Arguments x) { return (x[0] - x[1]) * (x[0] - x[1]); });
  return step("add_zeros_deviations",
              {reduce(Combine::Add, std::move(squares)), centre, gap_counts()}, [](Arguments x) {
                return select(x[2] > 0, x[0] + cast(x[0].type(), x[2]) * x[1] * x[1], x[0]);
              });
}

Values Lines::reduce_stored(const graph::ReducerRef& reducer, Values entries) const {
  if (kind_ == Kind::Whole) return graph::reduce(reducer, std::move(entries), {1});
  const Segments& segments = pattern_->segments();
  for (Value& part : entries) part = segments.cut(part);
  return segments.reduce(reducer, std::move(entries));
}

Value Lines::at_entries(const Value& lines) const {
  return kind_ == Kind::Rows ? at_rows(pattern_, lines) : spread(lines, {pattern_->entries()});
}

Value Lines::gap_counts() const {
  const Shape& shape = pattern_->shape();
  if (kind_ == Kind::Whole) {
    const std::int64_t count = graph::element_count(shape) - pattern_->entries();
    const DType type = index_type(graph::element_count(shape));
    return graph::constant(ir::integer_bits(type, count), {}, type, pattern_->context());
  }
  const Value begins = graph::narrow(pattern_->row_starts(), 0, 0, shape[0]);
  return step("count_gaps",
              {filled_like(begins, shape[1], begins.dtype()), begins,
               graph::narrow(pattern_->row_starts(), 0, 1, shape[0])},
              [](Arguments x) { return x[0] - (x[2] - x[1]); });
}

Value Lines::first_gaps(DType type) const {
  const Value& in_rows = pattern_->first_gaps();
  if (kind_ == Kind::Rows) return in_rows;
  const Shape& shape = pattern_->shape();
  const Value flat = flat_positions(graph::iota(shape[0], type, in_rows.context()), in_rows, shape);
  Value candidates = where_gaps(Lines(pattern_, Kind::Rows).gap_counts(), flat,
                                filled_like(flat, graph::element_count(shape), type));
  return graph::reduce(graph::simple_reducer(Combine::Min, type), {std::move(candidates)}, {1})
      .front();
}

}  // namespace lanefuse::sparse
