#include <cmath>
#include <iterator>

#include <fmt/format.h>

#include "ir/spelling.hpp"
#include "ir/text.hpp"

namespace lanefuse::ir {

namespace {

/// The shortest digits that read back exactly; a NaN, whose payload counts, as its bits.
std::string literal(Type type, Bits bits) {
  if (type.is_pointer()) return "null";
  if (type.is_bool()) return bits != 0 ? "true" : "false";
  if (type.is_signed()) return fmt::to_string(integer_value(type.element, bits));
  if (type.is_int()) return fmt::to_string(bits);
  const double value = float_value(type.element, bits);
  if (std::isnan(value)) return fmt::format("{:#x}", bits);
  if (type.element == float64) return fmt::format("{}", value);
  return fmt::format("{}", static_cast<float>(value));
}

/// Numbers ids in order of first appearance.
class Numbering {
 public:
  explicit Numbering(std::uint32_t count) : numbers_(count, Value::none) {}

  /// Malformed IR must still print, so that it can be debugged.
  std::uint32_t operator()(std::uint32_t id) {
    if (id >= numbers_.size()) return Value::none;
    if (numbers_[id] == Value::none) numbers_[id] = next_++;
    return numbers_[id];
  }

 private:
  std::vector<std::uint32_t> numbers_;
  std::uint32_t next_ = 0;
};

class Printer {
 public:
  Printer(const Function& function, PrintOptions options)
      : function_(function),
        options_(options),
        values_(function.value_count),
        labels_(function.label_count) {}

  std::string run() {
    out_ += "\nfunction ";
    quote(function_.name);
    out_ += "(\n";
    for (const Parameter& each : function_.parameters) parameter(each);
    out_ += ')';
    properties();
    region(function_.body, 0);
    out_ += '\n';
    return std::move(out_);
  }

 private:
  template <class... Args>
  void write(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(out_), format, std::forward<Args>(args)...);
  }

  void quote(std::string_view text) {
    out_ += '"';
    for (const char c : text) {
      if (c == '\n') {
        out_ += "\\n";
      } else if (c == '"' || c == '\\') {
        write("\\{}", c);
      } else if (c < ' ' || c > '~') {
        write("\\x{:02x}", static_cast<unsigned char>(c));
      } else {
        out_ += c;
      }
    }
    out_ += '"';
  }

  void values(const std::vector<Value>& list, bool with_types) {
    for (const Value& value : list) {
      out_ += &value == list.data() ? "%" : ", %";
      out_ += fmt::format_int(values_(value.id)).c_str();
      if (with_types) out_.append(": ").append(to_string(value.type));
    }
  }

  void parameter(const Parameter& parameter) {
    out_ += "  ";
    values({parameter.value}, true);
    write(" {} name=", spelling::kinds.at(static_cast<int>(parameter.kind)));
    quote(parameter.name);
    if (parameter.pointee != Type()) write(" pointee={}", to_string(parameter.pointee));
    if (parameter.bytes != 0) write(" bytes={}", parameter.bytes);
    if (parameter.read_only) out_ += " read_only";
    if (parameter.no_alias) out_ += " no_alias";
    out_ += '\n';
  }

  void properties() {
    std::vector<std::string> results;
    results.reserve(function_.results.size());
    for (const Type type : function_.results) results.push_back(to_string(type));
    if (!results.empty()) write(" results=[{}]", fmt::join(results, ", "));
    write(" address_bits={}", function_.address_bits);
    if (function_.subgroup_size != 0) write(" subgroup_size={}", function_.subgroup_size);
    if (function_.group_size != std::array{0, 0, 0}) {
      write(" group_size=[{}]", fmt::join(function_.group_size, ", "));
    }
    if (function_.flush_denormals) out_ += " flush_denormals";
    if (function_.whole_groups) out_ += " whole_groups";
    if (function_.per_group) out_ += " per_group";
  }

  void region(const Region& region, std::size_t indent) {
    if (!region.arguments.empty()) {
      out_ += " (";
      values(region.arguments, true);
      out_ += ')';
    }
    out_ += " {\n";
    for (const Instruction& each : region.body) instruction(each, indent + 2);
    out_.append(indent, ' ');
    out_ += '}';
  }

  void instruction(const Instruction& instruction, std::size_t indent) {
    out_.append(indent, ' ');
    values(instruction.results, true);
    if (!instruction.results.empty()) out_ += " = ";
    out_ += info(instruction.op).name;
    if (spelling::has_label(instruction.op)) write(" ^{}", labels_(instruction.attributes.label));
    if (!instruction.operands.empty()) out_ += ' ';
    values(instruction.operands, false);
    immediate(instruction);
    attributes(instruction.attributes);
    location(instruction.location);
    for (const Region& nested : instruction.regions) {
      if (&nested != instruction.regions.data()) out_ += " else";
      region(nested, indent);
    }
    out_ += '\n';
  }

  void immediate(const Instruction& instruction) {
    const std::uint64_t imm = instruction.attributes.imm;
    if (instruction.op == Op::Const && !instruction.results.empty()) {
      write(" {}", literal(instruction.result().type, imm));
    } else if (imm != 0) {
      write(" {}={}", spelling::immediate(instruction.op), static_cast<std::int64_t>(imm));
    }
  }

  template <class Enum, class Words>
  void choice(std::string_view key, Enum value, Enum usual, const Words& words) {
    if (value != usual) write(" {}={}", key, words.at(static_cast<int>(value)));
  }

  void attributes(const Attributes& attributes) {
    const Attributes usual;
    if (attributes.align != 0) write(" align={}", attributes.align);
    if (attributes.extent != 0) write(" extent={}", attributes.extent);
    for (std::size_t bit = 0; bit < spelling::flags.size(); ++bit) {
      if ((attributes.flags >> bit & 1) != 0) write(" {}", spelling::flags[bit]);
    }
    choice("combine", attributes.combine, usual.combine, spelling::combines);
    choice("order", attributes.order, usual.order, spelling::orders);
    choice("scope", attributes.scope, usual.scope, spelling::scopes);
    if (!attributes.lanes.empty()) write(" lanes=[{}]", fmt::join(attributes.lanes, ", "));
    if (!attributes.data.empty()) write(" data=[{}]", fmt::join(attributes.data, ", "));
    if (!attributes.text.empty()) {
      out_ += " text=";
      quote(attributes.text);
    }
  }

  void location(Location location) {
    if (!options_.locations || location.file == nullptr) return;
    out_ += " @";
    quote(location.file);
    write(":{}:{}", location.line, location.column);
  }

  const Function& function_;
  PrintOptions options_;
  Numbering values_;
  Numbering labels_;
  std::string out_;
};

std::string first_line(bool fast_math) {
  return fmt::format("{} {}{}{}\n", spelling::magic, spelling::version, fast_math ? " " : "",
                     fast_math ? spelling::fast_math : "");
}

}  // namespace

std::string print(const Function& function, PrintOptions options) {
  return first_line(false) + Printer(function, options).run();
}

std::string print(const Module& module) {
  std::string text = first_line(module.fast_math);
  for (const Function& function : module.functions) text += Printer(function, {}).run();
  return text;
}

}  // namespace lanefuse::ir
