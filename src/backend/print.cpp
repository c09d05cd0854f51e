#include "backend/print.hpp"

#include <cstdio>

#include "ir/print_text.hpp"

namespace lanefuse::backend {

namespace {

std::string c_conversion(std::string_view given, ir::Type lane) {
  if (given.empty()) {
    if (lane.is_pointer()) return "0x%llx";
    return lane.is_bool() ? "%s" : lane.is_float() ? "%g" : lane.is_signed() ? "%lld" : "%llu";
  }
  std::string conversion(given);
  if (lane.is_int() && given.back() != 'c') conversion.insert(given.size() - 1, "ll");
  return conversion;
}

template <class T>
void append_converted(std::string& text, const std::string& conversion, T value) {
  const std::size_t start = text.size();
  const std::size_t length = std::snprintf(nullptr, 0, conversion.c_str(), value);
  text.resize(start + length);
  std::snprintf(&text[start], length + 1, conversion.c_str(), value);
}

void append_lane(std::string& text, const std::string& conversion, ir::Type type, ir::Bits bits) {
  if (type.is_bool()) return append_converted(text, conversion, bits != 0 ? "true" : "false");
  if (type.is_float())
    return append_converted(text, conversion, ir::float_value(type.element, bits));
  const long long number = ir::integer_value(type.element, bits);
  if (conversion.back() == 'c') return append_converted(text, conversion, static_cast<int>(number));
  append_converted(text, conversion, number);
}

void walk(std::string_view text, std::span<const ir::Type> operands,
          FunctionRef<void(std::string_view)> on_text,
          FunctionRef<void(const std::string& conversion, std::size_t operand, int lane)> on_lane) {
  const ir::PrintText cut(text);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const ir::Type type = operands[i];
    on_text(cut.holes[i].before);
    for (int lane = 0; lane < type.lanes; ++lane) {
      if (type.is_vector()) on_text(lane == 0 ? "(" : ", ");
      on_lane(c_conversion(cut.holes[i].conversion, type.scalar()), i, lane);
    }
    if (type.is_vector()) on_text(")");
  }
  on_text(cut.rest);
}

}  // namespace

std::string printed_text(std::string_view text, std::span<const ir::Type> operands,
                         FunctionRef<ir::Bits(std::size_t, int)> bits) {
  std::string printed;
  walk(
      text, operands, [&](std::string_view piece) { printed += piece; },
      [&](const std::string& conversion, std::size_t operand, int lane) {
        append_lane(printed, conversion, operands[operand].scalar(), bits(operand, lane));
      });
  return printed;
}

std::string printf_format(std::string_view text, std::span<const ir::Type> operands,
                          FunctionRef<void(std::string&, ir::Type, char)> before_lane) {
  std::string format;
  walk(
      text, operands,
      [&](std::string_view piece) {
        for (const char c : piece) {
          if (c != '\0') format.append(c == '%' ? 2 : 1, c);
        }
      },
      [&](const std::string& conversion, std::size_t operand, int) {
        before_lane(format, operands[operand].scalar(), conversion.back());
        format += conversion;
      });
  return format;
}

}  // namespace lanefuse::backend
