#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>

#include "api/evaluate.hpp"
#include "array/primitives.hpp"
#include "io/csv_numbers.hpp"
#include "io/csv_rows.hpp"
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

std::uint64_t largest_of(DType type) {
  const int bits = type == bool_ ? 1 : 8 * itemsize(type) - (is_signed_integer(type) ? 1 : 0);
  return ~std::uint64_t{0} >> (64 - bits);
}

bool fits(std::int64_t whole, DType type) {
  return (whole >= 0 || is_signed_integer(type)) &&
         static_cast<std::uint64_t>(whole < 0 ? ~whole : whole) <= largest_of(type);
}

/// Exact for every 64-bit integer. Empty unless the cell is a whole number that the type holds.
std::optional<ir::Bits> whole_number(std::string_view cell, char decimal, double value,
                                     DType type) {
  const std::string plain = plain_spelling(cell, decimal);
  const bool negative = value < 0;
  std::uint64_t magnitude = 0;
  const char* end = plain.data() + plain.size();
  const auto [stop, error] = std::from_chars(plain.data() + (negative ? 1 : 0), end, magnitude);
  if (error != std::errc() || stop != end) {
    if (!(std::abs(value) <= 0x1p53) || value != std::trunc(value)) return std::nullopt;
    magnitude = static_cast<std::uint64_t>(std::abs(value));
  }
  const std::uint64_t largest = largest_of(type);
  if (negative ? !is_signed_integer(type) || magnitude - 1 > largest : magnitude > largest)
    return std::nullopt;
  return negative ? 0 - magnitude : magnitude;
}

/// Converts the chosen cells of each record, and sends them to the device in pieces.
class Elements {
 public:
  Elements(const Table& table, Positions columns, std::int64_t capacity, const LoadOptions& options)
      : table_(table),
        columns_(std::move(columns)),
        type_(real_type(options)),
        size_(itemsize(type_)),
        decimal_(options.decimal ? *options.decimal : find_decimal_mark(table, columns_)),
        context_(options.device.value().context()),
        capacity_(capacity),
        storage_(api::allocate_dense({"load"}, {capacity, columns_.size()}, type_, context_)),
        piece_(piece_bytes + columns_.size() * size_ + sizeof(ir::Bits)),
        integers_(table.width) {
    for (const std::int64_t column : columns_) integers_[column].is_wanted = true;
  }

  /// Takes the next line if it is plain integers, which need not be cut into cells first.
  bool append_integers(Records& rows) {
    Records after = rows;
    if (is_floating(type_) || !after.next_integers(integers_)) return false;
    const auto largest = static_cast<std::int64_t>(std::min(largest_of(type_), largest_of(int64)));
    const std::int64_t least = is_signed_integer(type_) ? ~largest : 0;
    const auto is_held = [&](std::int64_t column) {
      return integers_[column].value >= least && integers_[column].value <= largest;
    };
    if (type_ != int64 && !std::ranges::all_of(columns_, is_held)) return false;
    append_row([&](std::int64_t column) { return integers_[column].value; });
    rows = after;
    return true;
  }

  void append(const Record& record) {
    if (!record.damage.empty()) fail<IoError>("line {}: {}", record.line, record.damage);
    if (!table_.fits(record)) {
      fail<IoError>("line {} has {} cell{}, but the table has {} column{}", record.line,
                    record.cells.size(), record.cells.size() == 1 ? "" : "s", table_.width,
                    table_.width == 1 ? "" : "s");
    }
    append_row([&](std::int64_t column) { return convert(record, column); });
  }

  Array finish() {
    send();
    const Shape shape = {rows_, columns_.size()};
    storage_.layout = graph::dense_layout(shape);
    const api::Value value = graph::data(std::move(storage_), shape, type_, context_);
    // Blank lines and comments were counted too, and their room should not stay taken.
    const bool is_wasteful =
        rows_ < capacity_ - capacity_ / 8 && capacity_ * shape[1] * size_ > piece_bytes;
    return select(api::wrap(is_wasteful ? graph::copy(value) : value), {});
  }

 private:
  static constexpr std::int64_t piece_bytes = 1 << 18;

  template <class BitsOf>
  void append_row(const BitsOf& bits_of) {
    const int size = size_;
    char* to = &piece_[filled_];
    for (const std::int64_t column : columns_) {
      // Copying all the bits and then stepping by the element's size avoids a call for each cell.
      const ir::Bits bits = bits_of(column);
      std::memcpy(to, &bits, sizeof bits);
      to += size;
    }
    filled_ = to - piece_.data();
    ++rows_;
    if (filled_ >= piece_bytes) send();
  }

  void send() {
    ensure(rows_ <= capacity_, "a table has more rows than lines");
    const std::int64_t count = std::exchange(filled_, 0) / size_;
    if (count == 0) return;
    context_.device().write(
        api::range_of(storage_, type_, rows_ * std::ssize(columns_) - count, count), piece_.data());
  }

  [[nodiscard]] double number_in(const Record& record, std::int64_t column) const {
    const std::string_view cell = record.cells[column];
    if (const std::optional<double> value = parse_short_number(cell, decimal_)) return *value;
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
    if (!is_floating(type_)) {
      // Most whole numbers need no detour through a double.
      std::int64_t whole = 0;
      const auto [stop, error] = std::from_chars(cell.begin(), cell.end(), whole);
      if (error == std::errc() && stop == cell.end() && fits(whole, type_)) return whole;
    }
    const double value = number_in(record, column);
    if (type_ == float64) return std::bit_cast<ir::Bits>(value);
    if (type_ == float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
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
  int size_;
  char decimal_;
  runtime::Context& context_;
  /// In rows.
  std::int64_t capacity_;
  graph::Storage storage_;
  std::int64_t rows_ = 0;
  std::vector<char> piece_;
  std::int64_t filled_ = 0;
  std::vector<IntegerCell> integers_;
};

}  // namespace

Array load_csv(const std::filesystem::path& path, const LoadOptions& options) {
  check_options(options);
  std::string text = read_text(path);
  if (!text.ends_with('\n')) text += '\n';  // The short cut for integers relies on it.
  const Table table = find_table(text, options);
  Positions columns =
      resolve_columns(options.columns, static_cast<std::int64_t>(table.width), table.names);
  if (columns.empty()) {
    columns.resize(table.width);
    std::iota(columns.begin(), columns.end(), 0);
  }
  const auto [first, end, step] = rising_rows(options.rows, table);
  const std::int64_t span = std::min(end, most_rows(table)) - first;
  Elements elements(table, std::move(columns), span > 0 ? (span - 1) / step + 1 : 0, options);
  Records rows = table.rows;
  Records last({}, rows.delimiter());
  Record record;
  for (std::int64_t row = 0, due = first; row < end; ++row) {
    const Records start = rows;
    if (row != due || !elements.append_integers(rows)) {
      if (!next_row(table, rows, record)) break;
      if (row != due) continue;
      elements.append(record);
    }
    last = start;
    due += std::min(step, end - due);
  }
  if (!options.rows.stop && next_row(table, last, record)) refuse_totals(record);
  Array array = elements.finish();
  return options.rows.step > 0 ? array : select(std::move(array), {.rows = Slice{.step = -1}});
}

std::vector<std::string> csv_names(const std::filesystem::path& path, const LoadOptions& options) {
  check_options(options);
  const std::string text = read_text(path);
  return find_table(text, options).names;
}

}  // namespace lanefuse::io
