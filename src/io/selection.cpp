#include <algorithm>

#include <fmt/ranges.h>
#include <lanefuse/creation.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/manipulation.hpp>

#include "array/primitives.hpp"
#include "io/formats.hpp"
#include "io/text_file.hpp"

namespace lanefuse::io {

namespace {

std::int64_t position_of(const std::string& name, std::span<const std::string> names) {
  constexpr std::size_t most_listed = 20;
  if (names.empty()) {
    fail<IoError>("it has no header, so no column is named '{}'; choose by position", name);
  }
  const bool is_exact = std::ranges::count(names, name) > 0;
  const auto is_match = [&](const std::string& other) {
    return is_exact ? other == name : same_but_for_case(other, name);
  };
  const auto matches = std::ranges::count_if(names, is_match);
  if (matches > 1) fail<IoError>("{} columns are named '{}'; choose by position", matches, name);
  if (matches == 0) {
    fail<IoError>("no column is named '{}'; the names are '{}'{}", name,
                  fmt::join(names.first(std::min(names.size(), most_listed)), "', '"),
                  names.size() > most_listed ? " and more" : "");
  }
  return std::ranges::find_if(names, is_match) - names.begin();
}

}  // namespace

std::vector<std::int64_t> resolve_columns(const Columns& columns, std::int64_t count,
                                          std::span<const std::string> names) {
  std::vector<std::int64_t> positions;
  for (const Column& column : columns) {
    if (const auto* name = std::get_if<std::string>(&column.key)) {
      positions.push_back(position_of(*name, names));
      continue;
    }
    const std::int64_t position = std::get<Integer>(column.key);
    if (position < -count || position >= count) {
      fail<IoError>("it has {} columns, counted from 0, so there is no column {}", count, position);
    }
    positions.push_back(position < 0 ? position + count : position);
  }
  return positions;
}

Array select(Array whole, const LoadOptions& options) {
  const bool takes_rows = options.rows.start || options.rows.stop || options.rows.step != 1;
  const int axes_needed = options.columns.empty() ? (takes_rows ? 1 : 0) : 2;
  if (whole.ndim() < axes_needed) {
    fail<IoError>("its shape is {}, so it has no {} to choose", to_string(whole.shape()),
                  axes_needed == 1 ? "rows" : "columns");
  }
  Array part = std::move(whole);
  if (takes_rows) {
    // A view would keep the whole file in memory.
    const Array view = slice(std::move(part), {Slice(options.rows)});
    part = api::wrap(graph::copy(api::unwrap({"load"}, view)));
  }
  if (!options.columns.empty()) {
    const std::vector<std::int64_t> positions = resolve_columns(options.columns, part.shape(1), {});
    const Array indices = asarray(positions, {positions.size()}, part.device());
    part = take(std::move(part), indices, 1);
  }
  if (options.dtype) part = std::move(part).astype(*options.dtype);
  eval(part);
  return part;
}

}  // namespace lanefuse::io
