#include "argument_syntax.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/ranges.h>

#include "messages.hpp"

namespace command {

namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

template <class Number, class... Base>
std::optional<Number> whole_text_as(std::string_view text, Base... base) {
  Number number = 0;
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number, base...);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

std::optional<lf::Scalar> number_in(std::string_view text) {
  while (take_prefix(text, " ") || take_prefix(text, "+")) {
  }
  if (text == "true" || text == "false") return text == "true";
  if (take_prefix(text, "0x") || take_prefix(text, "0X")) {
    return whole_text_as<std::uint64_t>(text, 16);
  }
  if (const auto integer = whole_text_as<std::int64_t>(text)) return integer;
  if (const auto integer = whole_text_as<std::uint64_t>(text)) return integer;
  if (const auto real = whole_text_as<double>(text)) return real;
  if (!text.ends_with('f')) return std::nullopt;
  return whole_text_as<double>(text.substr(0, text.size() - 1));
}

std::vector<lf::Scalar> numbers_in(std::string_view text) {
  std::vector<lf::Scalar> lanes;
  for (const std::string_view part : split(text, ',')) {
    const std::optional<lf::Scalar> number = number_in(part);
    if (!number)
      wrong_usage("it is not a number, numbers with commas, null, in:, out:, inout: or local:");
    lanes.push_back(*number);
  }
  return lanes;
}

std::int64_t count_in(std::string_view text, std::string_view example) {
  const std::optional<std::int64_t> count = whole_text_as<std::int64_t>(text);
  if (!count || *count < 0) wrong_usage("'{}' is not a whole number, as in {}", text, example);
  return *count;
}

lf::DType type_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (int i = 0; i <= static_cast<int>(lf::float64); ++i) {
    names.push_back(to_string(static_cast<lf::DType>(i)));
    if (names.back() == name) return static_cast<lf::DType>(i);
  }
  wrong_usage("'{}' is not a type; the types are: {}", name, fmt::join(names, ", "));
}

bool is_archive(std::string_view name) { return Place{std::string(name)}.ending() == ".npz"; }

Place place(std::string_view text) {
  if (text.empty()) wrong_usage("a file's name is missing");
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || !is_archive(text.substr(0, colon))) {
    return {std::string(text)};
  }
  return {std::string(text.substr(0, colon)), std::string(text.substr(colon + 1))};
}

Place result_place(std::string_view text) {
  const Place result = place(text);
  if (is_archive(result.path) && result.member.empty()) {
    wrong_usage("an array in an archive needs a name; write {}:NAME", result.path);
  }
  return result;
}

lf::Columns columns_in(std::string_view text) {
  lf::Columns columns;
  for (const std::string_view word : split(text, ',')) {
    const std::optional<std::int64_t> position = whole_text_as<std::int64_t>(word);
    columns.push_back(position ? lf::Column(*position) : lf::Column(std::string(word)));
  }
  return columns;
}

lf::Rows rows_in(std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos) return count_in(text, "rows=100 or rows=100..200");
  const auto bound = [](std::string_view word) -> std::optional<lf::Integer> {
    if (word.empty()) return std::nullopt;
    if (const auto number = whole_text_as<std::int64_t>(word)) return *number;
    wrong_usage("'{}' is not a whole number, as in rows=100..200", word);
  };
  return {bound(text.substr(0, dots)), bound(text.substr(dots + 2))};
}

char character_in(std::string_view text) {
  if (text == "tab") return '\t';
  if (text == "space") return ' ';
  if (text.size() != 1) wrong_usage("'{}' is not one character, tab or space", text);
  return text.front();
}

/// False if `word` is no option.
bool take_option(std::string_view word, InputFile& file) {
  if (word == "grey" || word == "gray") {
    file.channels = 1;
  } else if (word == "rgb" || word == "rgba") {
    file.channels = static_cast<int>(word.size());
  } else if (take_prefix(word, "columns=")) {
    file.options.columns = columns_in(word);
  } else if (take_prefix(word, "rows=")) {
    file.options.rows = rows_in(word);
  } else if (take_prefix(word, "delimiter=")) {
    file.options.delimiter = character_in(word);
  } else if (take_prefix(word, "decimal=")) {
    file.options.decimal = character_in(word);
  } else if (take_prefix(word, "header=")) {
    if (word != "true" && word != "false") wrong_usage("write header=true or header=false");
    file.options.header = word == "true";
  } else if (take_prefix(word, "skip_lines=")) {
    file.options.skip_lines = count_in(word, "skip_lines=2");
  } else {
    return false;
  }
  return true;
}

InputFile input_file(std::string_view text) {
  InputFile file;
  for (std::size_t colon = 0; (colon = text.rfind(':')) != std::string_view::npos;) {
    if (is_archive(text.substr(0, colon)) || !take_option(text.substr(colon + 1), file)) break;
    text = text.substr(0, colon);
    if (is_archive(place(text).path)) wrong_usage("an array of an archive takes no options");
  }
  static_cast<Place&>(file) = place(text);
  return file;
}

/// It is read from the right, so that the file's name may hold colons.
BufferArgument output(std::string_view text) {
  constexpr std::string_view like = ":like:";
  if (const std::size_t at = text.find(like); at != std::string_view::npos) {
    return {.model = input_file(text.substr(at + like.size())),
            .is_zeroed = true,
            .result = result_place(text.substr(0, at))};
  }
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() < 3) wrong_usage("write out:FILE:TYPE:SHAPE or out:FILE:like:OTHER");
  const std::string_view type = parts[parts.size() - 2];
  BufferArgument buffer = {.is_zeroed = true,
                           .dtype = type_named(type),
                           .result = result_place(text.substr(0, type.data() - text.data() - 1))};
  for (const std::string_view extent : split(parts.back(), 'x')) {
    buffer.shape.push_back(count_in(extent, "the shape 533x800"));
  }
  return buffer;
}

BufferArgument updated(std::string_view text) {
  std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) wrong_usage("write inout:FILE:RESULT");
  // The last word may name an array of the result's archive.
  const std::size_t before = text.substr(0, colon).rfind(':');
  if (before != std::string_view::npos && is_archive(text.substr(0, colon))) colon = before;
  return {.model = input_file(text.substr(0, colon)),
          .result = result_place(text.substr(colon + 1))};
}

}  // namespace

std::string Place::ending() const {
  std::string name = path;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  for (const char* packed : {".csv.gz", ".tsv.gz", ".txt.gz", ".mtx.gz"}) {
    if (name.ends_with(packed)) name.resize(name.rfind('.'));
  }
  return std::filesystem::path(name).extension();
}

Argument parse_argument(std::string_view text) {
  if (take_prefix(text, "in:")) return BufferArgument{.model = input_file(text)};
  if (take_prefix(text, "out:")) return output(text);
  if (take_prefix(text, "inout:")) return updated(text);
  if (take_prefix(text, "local:")) {
    return lf::KernelArgument(lf::local_memory(count_in(text, "local:1024")));
  }
  return text == "null" ? lf::KernelArgument(nullptr) : lf::KernelArgument(numbers_in(text));
}

lf::Extents parse_extents(std::string_view option, const std::string& word) {
  lf::Extents extents;
  if (word.empty()) return extents;
  const std::vector<std::string_view> parts = split(word, ',');
  if (parts.size() > 3) wrong_usage("{} {} has more than three dimensions", option, word);
  for (const std::string_view part : parts) {
    extents.values.at(extents.dimensions++) = count_in(part, fmt::format("{} 64,16", option));
  }
  return extents;
}

}  // namespace command
