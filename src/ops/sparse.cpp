// Making sparse matrices and taking them apart.

#include <algorithm>

#include <lanefuse/sparse.hpp>

#include "api/evaluate.hpp"
#include "array/reducers.hpp"
#include "array/types.hpp"
#include "fusion/executor.hpp"
#include "ops/reducing.hpp"
#include "sparse/matrix.hpp"
#include "sparse/sample.hpp"

namespace lanefuse {

using namespace api;
using sparse::Indices;

namespace {

void check_matrix_shape(const Call& call, const Shape& shape, runtime::Context& context) {
  graph::check_shape(call, shape);
  if (shape.size() != 2) {
    call.fail<ShapeError>("only a matrix can be sparse, and shape {} does not have two axes",
                          to_string(shape));
  }
  sparse::require_room_for_rows(call, shape[0], context);
}

sparse::Matrix require_sparse(const Call& call, const Input& x) {
  std::optional<sparse::Matrix> matrix = as_sparse(x.array);
  unwrap(call, x);
  if (!matrix) call.fail<TypeError>("the array is dense; convert it with to_csr");
  return std::move(*matrix);
}

Value list_of_values(const Call& call, const Input& given, const Shape& shape) {
  Value values = unwrap(call, given);
  check_matrix_shape(call, shape, values.context());
  if (values.rank() != 1) {
    call.fail<ShapeError>("the values have shape {}, not one axis", to_string(values.shape()));
  }
  return values;
}

Indices read_indices(const Call& call, std::string_view name, const Input& given,
                     const Value& values, std::int64_t count) {
  const Value indices = unwrap(call, given);
  require_same_device(call, indices, values);
  if (!is_integer(indices.dtype())) {
    call.fail<TypeError>("the {} are {}, not integers", name, to_string(indices.dtype()));
  }
  if (indices.shape() != Shape{count}) {
    call.fail<ShapeError>("the {} have shape {}, but {} are needed", name,
                          to_string(indices.shape()), count);
  }
  Indices host(count);
  read_elements(call, indices, int64, host.data());
  const auto wrapped = std::ranges::find_if(host, [](std::int64_t index) { return index < 0; });
  if (indices.dtype() == uint64 && wrapped != host.end()) {
    call.fail<IndexError>("element {} of the {} is {}, which is beyond any matrix",
                          wrapped - host.begin(), name, static_cast<std::uint64_t>(*wrapped));
  }
  return host;
}

/// The sums of the values that share a position.
Value without_repeats(Value values, const Indices& repeat_starts) {
  const DType type = values.dtype();
  values = ops::widened(std::move(values));
  const sparse::Segments repeats(repeat_starts, values.context());
  const auto add =
      graph::simple_reducer(type == bool_ ? ir::Combine::Or : ir::Combine::Add, values.dtype());
  return graph::cast(repeats.reduce(add, {repeats.cut(values)}).front(), type);
}

Array assemble(const Call& call, const Indices& rows, const Indices& columns, Value values,
               const Shape& shape) {
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (rows[k] < 0 || rows[k] >= shape[0] || columns[k] < 0 || columns[k] >= shape[1]) {
      call.fail<IndexError>("entry {} is at ({}, {}), outside shape {}; indices count from 0", k,
                            rows[k], columns[k], to_string(shape));
    }
  }
  const sparse::Assembly assembly = sparse::assemble(shape, rows, columns);
  runtime::Context& context = values.context();
  if (!std::ranges::is_sorted(assembly.order)) {
    const DType index = sparse::index_type(std::ssize(rows));
    values = sparse::take_rows(values, sparse::upload(assembly.order, index, context));
  }
  if (assembly.pattern.columns.size() < rows.size()) {
    values = without_repeats(std::move(values), assembly.repeat_starts);
  }
  evaluate(call, {&values, 1});
  return wrap(sparse::handle({sparse::make_pattern(assembly.pattern, context), values}));
}

/// A band of rows at a time, so that a formula too large to store can still be made sparse.
sparse::HostPattern nonzero_pattern(const Call& call, const Value& dense) {
  constexpr std::int64_t band_elements = 64 << 20;
  const std::int64_t rows = dense.shape()[0];
  const std::int64_t width = dense.shape()[1];
  const std::int64_t band =
      std::max<std::int64_t>(1, band_elements / std::max<std::int64_t>(1, width));
  // The values are taken next, and would otherwise be computed twice.
  if (rows <= band) evaluate_for_read(call, dense);
  sparse::HostPattern pattern{.shape = dense.shape(), .row_starts = {0}};
  std::vector<std::uint8_t> is_nonzero;
  for (std::int64_t first = 0; first < rows; first += band) {
    const std::int64_t count = std::min(band, rows - first);
    const Value mask = graph::cast(graph::narrow(dense, 0, first, count), bool_);
    evaluate_for_read(call, mask);
    is_nonzero.resize(count * width);
    read_elements(call, mask, bool_, is_nonzero.data());
    for (std::int64_t row = 0; row < count; ++row) {
      for (std::int64_t column = 0; column < width; ++column) {
        if (is_nonzero[row * width + column] != 0) pattern.columns.push_back(column);
      }
      pattern.end_row();
    }
  }
  return pattern;
}

Array public_indices(const Value& indices) { return wrap(graph::cast(indices, int64)); }

}  // namespace

Array from_triplets(Input rows, Input columns, Input values, const Shape& shape) {
  const Call call{"from_triplets", rows.caller};
  const Value list = list_of_values(call, values, shape);
  const std::int64_t count = list.shape()[0];
  const Indices host_rows = read_indices(call, "rows", rows, list, count);
  return assemble(call, host_rows, read_indices(call, "columns", columns, list, count), list,
                  shape);
}

Array from_csr(Input row_starts, Input columns, Input values, const Shape& shape) {
  const Call call{"from_csr", row_starts.caller};
  const Value list = list_of_values(call, values, shape);
  const std::int64_t count = list.shape()[0];
  const Indices starts = read_indices(call, "row starts", row_starts, list, shape[0] + 1);
  if (starts.front() != 0 || starts.back() != count) {
    call.fail<InvalidArgument>("the row starts run from {} to {}, not from 0 to the {} values",
                               starts.front(), starts.back(), count);
  }
  if (const auto fall = std::ranges::is_sorted_until(starts); fall != starts.end()) {
    call.fail<InvalidArgument>("row {} starts at {} but ends at {}; the row starts must not fall",
                               fall - starts.begin() - 1, fall[-1], fall[0]);
  }
  return assemble(call, sparse::rows_of_entries(starts),
                  read_indices(call, "columns", columns, list, count), list, shape);
}

Array to_dense(Input x) { return wrap(unwrap({"to_dense", x.caller}, x)); }

Array to_csr(Input x) {
  if (as_sparse(x.array)) return std::move(x.array);
  const Call call{"to_csr", x.caller};
  const Value dense = unwrap(call, x);
  check_matrix_shape(call, dense.shape(), dense.context());
  const auto pattern = sparse::make_pattern(nonzero_pattern(call, dense), dense.context());
  auto lock = fusion::lock_graphs(dense.context());
  const Values values = sparse::sample(dense.node, pattern);
  lock.unlock();
  // Left pending, the values would keep the dense matrix alive.
  evaluate(call, {&values[dense.result], 1});
  return wrap(sparse::handle({pattern, values[dense.result]}));
}

Array Array::to_dense(Caller caller) && { return lanefuse::to_dense({std::move(*this), caller}); }
Array Array::to_csr(Caller caller) && { return lanefuse::to_csr({std::move(*this), caller}); }

Triplets triplets(Input x) {
  const auto [pattern, values] = require_sparse({"triplets", x.caller}, x);
  return {public_indices(pattern->rows()), public_indices(pattern->columns()), wrap(values)};
}

CsrParts csr_parts(Input x) {
  const auto [pattern, values] = require_sparse({"csr_parts", x.caller}, x);
  return {public_indices(pattern->row_starts()), public_indices(pattern->columns()), wrap(values)};
}

Array with_values(Input model, Operand values) {
  const Call call{"with_values", model.caller};
  const auto [pattern, old] = require_sparse(call, model);
  Value given = values.scalar
                    ? graph::constant(graph::scalar_bits(call, *values.scalar, old.dtype()), {},
                                      old.dtype(), old.context())
                    : unwrap(call, std::move(values.array));
  require_same_device(call, old, given);
  if (given.rank() != 0 && given.shape() != old.shape()) {
    call.fail<ShapeError>("the values have shape {}, but the matrix stores {} entries",
                          to_string(given.shape()), pattern->entries());
  }
  return wrap(sparse::handle({pattern, graph::broadcast(std::move(given), old.shape())}));
}

}  // namespace lanefuse
