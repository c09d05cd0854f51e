#include <algorithm>
#include <bit>
#include <unordered_map>

#include <fmt/format.h>

#include "ir/scanner.hpp"
#include "ir/spelling.hpp"
#include "ir/text.hpp"
#include "ir/verify.hpp"
#include "support/fail.hpp"
#include "support/lasting_name.hpp"

namespace lanefuse::ir {

namespace {

constexpr std::size_t max_instructions = 1'000'000;

template <class Meaning>
using Dictionary = std::unordered_map<std::string, Meaning>;

const Dictionary<Op>& ops_by_name() {
  static const Dictionary<Op> ops = [] {
    Dictionary<Op> table;
    for (const OpInfo& op : all_ops()) table.emplace(op.name, op.op);
    return table;
  }();
  return ops;
}

const Dictionary<Type>& scalars_by_name() {
  static const Dictionary<Type> types = [] {
    Dictionary<Type> table;
    const auto add = [&](Type type) { table.emplace(to_string(type), type); };
    for (int i = 0; i <= static_cast<int>(float64); ++i) add(static_cast<DType>(i));
    for (const Space space : {Space::Global, Space::Local, Space::Private, Space::Constant}) {
      add(Type::pointer(space));
    }
    return table;
  }();
  return types;
}

class FunctionParser {
 public:
  explicit FunctionParser(Scanner& in) : in_(in) {}

  Function run() {
    const std::size_t start = in_.position();
    in_.expect_word("function");
    function_.name = in_.string();
    in_.expect('(');
    in_.skip_blank_lines();
    while (!in_.accept(')')) parameter();
    while (in_.next_is_word()) property();
    function_.body = region(0);
    in_.end_line();
    if (const std::optional<Violation> violation = find_violation(function_)) {
      const std::optional<std::size_t> culprit = violation->instruction;
      in_.error_at(culprit ? positions_[*culprit] : start, violation->message);
    }
    return std::move(function_);
  }

 private:
  template <class Meaning>
  Meaning look_up(const Dictionary<Meaning>& table, std::string_view word, const char* complaint) {
    const auto found = table.find(std::string(word));
    if (found == table.end()) in_.reject_word(complaint);
    return found->second;
  }

  template <class Enum, class Words>
  Enum choice(const Words& words) {
    const auto found = std::ranges::find(words, in_.word("a name"));
    if (found == words.end()) {
      in_.reject_word(fmt::format("is not one of: {}", fmt::join(words, ", ")));
    }
    return static_cast<Enum>(found - words.begin());
  }

  /// One or more, with commas between.
  template <class Read>
  auto sequence(const Read& read) {
    std::vector<decltype(read())> items = {read()};
    while (in_.accept(',')) items.push_back(read());
    return items;
  }

  template <class T>
  std::vector<T> numbers() {
    in_.expect('[');
    std::vector<T> items = sequence([&] { return in_.number<T>(); });
    in_.expect(']');
    return items;
  }

  Type type() {
    const std::string_view word = in_.word("a type");
    const std::size_t x = word.find('x');
    const Type scalar = look_up(scalars_by_name(), word.substr(0, x), "is not a type");
    if (x == std::string_view::npos) return scalar;
    const int lanes = in_.to_number<int>(word.substr(x + 1));
    if (lanes < 2 || lanes > max_lanes) in_.reject_word("must have 2 to 1024 lanes");
    return scalar.with_lanes(lanes);
  }

  Value definition() {
    in_.expect('%');
    const auto [entry, is_new] = values_.try_emplace(std::string(in_.word("a value's name")));
    if (!is_new) in_.reject_word("is defined twice");
    in_.expect(':');
    return entry->second = function_.new_value(type());
  }

  Value use() {
    in_.expect('%');
    return look_up(values_, in_.word("a value's name"), "is not a value defined above");
  }

  Label label(Op op) {
    in_.expect('^');
    const std::string_view name = in_.word("a label");
    if (!has(op, Structured)) return look_up(labels_, name, "is not a label defined above");
    const Label fresh = function_.new_label();
    if (!labels_.emplace(name, fresh).second) in_.reject_word("is defined twice");
    return fresh;
  }

  /// Whether `word` is `key`; if so, also reads the `=` after it.
  bool is_key(std::string_view word, std::string_view key) {
    if (word == key) in_.expect('=');
    return word == key;
  }

  void parameter() {
    Parameter parameter{.value = definition(), .kind = choice<Parameter::Kind>(spelling::kinds)};
    while (in_.next_is_word()) {
      const std::string_view word = in_.word("a property");
      if (is_key(word, "name")) {
        parameter.name = in_.string();
      } else if (is_key(word, "pointee")) {
        parameter.pointee = type();
      } else if (is_key(word, "bytes")) {
        parameter.bytes = in_.number<std::uint32_t>();
      } else if (word == "read_only") {
        parameter.read_only = true;
      } else if (word == "no_alias") {
        parameter.no_alias = true;
      } else {
        in_.reject_word("is not a property of a parameter");
      }
    }
    function_.parameters.push_back(std::move(parameter));
    in_.accept(',');
    in_.skip_blank_lines();
  }

  void property() {
    const std::string_view word = in_.word("a property");
    if (is_key(word, "results")) {
      in_.expect('[');
      function_.results = sequence([&] { return type(); });
      in_.expect(']');
    } else if (is_key(word, "address_bits")) {
      function_.address_bits = in_.number<int>();
    } else if (is_key(word, "subgroup_size")) {
      function_.subgroup_size = in_.number<int>();
    } else if (is_key(word, "group_size")) {
      const std::size_t start = in_.position();
      const std::vector<int> extents = numbers<int>();
      if (extents.size() != 3) in_.error_at(start, "a group size has three extents");
      std::ranges::copy(extents, function_.group_size.begin());
    } else if (word == "flush_denormals") {
      function_.flush_denormals = true;
    } else if (word == "whole_groups") {
      function_.whole_groups = true;
    } else if (word == "per_group") {
      function_.per_group = true;
    } else {
      in_.reject_word("is not a property of a function");
    }
  }

  Region region(int depth) {
    if (depth > max_nesting) in_.error_at(in_.position(), "regions nest more than 200 deep");
    Region region;
    if (in_.accept('(')) {
      region.arguments = sequence([&] { return definition(); });
      in_.expect(')');
    }
    in_.expect('{');
    in_.skip_blank_lines();
    while (!in_.accept('}')) {
      region.body.push_back(instruction(depth));
      if (!in_.next_is('}')) in_.end_line();
    }
    return region;
  }

  Instruction instruction(int depth) {
    if (positions_.size() == max_instructions) {
      in_.error_at(in_.position(), "a function has at most a million instructions");
    }
    positions_.push_back(in_.position());
    Instruction result;
    if (in_.next_is('%')) {
      result.results = sequence([&] { return definition(); });
      in_.expect('=');
    }
    const Op op = look_up(ops_by_name(), in_.word("an operation"), "is not an operation");
    result.op = op;
    if (spelling::has_label(op)) result.attributes.label = label(op);
    if (in_.next_is('%')) result.operands = sequence([&] { return use(); });
    if (op == Op::Const) {
      if (result.results.empty()) in_.reject_word("needs a result");
      result.attributes.imm = literal(result.result().type);
    }
    while (in_.next_is_word()) attribute(op, result.attributes);
    if (in_.accept('@')) result.location = location();
    if (has(op, Structured)) result.regions.push_back(region(depth + 1));
    if (op == Op::If) {
      in_.expect_word("else");
      result.regions.push_back(region(depth + 1));
    }
    return result;
  }

  Bits literal(Type type) {
    if (type.is_pointer()) return choice<Bits>(spelling::Words<1>{"null"});
    if (type.is_bool()) return choice<Bits>(spelling::Words<2>{"false", "true"});
    const std::string_view word = in_.word("a number");
    if (word.starts_with("0x") || is_unsigned_integer(type.element)) {
      return in_.to_number<Bits>(word);
    }
    if (type.element == float32) return std::bit_cast<std::uint32_t>(in_.to_number<float>(word));
    if (type.is_float()) return float_bits(type.element, in_.to_number<double>(word));
    const auto value = in_.to_number<std::int64_t>(word);
    const Bits bits = integer_bits(type.element, value);
    if (integer_value(type.element, bits) != value) in_.reject_word("does not fit the type");
    return bits;
  }

  void attribute(Op op, Attributes& attributes) {
    const std::string_view word = in_.word("an attribute");
    const auto* flag = std::ranges::find(spelling::flags, word);
    if (flag != spelling::flags.end()) {
      attributes.flags |= 1U << (flag - spelling::flags.begin());
    } else if (is_key(word, spelling::immediate(op))) {
      attributes.imm = in_.number<std::int64_t>();
    } else if (is_key(word, "align")) {
      attributes.align = in_.number<std::uint32_t>();
    } else if (is_key(word, "extent")) {
      attributes.extent = in_.number<std::uint32_t>();
    } else if (is_key(word, "combine")) {
      attributes.combine = choice<Combine>(spelling::combines);
    } else if (is_key(word, "order")) {
      attributes.order = choice<Order>(spelling::orders);
    } else if (is_key(word, "scope")) {
      attributes.scope = choice<Scope>(spelling::scopes);
    } else if (is_key(word, "lanes")) {
      attributes.lanes = numbers<int>();
    } else if (is_key(word, "data")) {
      attributes.data = numbers<std::uint8_t>();
    } else if (is_key(word, "text")) {
      attributes.text = in_.string();
    } else {
      in_.reject_word("is not an attribute of this operation");
    }
  }

  Location location() {
    Location location{.file = lasting_name(in_.string())};
    in_.expect(':');
    location.line = in_.number<std::uint32_t>();
    in_.expect(':');
    location.column = in_.number<std::uint32_t>();
    return location;
  }

  Scanner& in_;
  Function function_;
  Dictionary<Value> values_;
  Dictionary<Label> labels_;
  /// Where each instruction starts, in the order of `walk`.
  std::vector<std::size_t> positions_;
};

}  // namespace

Module parse_module(std::string_view text, std::string_view file_name) {
  Scanner in(text, file_name);
  if (text.size() > max_text_bytes) in.error_at(0, "IR text has at most 64 MiB");
  if (text.find('\n') == text.npos && text.find('\r') != text.npos) {
    // Otherwise a comment would swallow every line after it.
    std::string with_line_feeds(text);
    std::ranges::replace(with_line_feeds, '\r', '\n');
    return parse_module(with_line_feeds, file_name);
  }
  in.expect_word(spelling::magic);
  if (in.number<int>() != spelling::version) {
    in.reject_word(fmt::format("is not a format version that this Lanefuse reads; it reads {}",
                               spelling::version));
  }
  Module module = {.fast_math = in.next_is_word()};
  if (module.fast_math) in.expect_word(spelling::fast_math);
  in.end_line();
  while (!in.at_end()) module.functions.push_back(FunctionParser(in).run());
  return module;
}

}  // namespace lanefuse::ir
