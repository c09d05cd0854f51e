// Between arrays and Matrix Market files.

#include <algorithm>

#include <fmt/compile.h>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/sparse.hpp>

#include "io/formats.hpp"
#include "io/matrix_market.hpp"
#include "io/text_writer.hpp"
#include "sparse/host_pattern.hpp"

namespace lanefuse::io {

using sparse::Indices;

namespace {

/// Keeps the entries at `positions` along `axis`, numbered in that order.
template <class Number>
void keep(MarketEntries& entries, std::vector<Number>& values, int axis, const Indices& positions) {
  using Move = std::pair<std::int64_t, std::int64_t>;
  std::vector<Move> moves;
  for (const std::int64_t position : positions) moves.emplace_back(position, std::ssize(moves));
  std::ranges::sort(moves);
  const Indices rows = std::exchange(entries.rows, {});
  const Indices columns = std::exchange(entries.columns, {});
  const std::vector<Number> all = std::exchange(values, {});
  for (std::size_t k = 0; k < all.size(); ++k) {
    const std::int64_t position = axis == 0 ? rows[k] : columns[k];
    for (const Move& move : std::ranges::equal_range(moves, position, {}, &Move::first)) {
      entries.rows.push_back(axis == 0 ? move.second : rows[k]);
      entries.columns.push_back(axis == 0 ? columns[k] : move.second);
      values.push_back(all[k]);
    }
  }
  entries.shape[axis] = std::ssize(positions);
}

template <class Number>
Array load_sparse(MarketEntries& entries, std::vector<Number>& values, const LoadOptions& options) {
  const Device& device = *options.device;
  sparse::require_room_for_rows({"load"}, entries.shape[0], device.context());
  if (options.rows.start || options.rows.stop || options.rows.step != 1) {
    const Array chosen = arange(entries.shape[0], device)[Slice(options.rows)];
    keep(entries, values, 0, chosen.to_vector<std::int64_t>());
  }
  if (!options.columns.empty()) {
    keep(entries, values, 1, resolve_columns(options.columns, entries.shape[1], {}));
  }
  const Array matrix = from_triplets(entries.rows, entries.columns, values, entries.shape, device);
  return select(matrix, {.dtype = options.dtype});
}

template <class Number>
Array load_dense(const MarketEntries& entries, const std::vector<Number>& values,
                 const LoadOptions& options) {
  std::vector<Number> elements(graph::element_count(entries.shape));
  for (std::size_t k = 0; k < values.size(); ++k) {
    elements[entries.rows[k] * entries.shape[1] + entries.columns[k]] = values[k];
  }
  return select(asarray(elements, entries.shape, *options.device), options);
}

/// Writes a line for each value, after its position if there are `rows` and `columns`.
template <class Number>
void write_entries(TextWriter& file, const Indices& rows, const Indices& columns,
                   const std::vector<Number>& values) {
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (!rows.empty()) file.print(FMT_COMPILE("{} {} "), rows[k] + 1, columns[k] + 1);
    file.print(FMT_COMPILE("{}\n"), values[k]);
  }
}

/// Whether real values should reach the device as float32, since it cannot take them as they are.
bool goes_as_float32(const std::vector<double>& values, const LoadOptions& options) {
  const DType type = real_type(options);
  if (options.device.value().supports(float64) || type == float64) return false;
  return is_floating(type) ||
         std::ranges::all_of(values, [](double x) { return static_cast<float>(x) == x; });
}

}  // namespace

Array load_mtx(MarketEntries entries, const LoadOptions& options) {
  const auto upload = [&](auto& values) {
    return entries.is_sparse ? load_sparse(entries, values, options)
                             : load_dense(entries, values, options);
  };
  const auto* reals = std::get_if<std::vector<double>>(&entries.values);
  if (reals != nullptr && goes_as_float32(*reals, options)) {
    std::vector<float> narrowed(reals->begin(), reals->end());
    return upload(narrowed);
  }
  return std::visit(upload, entries.values);
}

void save_mtx(const api::Call& call, const std::filesystem::path& path, const Array& x) {
  if (x.ndim() != 2) {
    call.fail<ShapeError>("cannot write {}: a .mtx file holds a matrix, not shape {}",
                          path.string(), to_string(x.shape()));
  }
  std::string header = fmt::format("%%MatrixMarket matrix {} {} general\n{} {}",
                                   x.is_sparse() ? "coordinate" : "array",
                                   is_floating(x.dtype()) ? "real"
                                   : x.dtype() == uint64  ? "unsigned-integer"
                                                          : "integer",
                                   x.shape(0), x.shape(1));
  Indices rows;
  Indices columns;
  Array values;
  if (x.is_sparse()) {
    const Triplets entries = triplets(x);
    rows = entries.rows.to_vector<std::int64_t>();
    columns = entries.columns.to_vector<std::int64_t>();
    values = entries.values;
    header += fmt::format(" {}", x.nnz());
  } else {
    values = x.T();
  }
  TextWriter file(path);
  file.print(FMT_COMPILE("{}\n"), header);
  if (x.dtype() == float64) {
    write_entries(file, rows, columns, values.to_vector<double>(call.caller));
  } else if (is_floating(x.dtype())) {
    write_entries(file, rows, columns, values.to_vector<float>(call.caller));
  } else if (x.dtype() == uint64) {
    write_entries(file, rows, columns, values.to_vector<std::uint64_t>(call.caller));
  } else {
    write_entries(file, rows, columns, values.to_vector<std::int64_t>(call.caller));
  }
  file.commit();
}

}  // namespace lanefuse::io
