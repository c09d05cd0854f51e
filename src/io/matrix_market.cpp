#include "io/matrix_market.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include "io/text_file.hpp"
#include "support/interruption.hpp"

namespace lanefuse::io {

namespace {

// Both are in the order of the words that `Parser::read_banner` accepts.
enum class Field : std::uint8_t { Real, Double, Integer, Unsigned, Pattern };
enum class Symmetry : std::uint8_t { General, Symmetric, Skew, Hermitian };

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool ends_line(char c) { return c == '\n' || c == '\r'; }

class Parser {
 public:
  Parser(std::string_view name, std::string_view text) : name_(name), rest_(text) {}

  MarketEntries run() {
    read_banner();
    const std::int64_t count = read_size();
    if (field_ == Field::Integer) {
      read_entries(count, result_.values.emplace<std::vector<std::int64_t>>());
    } else if (field_ == Field::Unsigned) {
      read_entries(count, result_.values.emplace<std::vector<std::uint64_t>>());
    } else {
      read_entries(count, result_.values.emplace<std::vector<double>>());
    }
    return std::move(result_);
  }

 private:
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    fail<IoError>("cannot load {}:{}: {}", name_, std::max<std::int64_t>(line_, 1),
                  fmt::format(format, std::forward<Args>(args)...));
  }

  /// Moves to the next line that is not blank.
  bool next_line() {
    words_.clear();
    while (words_.empty() && !rest_.empty()) {
      if (++line_ % 1024 == 0) check_interruption();
      std::size_t at = 0;
      while (at < rest_.size() && !ends_line(rest_[at])) {
        const std::size_t begin = at;
        while (at < rest_.size() && !ends_line(rest_[at]) && !is_blank(rest_[at])) ++at;
        if (at > begin) words_.push_back(rest_.substr(begin, at - begin));
        if (at == begin) ++at;
      }
      rest_.remove_prefix(at);
      rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
    }
    return !words_.empty();
  }

  bool next_data_line() {
    while (next_line()) {
      if (!words_.front().starts_with('%')) return true;
    }
    return false;
  }

  [[nodiscard]] int choose(int word, std::initializer_list<std::string_view> known) const {
    const auto* found = std::ranges::find_if(
        known, [&](std::string_view choice) { return same_but_for_case(choice, words_[word]); });
    if (found != known.end()) return static_cast<int>(found - known.begin());
    std::string choices;
    for (const std::string_view choice : known) choices += fmt::format(", {}", choice);
    refuse("the header has '{:.40}' where only these can be read: {}", words_[word],
           choices.substr(2));
  }

  void read_banner() {
    if (!next_line() || words_.size() != 5 || !same_but_for_case(words_[0], "%%MatrixMarket") ||
        !same_but_for_case(words_[1], "matrix")) {
      refuse("it must begin with a header such as '%%MatrixMarket matrix coordinate real general'");
    }
    result_.is_sparse = choose(2, {"coordinate", "array"}) == 0;
    field_ = static_cast<Field>(
        result_.is_sparse ? choose(3, {"real", "double", "integer", "unsigned-integer", "pattern"})
                          : choose(3, {"real", "double", "integer", "unsigned-integer"}));
    symmetry_ =
        static_cast<Symmetry>(choose(4, {"general", "symmetric", "skew-symmetric", "hermitian"}));
    if (field_ == Field::Unsigned && symmetry_ == Symmetry::Skew) {
      refuse("a matrix of unsigned integers cannot be skew-symmetric");
    }
  }

  void require_words(std::size_t count, std::string_view meaning) const {
    if (words_.size() != count) {
      refuse("the line has {} fields, but needs {} with spaces between: {}", words_.size(), count,
             meaning);
    }
  }

  template <class Number>
  [[nodiscard]] Number number(std::size_t word, std::string_view meaning) const {
    std::string_view digits = words_[word];
    if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
    Number value{};
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error == std::errc::result_out_of_range) {
      refuse("the {} {:.40} does not fit {}", meaning, words_[word], to_string(dtype_of<Number>));
    }
    if (error != std::errc() || end != digits.data() + digits.size()) {
      refuse("the {} '{:.40}' is not {}", meaning, words_[word],
             std::is_integral_v<Number> ? "a whole number" : "a number such as -1.5e3");
    }
    return value;
  }

  /// Gives the number of entries that the file must hold.
  std::int64_t read_size() {
    constexpr std::int64_t max_elements = std::numeric_limits<std::int64_t>::max() / 64;
    if (!next_data_line()) refuse("the file ends before the line that gives its size");
    require_words(result_.is_sparse ? 3 : 2, result_.is_sparse
                                                 ? "the numbers of rows, columns and entries"
                                                 : "the numbers of rows and columns");
    const auto rows = number<std::int64_t>(0, "number of rows");
    const auto columns = number<std::int64_t>(1, "number of columns");
    const auto listed = result_.is_sparse ? number<std::int64_t>(2, "number of entries") : 0;
    if (std::min({rows, columns, listed}) < 0) refuse("a size is negative");
    if (std::max<std::int64_t>(rows, 1) > max_elements / std::max<std::int64_t>(columns, 1)) {
      refuse("{} by {} is more elements than an array can have", rows, columns);
    }
    if (symmetry_ != Symmetry::General && rows != columns) {
      refuse("the header says it is symmetric, but {} by {} is not square", rows, columns);
    }
    result_.shape = {rows, columns};
    if (result_.is_sparse) return listed;
    if (symmetry_ == Symmetry::General) return rows * columns;
    return rows * (rows + (symmetry_ == Symmetry::Skew ? -1 : 1)) / 2;
  }

  [[nodiscard]] std::int64_t index(int axis) const {
    const std::string_view meaning = axis == 0 ? "row" : "column";
    const auto given = number<std::int64_t>(axis, meaning);
    if (given < 1 || given > result_.shape[axis]) {
      refuse("{} {} is out of range: indices run from 1 to {}", meaning, given,
             result_.shape[axis]);
    }
    return given - 1;
  }

  /// The array format lists each column from here down.
  [[nodiscard]] std::int64_t first_row(std::int64_t column) const {
    return symmetry_ == Symmetry::General ? 0 : column + (symmetry_ == Symmetry::Skew ? 1 : 0);
  }

  template <class Number>
  void read_entries(std::int64_t count, std::vector<Number>& values) {
    const std::int64_t size_line = line_;
    // The count is not trusted further than the file's length bears it out.
    const std::int64_t room = std::min<std::int64_t>(count, std::ssize(rest_) / 4 + 1);
    result_.rows.reserve(room);
    result_.columns.reserve(room);
    values.reserve(room);
    std::int64_t row = first_row(0);
    std::int64_t column = 0;
    for (std::int64_t done = 0; done < count; ++done) {
      if (!next_data_line()) {
        refuse("the file ends after {} entries, but line {} promises {}", done, size_line, count);
      }
      if (!result_.is_sparse) {
        require_words(1, "a value");
        add(row, column, number<Number>(0, "value"), values);
        if (++row == result_.shape[0]) row = first_row(++column);
        continue;
      }
      const bool has_value = field_ != Field::Pattern;
      require_words(has_value ? 3 : 2, has_value ? "row, column and value" : "row and column");
      row = index(0);
      column = index(1);
      add(row, column, has_value ? number<Number>(2, "value") : 1, values);
    }
    if (next_data_line()) {
      refuse("there are more entries than the {} that line {} promises", count, size_line);
    }
  }

  template <class Number>
  void add(std::int64_t row, std::int64_t column, Number value, std::vector<Number>& values) {
    result_.rows.push_back(row);
    result_.columns.push_back(column);
    values.push_back(value);
    if (symmetry_ == Symmetry::General) return;
    const bool is_skew = symmetry_ == Symmetry::Skew;
    if (row == column) {
      if (is_skew && value != 0) refuse("the diagonal of a skew-symmetric matrix must be zero");
      return;
    }
    if (is_skew && std::is_integral_v<Number> && value == std::numeric_limits<Number>::lowest()) {
      refuse("the negative of {} does not fit int64", value);
    }
    (row > column ? has_lower_ : has_upper_) = true;
    if (has_lower_ && has_upper_) {
      refuse(
          "a symmetric file lists one triangle, but this has both; if it lists every entry, "
          "write 'general' in the header");
    }
    result_.rows.push_back(column);
    result_.columns.push_back(row);
    values.push_back(is_skew ? -value : value);
  }

  std::string_view name_;
  std::string_view rest_;
  std::int64_t line_ = 0;
  std::vector<std::string_view> words_;
  Field field_ = Field::Real;
  Symmetry symmetry_ = Symmetry::General;
  bool has_lower_ = false;
  bool has_upper_ = false;
  MarketEntries result_;
};

}  // namespace

MarketEntries parse_matrix_market(std::string_view name, std::string_view text) {
  return Parser(name, text).run();
}

}  // namespace lanefuse::io
