#include "clc/printf.hpp"

#include <algorithm>

#include <fmt/printf.h>

#include "clc/refusal.hpp"
#include "ir/print_text.hpp"
#include "support/bit_types.hpp"

namespace lanefuse::clc {

using namespace lang;

namespace {

struct Conversion {
  /// All of it, for messages.
  std::string_view text;
  std::string_view modifiers;
  int lanes = 1;
  int integer_bytes = 4;
  char letter = 0;

  [[nodiscard]] bool is_one_of(std::string_view letters) const {
    return letters.find(letter) != std::string_view::npos;
  }
};

/// `format` starts with its %.
Conversion read_conversion(std::string_view format) {
  Conversion conversion;
  std::string_view rest = format.substr(1);
  const auto take = [&](std::string_view word) {
    const bool found = rest.starts_with(word);
    if (found) rest.remove_prefix(word.size());
    return found;
  };
  conversion.modifiers = rest.substr(0, ir::modifiers_length(rest));
  take(conversion.modifiers);
  for (const int lanes : {2, 3, 4, 8, 16}) {
    if (take(fmt::format("v{}", lanes))) conversion.lanes = lanes;
  }
  for (const auto& [length, bytes] : {std::pair{"hh", 1},
                                      {"hl", 4},
                                      {"h", 2},
                                      {"ll", 8},
                                      {"l", 8},
                                      {"z", itemsize(size_type())}}) {
    if (take(length)) conversion.integer_bytes = bytes;
  }
  conversion.letter = rest.empty() ? '\0' : rest.front();
  conversion.text = format.substr(0, format.size() - rest.size() + 1);
  if (!conversion.is_one_of("diouxXcfFeEgGaAsp%")) {
    refuse("printf has no conversion '{}'", conversion.text);
  }
  return conversion;
}

class PrintBuilder {
 public:
  void add_text(std::string_view text) {
    for (const char letter : text) {
      // An opening brace could start a hole.
      letter == '{' ? add_hole("%c", constant(int32, letter)) : text_.push_back(letter);
    }
  }

  void add(const Conversion& conversion, const PrintfArgument& argument) {
    const auto* string = std::get_if<std::string>(&argument);
    if (conversion.letter == 's') {
      if (string == nullptr) refuse("printf's '{}' takes a string literal", conversion.text);
      const std::string_view modifiers = conversion.modifiers;
      const std::size_t flags = std::min(modifiers.find_first_not_of("-+ #0"), modifiers.size());
      const bool to_the_left = modifiers.find('-') != std::string_view::npos;
      return add_text(fmt::sprintf(
          fmt::format("%{}{}s", to_the_left ? "-" : "", modifiers.substr(flags)), *string));
    }
    if (string != nullptr) refuse("printf's '{}' was given a string", conversion.text);
    const Expr value = suited(conversion, std::get<Expr>(argument));
    for (int k = 0; k < conversion.lanes; ++k) {
      if (k > 0) add_text(",");
      add_hole(conversion.letter == 'p'
                   ? fmt::format("%#{}x", conversion.modifiers)
                   : fmt::format("%{}{}", conversion.modifiers, conversion.letter),
               extract(value, k));
    }
  }

  void emit() {
    builder().emit_effect(ir::Op::Print, std::move(operands_), {.text = std::move(text_)});
  }

 private:
  static Expr suited(const Conversion& conversion, Expr value) {
    const ir::Type given = value.type();
    const bool wants_float = conversion.is_one_of("fFeEgGaA");
    if (given.lanes != conversion.lanes || given.is_float() != wants_float) {
      refuse("printf's '{}' does not suit its argument, which is {}", conversion.text,
             to_string(given));
    }
    if (wants_float) return value;
    if (conversion.letter == 'p') return convert(size_type(), value);
    const ir::Type type(unsigned_of_size(conversion.integer_bytes), given.lanes);
    return convert(conversion.is_one_of("di") ? signed_like(type) : type, value);
  }

  void add_hole(std::string_view conversion, Expr value) {
    text_ += fmt::format("{{{}}}", conversion);
    operands_.push_back(value.value());
  }

  std::string text_;
  std::vector<ir::Value> operands_;
};

}  // namespace

void emit_printf(std::string_view format, std::span<const PrintfArgument> arguments) {
  PrintBuilder print;
  for (std::size_t at = 0; (at = format.find('%')) != std::string_view::npos;) {
    print.add_text(format.substr(0, at));
    const Conversion conversion = read_conversion(format.substr(at));
    format.remove_prefix(at + conversion.text.size());
    if (conversion.letter == '%') {
      print.add_text("%");
      continue;
    }
    if (arguments.empty()) refuse("printf has no argument for '{}'", conversion.text);
    print.add(conversion, arguments.front());
    arguments = arguments.subspan(1);
  }
  print.add_text(format);
  print.emit();
}

}  // namespace lanefuse::clc
