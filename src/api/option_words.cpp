#include "api/option_words.hpp"

#include "support/fail.hpp"

namespace lanefuse::api {

std::vector<std::string> option_words(std::string_view options) {
  const auto is_among = [](char c, std::string_view set) { return set.find(c) != set.npos; };
  std::vector<std::string> words;
  bool in_word = false;
  bool in_quotes = false;
  for (std::size_t at = 0; at < options.size(); ++at) {
    if (!in_quotes && is_among(options[at], " \t\r\n")) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (options[at] == '"') {
      in_quotes = !in_quotes;
      continue;
    }
    if (options[at] == '\\' && at + 1 < options.size() && is_among(options[at + 1], "\" \\")) ++at;
    words.back() += options[at];
  }
  if (in_quotes) fail<InvalidArgument>("a quote is never closed in the build options: {}", options);
  return words;
}

}  // namespace lanefuse::api
