#include "argument_syntax.hpp"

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

std::string file_name(std::string_view text) {
  if (text.empty()) wrong_usage("a file's name is missing");
  return std::string(text);
}

InputFile input_file(std::string_view text) {
  using Conversion = std::pair<std::string_view, int>;
  for (const auto& [ending, channels] : {Conversion{":grey", 1}, Conversion{":gray", 1},
                                         Conversion{":rgb", 3}, Conversion{":rgba", 4}}) {
    if (text.ends_with(ending)) {
      return {file_name(text.substr(0, text.size() - ending.size())), channels};
    }
  }
  return {file_name(text)};
}

/// It is read from the right, so that the file's name may hold colons.
BufferArgument output(std::string_view text) {
  constexpr std::string_view like = ":like:";
  if (const std::size_t at = text.find(like); at != std::string_view::npos) {
    return {.model = input_file(text.substr(at + like.size())),
            .is_zeroed = true,
            .result = file_name(text.substr(0, at))};
  }
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() < 3) wrong_usage("write out:FILE:TYPE:SHAPE or out:FILE:like:OTHER");
  const std::string_view type = parts[parts.size() - 2];
  BufferArgument buffer = {.is_zeroed = true,
                           .dtype = type_named(type),
                           .result = file_name(text.substr(0, type.data() - text.data() - 1))};
  for (const std::string_view extent : split(parts.back(), 'x')) {
    buffer.shape.push_back(count_in(extent, "the shape 533x800"));
  }
  return buffer;
}

BufferArgument updated(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) wrong_usage("write inout:FILE:RESULT");
  return {.model = input_file(text.substr(0, colon)), .result = file_name(text.substr(colon + 1))};
}

}  // namespace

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
