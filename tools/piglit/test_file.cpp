#include "test_file.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <random>
#include <sstream>

#include <fmt/core.h>

namespace piglit {

namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr int clc_version = 12;

std::string contents_of(const fs::path& path) {
  std::ifstream in(path, std::ios::binary);
  if (!in) throw std::runtime_error("cannot read " + path.string());
  return {std::istreambuf_iterator<char>(in), {}};
}

std::string trimmed(std::string_view text, std::string_view blanks = " \t\r") {
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(blanks) + 1 - first));
}

Words words_of(const std::string& text) {
  std::istringstream in(text);
  return {std::istream_iterator<std::string>(in), {}};
}

bool is_null(const Words& words) { return words == Words{"NULL"} || words == Words{"null"}; }
bool is_true(const std::string& value) { return value == "true" || value == "1"; }

std::vector<std::size_t> extents_in(const std::string& value) {
  std::vector<std::size_t> extents;
  if (const Words words = words_of(value); !is_null(words)) {
    for (const std::string& word : words) extents.push_back(std::stoull(word, nullptr, 0));
  }
  return extents;
}

/// Takes `tolerance AMOUNT [ulp]` off the end.
Tolerance take_tolerance(Words& words) {
  const auto start = std::ranges::find(words, "tolerance");
  if (start == words.end()) return {};
  const Tolerance tolerance = {std::stod(words.at(start - words.begin() + 1)),
                               words.back() == "ulp"};
  words.erase(start, words.end());
  return tolerance;
}

Bytes bytes_for(Type type, std::size_t count, const Words& values) {
  if (is_null(values)) return Bytes(count * type.bytes());
  if (values.at(0) == "repeat") return encode(type, count, std::span(values).subspan(1));
  if (values[0] == "random") {
    Bytes bytes(count * type.bytes());
    std::ranges::generate(bytes, [next = std::mt19937()]() mutable { return std::byte(next()); });
    return bytes;
  }
  if (values.size() != count * type.lanes) {
    throw std::invalid_argument(
        fmt::format("{} numbers stand where {} are due", values.size(), count * type.lanes));
  }
  return encode(type, count, values);
}

class Parser {
 public:
  explicit Parser(fs::path path) : path_(std::move(path)) {}

  TestFile run() {
    const std::string text = contents_of(path_);
    if (path_.extension() == ".program_test") {
      in_.str(text);
    } else {
      file_.source = text;
      const std::size_t start = std::min(text.find("/*!"), text.size());
      line_ = std::count(text.begin(), text.begin() + std::ptrdiff_t(start), '\n');
      if (start < text.size()) in_.str(text.substr(start + 3, text.find("!*/", start) - start - 3));
    }
    try {
      while (const std::optional<std::string> line = next_line()) read(*line);
      end_section();
    } catch (const std::logic_error& error) {
      throw std::runtime_error(fmt::format("{}:{}: {}", path_.string(), line_, error.what()));
    }
    return std::move(file_);
  }

 private:
  /// What [config] sets for all tests, and each [test] may set again.
  struct Section {
    Subtest test = {.global = {1}};
    std::size_t dimensions = 1;
  };

  /// Without its comment, and joined to the next if it ends in a backslash.
  std::optional<std::string> next_line() {
    std::string line;
    if (!std::getline(in_, line)) return std::nullopt;
    ++line_;
    line = trimmed(line.substr(0, line.find('#')));
    if (!line.ends_with('\\')) return line;
    line.back() = ' ';
    return line + next_line().value_or("");
  }

  void read(const std::string& line) {
    if (line == "[test]") {
      end_section();
      current_ = defaults_;
    } else if (line == "[program source]") {
      file_.source.assign(std::istreambuf_iterator<char>(in_), {});
    } else if (const std::size_t colon = line.find(':'); colon != std::string::npos) {
      set(trimmed(line.substr(0, colon)), trimmed(line.substr(colon + 1)));
    } else if (!line.empty() && line != "[config]") {
      throw std::invalid_argument(fmt::format("cannot read '{}'", line));
    }
  }

  void end_section() {
    if (!current_) return;
    Subtest& test = current_->test;
    for (std::vector<std::size_t>* extents : {&test.global, &test.local, &test.offset}) {
      if (!extents->empty()) extents->resize(current_->dimensions);
    }
    file_.subtests.push_back(std::move(test));
  }

  void set(const std::string& key, const std::string& value) {
    Section& section = current_ ? *current_ : defaults_;
    if (key == "name") {
      section.test.name = value;
    } else if (key == "kernel_name") {
      section.test.kernel = value;
    } else if (key == "expect_test_fail") {
      section.test.expects_failure = is_true(value);
    } else if (key == "dimensions") {
      section.dimensions = std::stoul(value);
    } else if (key == "global_size") {
      section.test.global = extents_in(value);
    } else if (key == "local_size") {
      section.test.local = extents_in(value);
    } else if (key == "global_offset") {
      section.test.offset = extents_in(value);
    } else if (key == "arg_in" || key == "arg_out") {
      add_argument(section.test, words_of(value), key == "arg_out");
    } else {
      set_for_file(key, value);
    }
  }

  void set_for_file(const std::string& key, const std::string& value) {
    if (key == "build_options") {
      file_.options = value;
    } else if (key == "expect_build_fail") {
      file_.expects_build_failure = is_true(value);
    } else if (key == "require_device_extensions" || key == "require_platform_extensions") {
      std::ranges::copy(words_of(value), std::back_inserter(file_.extensions));
    } else if (key == "program_source_file") {
      file_.source_path = path_.parent_path() / trimmed(value, "\"");
      file_.source = contents_of(file_.source_path);
    } else if (key == "clc_version_min") {
      if (std::stoi(value) > clc_version) file_.out_of_scope = "for a later OpenCL C than 1.2";
    } else if (key == "clc_version_max") {
      if (std::stoi(value) < clc_version) file_.out_of_scope = "for an earlier OpenCL C than 1.2";
    } else if (key == "device_regex" || key == "platform_regex") {
      file_.out_of_scope = "for one maker's devices";
    } else if (key == "need_image_support") {
      if (is_true(value)) file_.out_of_scope = "needs images";
    } else {
      throw std::invalid_argument(fmt::format("'{}' is not a key", key));
    }
  }

  /// `INDEX TYPE VALUES`, or `INDEX buffer TYPE[COUNT] VALUES`.
  void add_argument(Subtest& test, const Words& words, bool is_output) {
    if (words.at(1) == "image" || words[1] == "sampler") {
      file_.out_of_scope = "needs images";
      return;
    }
    const bool is_buffer = words[1] == "buffer";
    const std::string& declared = words.at(is_buffer ? 2 : 1);
    const std::size_t bracket = declared.find('[');
    const Type type = Type::named(declared.substr(0, bracket));
    const std::size_t count = is_buffer ? std::stoul(declared.substr(bracket + 1)) : 1;
    Words values(words.begin() + (is_buffer ? 3 : 2), words.end());
    const Tolerance tolerance = take_tolerance(values);
    Bytes contents = bytes_for(type, count, values);

    const std::size_t index = std::stoul(words[0]);
    if (index >= test.arguments.size()) test.arguments.resize(index + 1);
    Argument& argument = test.arguments[index];
    if (is_output) {
      test.expectations.push_back({index, type, contents, tolerance});
      if (!argument.contents.empty()) return;
      // So that a kernel which writes nothing cannot pass.
      for (std::byte& each : contents) each = ~each;
    }
    using enum Argument::Kind;
    argument = {is_null(values) ? Unfilled : is_buffer ? Buffer : Value, std::move(contents)};
  }

  fs::path path_;
  std::istringstream in_;
  std::ptrdiff_t line_ = 0;
  TestFile file_ = {.source_path = path_};
  Section defaults_;
  std::optional<Section> current_;
};

}  // namespace

TestFile read_test_file(const fs::path& path) { return Parser(path).run(); }

}  // namespace piglit
