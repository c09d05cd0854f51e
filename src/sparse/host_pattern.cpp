#include "sparse/host_pattern.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/context.hpp"

namespace lanefuse::sparse {

void require_room_for_rows(const graph::Call& call, std::int64_t rows, runtime::Context& context) {
  constexpr std::int64_t bytes_per_row = 4 * sizeof(std::int64_t);
  if (rows > context.traits().memory_bytes / bytes_per_row) {
    call.fail<OutOfMemory>(
        "a sparse matrix takes memory for each row, and {} rows are too many for {}; number only "
        "the rows and columns that are in use",
        rows, context.name());
  }
}

Assembly assemble(const Shape& shape, const Indices& rows, const Indices& columns) {
  // A counting sort by row, which leaves the end of each row here.
  Indices next(shape[0] + 1);
  for (const std::int64_t row : rows) ++next[row + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<std::pair<std::int64_t, std::int64_t>> sorted(rows.size());
  for (std::int64_t k = 0; k < std::ssize(rows); ++k) sorted[next[rows[k]]++] = {columns[k], k};

  Assembly result{.pattern = {.shape = shape, .row_starts = {0}}};
  for (Indices* list : {&result.pattern.columns, &result.order, &result.repeat_starts}) {
    list->reserve(rows.size() + 1);
  }
  for (std::int64_t row = 0, begin = 0; row < shape[0]; begin = next[row++]) {
    const std::span entries(sorted.begin() + begin, sorted.begin() + next[row]);
    if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);
    std::int64_t previous = -1;
    for (const auto& [column, index] : entries) {
      if (column != previous) {
        result.pattern.columns.push_back(column);
        result.repeat_starts.push_back(std::ssize(result.order));
      }
      result.order.push_back(index);
      previous = column;
    }
    result.pattern.end_row();
  }
  result.repeat_starts.push_back(std::ssize(result.order));
  return result;
}

Indices rows_of_entries(const Indices& row_starts) {
  Indices rows;
  rows.reserve(row_starts.back());
  for (std::int64_t row = 0; row + 1 < std::ssize(row_starts); ++row) {
    rows.resize(row_starts[row + 1], row);
  }
  return rows;
}

Indices first_gaps(const HostPattern& pattern) {
  Indices gaps(pattern.shape[0]);
  for (std::int64_t row = 0; row < pattern.shape[0]; ++row) {
    for (const std::int64_t column : pattern.row(row)) {
      if (column != gaps[row]) break;
      ++gaps[row];
    }
  }
  return gaps;
}

HostPattern merge(Merge how, const HostPattern& a, const HostPattern& b) {
  HostPattern merged{.shape = a.shape, .row_starts = {0}};
  for (std::int64_t row = 0; row < a.shape[0]; ++row) {
    if (how == Merge::Union) {
      std::ranges::set_union(a.row(row), b.row(row), std::back_inserter(merged.columns));
    } else {
      std::ranges::set_intersection(a.row(row), b.row(row), std::back_inserter(merged.columns));
    }
    merged.end_row();
  }
  return merged;
}

Indices locate(const HostPattern& wanted, const HostPattern& held) {
  Indices numbers;
  numbers.reserve(wanted.columns.size());
  for (std::int64_t row = 0; row < wanted.shape[0]; ++row) {
    std::int64_t at = held.row_starts[row];
    const std::int64_t end = held.row_starts[row + 1];
    for (const std::int64_t column : wanted.row(row)) {
      while (at < end && held.columns[at] < column) ++at;
      numbers.push_back(at < end && held.columns[at] == column ? at : std::ssize(held.columns));
    }
  }
  return numbers;
}

HostPattern broadcast(const HostPattern& pattern, const Shape& shape) {
  HostPattern repeated{.shape = shape, .row_starts = {0}};
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    const auto own = pattern.row(pattern.shape[0] == 1 ? 0 : row);
    if (pattern.shape[1] == shape[1]) {
      repeated.columns.insert(repeated.columns.end(), own.begin(), own.end());
    } else if (!own.empty()) {
      for (std::int64_t column = 0; column < shape[1]; ++column) repeated.columns.push_back(column);
    }
    repeated.end_row();
  }
  return repeated;
}

}  // namespace lanefuse::sparse
