#include "sparse/matrix.hpp"

#include "array/reducers.hpp"
#include "array/tape.hpp"

namespace lanefuse::sparse {

namespace {

/// From (pieces, width, ...) to (rows, ...), as `type`.
Value add_up_rows(const Pattern& pattern, Value pieces, DType type) {
  if (pieces.dtype() == float16) pieces = graph::cast(std::move(pieces), float32);
  const auto add = graph::simple_reducer(ir::Combine::Add, pieces.dtype());
  return graph::cast(pattern.segments().reduce(add, {std::move(pieces)}).front(), type);
}

/// From (entries, ...) to (rows, ...).
Value sums_of_rows(const Pattern& pattern, const Value& entries) {
  return add_up_rows(pattern, pattern.segments().cut(entries), entries.dtype());
}

/// For each entry, the dot product of its row of `left` and its column's row of `right`.
Value dot_at_entries(const PatternRef& pattern, const Value& left, const Value& right) {
  Value products = terms(at_rows(pattern, left), at_columns(pattern, right));
  if (left.rank() > 1) {
    graph::AxisSet inner;
    for (int axis = 1; axis < left.rank(); ++axis) inner.set(axis);
    const auto add = graph::simple_reducer(ir::Combine::Add, products.dtype());
    products = graph::reduce(add, {products}, inner).front();
  }
  return graph::cast(std::move(products), left.dtype());
}

}  // namespace

Value handle(Matrix matrix) {
  // Not graph::expand, which would make a matrix with no rows or columns dense.
  const Pattern& pattern = *matrix.pattern;
  std::vector types = {matrix.values.dtype()};
  return {std::make_shared<graph::Node>(
      graph::Expand{matrix.pattern, true}, pattern.shape(), std::move(types),
      Values{std::move(matrix.values), pattern.row_starts(), pattern.columns()},
      pattern.context())};
}

std::optional<Matrix> matrix_of(const graph::Node& node) {
  if (!is_handle(node)) return std::nullopt;
  return Matrix{node.as<graph::Expand>()->pattern, node.inputs().front()};
}

Value expand(Matrix matrix) {
  const Pattern& pattern = *matrix.pattern;
  return graph::expand({matrix.pattern}, pattern.shape(), std::move(matrix.values),
                       pattern.row_starts(), pattern.columns());
}

Matrix transpose(const Matrix& matrix) {
  const Pattern::Transposed transposed = matrix.pattern->transposed();
  const auto back = [pattern = transposed.pattern](const Value& cotangent) {
    return Values{transpose({pattern, cotangent}).values};
  };
  return {transposed.pattern,
          graph::with_pullback(take_rows(matrix.values, transposed.order), {matrix.values}, back)};
}

Value at_rows(const PatternRef& pattern, const Value& table) {
  return graph::with_pullback(
      take_rows(table, pattern->rows()), {table},
      [=](const Value& cotangent) { return Values{sums_of_rows(*pattern, cotangent)}; });
}

Value at_columns(const PatternRef& pattern, const Value& table) {
  return graph::with_pullback(
      take_rows(table, pattern->columns()), {table}, [=](const Value& cotangent) {
        const Pattern::Transposed transposed = pattern->transposed();
        return Values{sums_of_rows(*transposed.pattern, take_rows(cotangent, transposed.order))};
      });
}

Value multiply(const Matrix& matrix, const Value& dense) {
  const Segments& segments = matrix.pattern->segments();
  Value taken = take_rows(dense, segments.cut(matrix.pattern->columns()));
  Value factors = spread(segments.cut(matrix.values), taken.shape());
  Value product =
      add_up_rows(*matrix.pattern, terms(std::move(factors), std::move(taken)), dense.dtype());
  const bool wants_values = graph::is_taped(matrix.values);
  const bool wants_dense = graph::is_taped(dense);
  const auto back = [=](const Value& cotangent) {
    return Values{wants_values ? dot_at_entries(matrix.pattern, cotangent, dense) : Value{},
                  wants_dense ? multiply(transpose(matrix), cotangent) : Value{}};
  };
  return graph::with_pullback(std::move(product), {matrix.values, dense}, back);
}

}  // namespace lanefuse::sparse
