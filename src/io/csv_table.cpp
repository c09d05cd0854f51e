#include "io/csv_table.hpp"

#include <algorithm>
#include <map>

#include "io/csv_numbers.hpp"
#include "io/signatures.hpp"
#include "io/text_file.hpp"
#include "support/fail.hpp"

namespace lanefuse::io {

namespace {

/// The layout is judged from the records that hold this many cells, and no fewer records than this.
constexpr std::size_t sampled_cells = 20000;
constexpr std::size_t fewest_sampled_records = 20;

enum class Kind : std::uint8_t { Missing, Number, Text };

Kind kind_of(std::string_view cell) {
  if (parse_short_number(cell, '.')) return Kind::Number;
  if (is_missing(cell)) return Kind::Missing;
  return parse_number(cell, '.') || parse_number(cell, ',') ? Kind::Number : Kind::Text;
}

struct Sampled : Record {
  /// The position from which it is read again.
  Records start;
  std::vector<Kind> kinds;

  [[nodiscard]] std::int64_t count(Kind kind) const { return std::ranges::count(kinds, kind); }
  [[nodiscard]] std::int64_t filled() const { return std::ssize(cells) - count(Kind::Missing); }
};

using Sample = std::vector<Sampled>;

Sample take_sample(Records records, std::size_t wanted_cells = sampled_cells) {
  Sample sample;
  std::size_t cells = 0;
  while (cells < wanted_cells || sample.size() < fewest_sampled_records) {
    Sampled record{{}, records, {}};
    if (!records.next(record)) break;
    record.kinds.reserve(record.cells.size());
    std::ranges::transform(record.cells, std::back_inserter(record.kinds), kind_of);
    cells += record.cells.size();
    sample.push_back(std::move(record));
  }
  return sample;
}

/// As numpy.savetxt writes by default. Lines that could all be one number, as `12 345` could, are
/// no evidence.
bool is_cut_by_spaces(std::string_view text, std::int64_t skip_lines) {
  Records records(text, ' ');
  records.skip_lines(skip_lines);
  const auto is_group = [](std::string_view cell) {
    return std::min(cell.find_first_not_of("0123456789"), cell.size()) == 3;
  };
  return std::ranges::any_of(take_sample(records), [&](const Sampled& record) {
    return record.count(Kind::Text) == 0 &&
           !std::ranges::all_of(std::span(record.cells).subspan(1), is_group);
  });
}

/// The one that leaves most numbers on a line, and then least text.
char find_delimiter(std::string_view text, std::int64_t skip_lines) {
  char best = ',';
  char first_to_cut = '\0';
  std::pair<std::int64_t, std::int64_t> best_score(-1, 0);
  for (const char delimiter : {'\t', ';', '|', ','}) {
    Records records(text, delimiter);
    records.skip_lines(skip_lines);
    const std::string_view top = records.rest().substr(0, 1 << 20);
    if (delimiter != ',' && top.find(delimiter) == std::string_view::npos) continue;
    const Sample sample = take_sample(records, 0);
    const auto is_cut = [](const Sampled& record) { return record.cells.size() > 1; };
    if (delimiter != ',' && std::ranges::none_of(sample, is_cut) &&
        std::ranges::none_of(take_sample(records), is_cut))
      continue;
    if (first_to_cut == '\0') first_to_cut = delimiter;
    std::pair<std::int64_t, std::int64_t> score;
    for (const Sampled& record : sample) {
      score.first += record.count(Kind::Number);
      score.second -= record.count(Kind::Text);
    }
    if (score > best_score) std::tie(best, best_score) = std::pair(delimiter, score);
  }
  if (best_score.first > 0) return best;
  return is_cut_by_spaces(text, skip_lines) ? ' ' : first_to_cut;
}

/// The width of most records that hold numbers, less the columns at the right that none fills.
std::size_t find_width(const Sample& sample) {
  std::map<std::size_t, std::pair<int, int>> votes;
  std::size_t usual = sample.front().cells.size();
  for (const Sampled& record : sample) {
    auto& [with_numbers, all] = votes[record.cells.size()];
    with_numbers += !record.is_comment && record.count(Kind::Number) > 0 ? 1 : 0;
    ++all;
    if (votes[record.cells.size()] > votes[usual]) usual = record.cells.size();
  }
  std::size_t width = 1;
  Records records = sample.front().start;
  for (Record record; width < usual && records.next(record);) {
    if (record.cells.size() != usual) continue;
    for (std::size_t column = width; column < usual; ++column) {
      if (!record.cells[column].empty()) width = column + 1;
    }
  }
  return width;
}

std::vector<std::string> names_in(const Record& header, std::size_t width) {
  std::vector<std::string> names(header.cells.begin(),
                                 header.cells.begin() + static_cast<std::ptrdiff_t>(width));
  // NumPy writes its header as a comment.
  if (header.is_comment) names.front().erase(0, 2);
  for (std::string& name : names) {
    name = as_utf8(name, spreadsheet_encoding);
    for (auto at = name.find("\"\""); at != std::string::npos; at = name.find("\"\"", at + 1)) {
      name.erase(at, 1);
    }
  }
  return names;
}

/// Tells titles and the header from the rows of values.
class TopOfTable {
 public:
  using Position = Sample::const_iterator;

  TopOfTable(const Sample& sample, const Table& table)
      : sample_(sample), table_(table), numbers_less_text_(table.width), has_numbers_(table.width) {
    for (const Sampled& record : sample) {
      if (record.is_comment || !table.fits(record) || record.count(Kind::Number) == 0) continue;
      for (std::size_t column = 0; column < table.width; ++column) {
        if (record.kinds[column] == Kind::Text) --numbers_less_text_[column];
        if (record.kinds[column] != Kind::Number) continue;
        ++numbers_less_text_[column];
        has_numbers_[column] = true;
      }
    }
    first_values_ = std::ranges::find_if(sample, [&](const Sampled& r) { return holds_values(r); });
  }

  /// The end of the sample if there is none.
  [[nodiscard]] Position header(std::optional<bool> expected) const {
    if (expected == false) return sample_.end();
    if (starts_as_pandas_does()) return sample_.begin();
    // One line such as `100 200` or `1/2` is values that cannot be read, not a name.
    const std::string_view start = sample_.front().cells.front();
    if (!expected && sample_.size() == 1 && start.find_first_of("0123456789") == 0)
      return sample_.end();
    auto best = sample_.end();
    for (auto record = sample_.begin(); record != first_values_; ++record) {
      if (!table_.fits(*record) || (!expected && is_padded_title(*record))) continue;
      // A comment with numbers is a remark, or a row that was struck out.
      if (record->is_comment && !expected && record->count(Kind::Number) > 0) continue;
      // Of equals, a later one is a row of units, unless the earlier stands apart as a title.
      const bool wins_ties = record->follows_blank || table_.width == 1;
      if (best == sample_.end() || record->filled() + (wins_ties ? 1 : 0) > best->filled()) {
        best = record;
      }
      if (first_values_ == sample_.end()) break;
    }
    if (expected == true) {
      const bool is_title = best == sample_.end() || (best->filled() == 1 && table_.width > 2);
      return is_title ? first_values_ : best;
    }
    if (best == sample_.end()) {
      require_plainly_headless();
    } else if (count_in_numeric_columns(*best, Kind::Number) > 0) {
      fail_as_ambiguous(*best, "has both text and numbers above columns of numbers");
    }
    return best;
  }

  /// Where a table without a header starts. A damaged row there must not pass for a title.
  [[nodiscard]] Position first_row() const {
    return std::find_if(sample_.begin(), first_values_, [&](const Sampled& record) {
      if (record.is_comment) return starts_with_labels() && table_.fits(record);
      return record.count(Kind::Text) == 0 || (table_.fits(record) && !is_padded_title(record));
    });
  }

  [[nodiscard]] bool starts_with_labels() const { return numbers_less_text_.front() < 0; }

 private:
  [[nodiscard]] int count_in_numeric_columns(const Sampled& record, Kind kind) const {
    int count = 0;
    for (std::size_t column = 0; column < table_.width; ++column) {
      const bool is_numeric = has_numbers_[column] && numbers_less_text_[column] >= 0;
      count += is_numeric && record.kinds[column] == kind ? 1 : 0;
    }
    return count;
  }

  /// A spreadsheet pads a title to the table's width, and so the empty row below it.
  [[nodiscard]] bool is_padded_title(const Sampled& record) const {
    return table_.width > 1 && !starts_with_labels() && record.filled() == 1 &&
           record.kinds.front() == Kind::Text && &record != &sample_.back() &&
           std::next(&record)->follows_blank;
  }

  [[nodiscard]] bool holds_values(const Sampled& record) const {
    if (record.is_comment) return false;
    if (record.count(Kind::Text) == 0) return true;
    return table_.fits(record) && count_in_numeric_columns(record, Kind::Text) == 0 &&
           count_in_numeric_columns(record, Kind::Number) > 0;
  }

  [[noreturn]] static void fail_as_ambiguous(const Record& record, std::string_view why) {
    fail<IoError>("line {} {}, so it may be a header or values; say which with .header",
                  record.line, why);
  }

  static bool all_whole(const Sampled& record) {
    return std::ranges::all_of(record.cells, [](std::string_view cell) {
      return cell.find_first_not_of("-0123456789") == std::string_view::npos;
    });
  }

  /// As pandas names columns by default, with or without an index.
  static bool counts_columns(const Sampled& record) {
    const std::span cells = std::span(record.cells).subspan(record.cells.front().empty() ? 1 : 0);
    int next = 0;
    return record.cells.size() > 1 && std::ranges::all_of(cells, [&](std::string_view cell) {
             return cell == std::to_string(next++);
           });
  }

  /// Columns that count from 0 beside an unnamed index that does so too.
  [[nodiscard]] bool starts_as_pandas_does() const {
    return sample_.size() > 1 && sample_[0].cells.front().empty() && counts_columns(sample_[0]) &&
           sample_[1].cells.front() == "0";
  }

  void require_plainly_headless() const {
    if (first_values_ == sample_.end()) return;
    const Sampled& first = *first_values_;
    const bool only_whole = std::all_of(first_values_, sample_.end(), all_whole);
    if (counts_columns(first) && !only_whole) fail_as_ambiguous(first, "counts up from 0");
    if (first_values_ == sample_.begin() || first.follows_blank) return;
    const Sampled& above = first_values_[-1];
    if (above.is_comment) return;
    const bool may_be_cut_at_decimals =
        table_.rows.delimiter() == ',' && table_.width == 2 && only_whole;
    if (above.filled() > 1 || may_be_cut_at_decimals) {
      fail<IoError>(
          "line {} has {} cells but line {} has {}; if it is a title, set .header to false, and if "
          "the commas are decimal marks, set .delimiter to ';'",
          above.line, above.cells.size(), first.line, first.cells.size());
    }
  }

  const Sample& sample_;
  const Table& table_;
  /// By column, over the records that hold numbers.
  std::vector<int> numbers_less_text_;
  std::vector<bool> has_numbers_;
  Position first_values_;
};

}  // namespace

bool Table::fits(const Record& record) const {
  return record.cells.size() >= width &&
         std::ranges::all_of(std::span(record.cells).subspan(width), &std::string_view::empty);
}

Table find_table(std::string_view text, const LoadOptions& options) {
  refuse_by_signature(text);
  std::optional<char> delimiter = options.delimiter;
  std::int64_t skip_lines = options.skip_lines;
  // Excel's way to declare the delimiter.
  if (text.starts_with("sep=") && text.find_first_of("\r\n") == 5) {
    delimiter = delimiter.value_or(text[4]);
    skip_lines = std::max<std::int64_t>(skip_lines, 1);
  }
  Table table{.rows = Records(text, delimiter ? *delimiter : find_delimiter(text, skip_lines))};
  table.rows.skip_lines(skip_lines);
  const Sample sample = take_sample(table.rows);
  if (sample.empty()) fail<IoError>("it holds no table");
  table.width = find_width(sample);

  std::optional<bool> has_header = options.header;
  const auto is_name = [](const Column& column) { return column.key.index() == 1; };
  const TopOfTable top(sample, table);
  table.starts_with_labels = top.starts_with_labels();
  if (!has_header && std::ranges::any_of(options.columns, is_name)) has_header = true;
  if (const auto header = top.header(has_header); header != sample.end() && table.fits(*header)) {
    table.names = names_in(*header, table.width);
    table.rows = header->start;
    Record passed;
    table.rows.next(passed);
  } else {
    if (const auto first = top.first_row(); first != sample.end()) table.rows = first->start;
    table.rows.skip_blank_lines();
  }
  return table;
}

}  // namespace lanefuse::io
