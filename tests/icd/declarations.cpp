#include "icd/declarations.hpp"

#include <fstream>
#include <vector>

#include "icd/pocl.hpp"

namespace lanefuse::test::icd {

namespace {

constexpr std::string_view identifier_characters =
    "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/// Consecutive lines of the header.
struct Passage {
  /// The function that they declare, or empty if they are always needed.
  std::string function;
  std::string text;
};

/// Empty unless the line is one whole declaration.
std::string declared_function(const std::string& line) {
  const std::size_t open = line.find('(');
  if (!line.ends_with(");") || line.starts_with('#') || line.find("__ovld") > open) return "";
  const std::size_t start = line.find_last_not_of(identifier_characters, open - 1) + 1;
  return line.substr(start, open - start);
}

std::vector<Passage> read_header() {
  std::vector<Passage> passages;
  std::ifstream file(pocl().header);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("#include")) continue;  // PoCL has read that one already.
    std::string function = declared_function(line);
    if (passages.empty() || passages.back().function != function) {
      passages.push_back({.function = std::move(function)});
    }
    passages.back().text += line + '\n';
  }
  return passages;
}

}  // namespace

std::set<std::string_view> identifiers(std::string_view text) {
  std::set<std::string_view> found;
  for (std::size_t start = text.find_first_of(identifier_characters); start < text.size();) {
    const std::size_t end = text.find_first_not_of(identifier_characters, start);
    found.insert(text.substr(start, end - start));
    start = text.find_first_of(identifier_characters, end);
  }
  return found;
}

std::string declarations_for(std::string_view text) {
  static const std::vector<Passage> header = read_header();
  if (header.empty()) return "";
  const std::set<std::string_view> named = identifiers(text);
  std::string kept = "#undef _OPENCL_H_\n";
  for (const Passage& passage : header) {
    if (passage.function.empty() || named.contains(passage.function)) kept += passage.text;
  }
  return kept;
}

}  // namespace lanefuse::test::icd
