#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "api/evaluate.hpp"
#include "array/primitives.hpp"
#include "io/csv_numbers.hpp"
#include "io/csv_table.hpp"
#include "io/formats.hpp"
#include "io/text_file.hpp"
#include "runtime/context.hpp"

namespace lanefuse::io {

namespace {

using Positions = std::vector<std::int64_t>;

void check_options(const LoadOptions& options) {
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    fail<InvalidArgument>("load: .decimal is '{}'; it must be '.' or ','", *options.decimal);
  }
  if (options.delimiter == '"' || options.delimiter == '\n' || options.delimiter == '\r') {
    fail<InvalidArgument>("load: .delimiter must not be a quote or the end of a line");
  }
  if (options.skip_lines < 0) {
    fail<InvalidArgument>("load: .skip_lines is {}; it must not be negative",
                          std::int64_t{options.skip_lines});
  }
}

[[noreturn]] void fail_at(const Table& table, const Record& record, std::int64_t column,
                          std::string_view problem) {
  constexpr std::size_t longest_shown = 40;
  const std::string_view cell = record.cells[column];
  fail<IoError>("line {}, column {}{}: '{}{}' {}", record.line, column,
                table.names.empty() ? "" : fmt::format(" ('{}')", table.names[column]),
                cell.substr(0, longest_shown), cell.size() > longest_shown ? "..." : "", problem);
}

/// From the first value that only one of the marks makes sense of.
char find_decimal_mark(const Table& table, const Positions& columns) {
  Records rows = table.rows;
  const char delimiter = rows.delimiter();
  const auto holds = [&](char c) { return rows.rest().find(c) != std::string_view::npos; };
  if (!holds(delimiter == ',' ? '"' : ',') && !(delimiter == ';' && holds('.'))) return '.';
  std::optional<std::pair<Record, std::int64_t>> first_doubt;
  for (Record record; rows.next(record);) {
    if (!table.fits(record)) continue;
    for (const std::int64_t column : columns) {
      const std::string_view cell = record.cells[column];
      if (cell.find_first_of(".,") == std::string_view::npos) continue;
      const bool with_point = parse_number(cell, '.').has_value();
      const bool with_comma = parse_number(cell, ',').has_value();
      if (with_point != with_comma) return with_point ? '.' : ',';
      // Only countries that write semicolons put points between thousands.
      const bool doubtful = delimiter == ';' || cell.find(',') != std::string_view::npos;
      if (with_point && doubtful && !first_doubt) first_doubt = {record, column};
    }
  }
  if (first_doubt) {
    fail_at(table, first_doubt->first, first_doubt->second,
            "may have a decimal mark or a mark between thousands; set .decimal to '.' or ','");
  }
  return '.';
}

/// Exact for every 64-bit integer. Empty unless the cell is a whole number that the type holds.
std::optional<ir::Bits> whole_number(std::string_view cell, char decimal, double value,
                                     DType type) {
  const int bits = type == bool_ ? 1 : 8 * itemsize(type) - (is_signed_integer(type) ? 1 : 0);
  const std::string plain = plain_spelling(cell, decimal);
  const bool negative = value < 0;
  std::uint64_t magnitude = 0;
  const char* end = plain.data() + plain.size();
  const auto [stop, error] = std::from_chars(plain.data() + (negative ? 1 : 0), end, magnitude);
  if (error != std::errc() || stop != end) {
    if (!(std::abs(value) <= 0x1p53) || value != std::trunc(value)) return std::nullopt;
    magnitude = static_cast<std::uint64_t>(std::abs(value));
  }
  const std::uint64_t largest = ~std::uint64_t{0} >> (64 - bits);
  if (negative ? !is_signed_integer(type) || magnitude - 1 > largest : magnitude > largest)
    return std::nullopt;
  return negative ? 0 - magnitude : magnitude;
}

/// Converts the chosen cells of each record, and keeps them as the device will.
class Elements {
 public:
  Elements(const Table& table, Positions columns, const LoadOptions& options)
      : table_(table),
        columns_(std::move(columns)),
        type_(options.dtype.value_or(float64)),
        decimal_(options.decimal ? *options.decimal : find_decimal_mark(table, columns_)) {
    // A number takes about as many bytes as its text, so this saves most of the growing.
    if (!options.rows.stop)
      bytes_.reserve(table.rows.rest().size() / table.width *
                     std::min(columns_.size(), table.width));
  }

  void append(const Record& record) {
    if (!record.damage.empty()) fail<IoError>("line {}: {}", record.line, record.damage);
    if (!table_.fits(record)) {
      fail<IoError>("line {} has {} cell{}, but the table has {} column{}", record.line,
                    record.cells.size(), record.cells.size() == 1 ? "" : "s", table_.width,
                    table_.width == 1 ? "" : "s");
    }
    const int size = itemsize(type_);
    std::size_t at = rows_ * columns_.size() * size;
    // Copying all the bits and then stepping by the element's size avoids a call for each cell.
    bytes_.resize(at + columns_.size() * size + sizeof(ir::Bits));
    for (const std::int64_t column : columns_) {
      const ir::Bits bits = convert(record, column);
      std::memcpy(&bytes_[at], &bits, sizeof bits);
      at += size;
    }
    ++rows_;
  }

  [[nodiscard]] Array upload(runtime::Context& context) const {
    const Shape shape = {rows_, columns_.size()};
    graph::Storage storage = api::allocate_dense({"load"}, shape, type_, context);
    context.device().write(api::range_of(storage, type_, 0, graph::element_count(shape)),
                           bytes_.data());
    return api::wrap(graph::data(std::move(storage), shape, type_, context));
  }

 private:
  [[nodiscard]] double number_in(const Record& record, std::int64_t column) const {
    const std::string_view cell = record.cells[column];
    // Most cells need no respelling.
    double plain = 0;
    const auto [stop, error] = std::from_chars(cell.begin(), cell.end(), plain);
    if (decimal_ == '.' && error == std::errc() && stop == cell.end()) return plain;
    const std::optional<double> value = parse_number(cell, decimal_);
    if (!value) fail_at(table_, record, column, why_not_a_number(cell));
    return *value;
  }

  [[nodiscard]] ir::Bits convert(const Record& record, std::int64_t column) const {
    const std::string_view cell = record.cells[column];
    const double value = number_in(record, column);
    if (type_ == float64) return std::bit_cast<ir::Bits>(value);
    if (is_floating(type_)) return ir::float_bits(type_, value);
    const std::optional<ir::Bits> bits = whole_number(cell, decimal_, value, type_);
    if (!bits) {
      fail_at(table_, record, column,
              fmt::format("is not a value of {}; choose another .dtype", to_string(type_)));
    }
    return *bits;
  }

  [[nodiscard]] std::string why_not_a_number(std::string_view cell) const {
    if (parse_number(cell, decimal_ == '.' ? ',' : '.')) {
      return fmt::format("does not use the file's decimal mark, '{}'", decimal_);
    }
    if (table_.width == 1) return "is not a number; if it is several, set .delimiter";
    return "is not a number; leave out columns of text with .columns, or other rows with .rows";
  }

  const Table& table_;
  Positions columns_;
  DType type_;
  char decimal_;
  std::int64_t rows_ = 0;
  std::string bytes_;
};

/// A spreadsheet's totals would pass for one more row, if their label is in a column left out.
void refuse_totals(const Record& last) {
  const auto label = std::ranges::find_if_not(last.cells, &std::string_view::empty);
  for (const std::string_view word : {"total", "totals", "total:", "grand total", "sum"}) {
    if (label == last.cells.end() || !same_but_for_case(*label, word)) continue;
    fail<IoError>(
        "line {}, the last, is labelled '{}'; set .rows to {{0, -1}} to leave it out, or to the "
        "number of rows to keep it",
        last.line, *label);
  }
}

bool next_row(Records& rows, Record& record) {
  while (rows.next(record)) {
    if (!is_comment(record)) return true;
  }
  return false;
}

/// Row numbers from `first` up to `end`, by `step`.
struct RisingRows {
  std::int64_t first = 0;
  std::int64_t end = 0;
  std::int64_t step = 1;
};

/// The rows of a slice in the order of the file, which is counted only if a bound needs that.
RisingRows rising_rows(const Slice& slice, Records rows) {
  std::int64_t count = std::numeric_limits<std::int64_t>::max();
  if (slice.step < 0 || slice.start.value_or(0) < 0 || slice.stop.value_or(0) < 0) {
    count = 0;
    for (Record record; next_row(rows, record);) ++count;
  }
  const auto bound = [&](std::optional<Integer> given, std::int64_t otherwise) {
    if (!given) return otherwise;
    const std::int64_t shift = slice.step < 0 ? 1 : 0;
    return std::clamp(*given + (*given < 0 ? count : 0), -shift, count - shift);
  };
  if (slice.step > 0) return {bound(slice.start, 0), bound(slice.stop, count), slice.step};
  const std::int64_t last = bound(slice.start, count - 1);
  const std::int64_t before = bound(slice.stop, -1);
  if (last <= before) return {};
  const std::int64_t step = -std::max<std::int64_t>(slice.step, -count);
  return {last - (last - before - 1) / step * step, last + 1, step};
}

}  // namespace

Array load_csv(const std::filesystem::path& path, const LoadOptions& options) {
  check_options(options);
  const std::string text = read_text(path);
  const Table table = find_table(text, options);
  Positions columns =
      resolve_columns(options.columns, static_cast<std::int64_t>(table.width), table.names);
  if (columns.empty()) {
    columns.resize(table.width);
    std::iota(columns.begin(), columns.end(), 0);
  }
  Elements elements(table, std::move(columns), options);
  const auto [first, end, step] = rising_rows(options.rows, table.rows);
  Records rows = table.rows;
  Record record;
  Record last;
  for (std::int64_t row = 0; row < end && next_row(rows, record); ++row) {
    if (row < first || (row - first) % step != 0) continue;
    elements.append(record);
    std::swap(record, last);
  }
  if (!options.rows.stop) refuse_totals(last);
  Array array = elements.upload(options.device.value().context());
  return options.rows.step > 0 ? array : select(std::move(array), {.rows = Slice{.step = -1}});
}

std::vector<std::string> csv_names(const std::filesystem::path& path, const LoadOptions& options) {
  check_options(options);
  const std::string text = read_text(path);
  return find_table(text, options).names;
}

}  // namespace lanefuse::io
