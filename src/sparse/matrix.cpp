#include "sparse/matrix.hpp"

#include "array/reducers.hpp"

namespace lanefuse::sparse {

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
  Pattern::Transposed transposed = matrix.pattern->transposed();
  return {std::move(transposed.pattern), take_rows(matrix.values, transposed.order)};
}

Value multiply(const Matrix& matrix, const Value& dense) {
  const Segments& segments = matrix.pattern->segments();
  Value taken = take_rows(dense, segments.cut(matrix.pattern->columns()));
  Value factors = spread(segments.cut(matrix.values), taken.shape());
  const Value products = terms(std::move(factors), std::move(taken));
  const auto add = graph::simple_reducer(ir::Combine::Add, products.dtype());
  return graph::cast(segments.reduce(add, {products}).front(), dense.dtype());
}

}  // namespace lanefuse::sparse
