#include "backend/c_expressions.hpp"

#include <cmath>
#include <limits>

#include <fmt/core.h>

namespace lanefuse::backend {

namespace {

using fmt::format;
using ir::Op;

/// Null unless C has an operator for it.
const char* infix(Op op) {
  switch (op) {
    case Op::Add: return "+";
    case Op::Sub: return "-";
    case Op::Mul: return "*";
    case Op::And: return "&";
    case Op::Or: return "|";
    case Op::Xor: return "^";
    case Op::Eq: return "==";
    case Op::Ne: return "!=";
    case Op::Lt: return "<";
    case Op::Le: return "<=";
    default: return nullptr;
  }
}

std::string name_of(DType type) { return to_string(ir::Type(type)); }

std::string integer_literal(DType type, ir::Bits bits) {
  const std::int64_t value = ir::integer_value(type, bits);
  if (type == uint32) return format("{}u", bits);
  if (value <= std::numeric_limits<std::int32_t>::min() ||
      value > std::numeric_limits<std::int32_t>::max()) {
    return format("(({}){:#x}{})", name_of(type), bits, itemsize(type) == 8 ? "ul" : "u");
  }
  if (type != int32) return format("(({}){})", name_of(type), value);
  return value < 0 ? format("({})", value) : format("{}", value);
}

/// Arithmetic modulo the width, done where C defines that: in an unsigned type no narrower than
/// int.
std::string wrapping(DType type, const std::string& a, const char* symbol, const std::string& b) {
  if (type == uint32 || type == uint64) return format("{} {} {}", a, symbol, b);
  return format("({0})(({1}){2} {3} ({1}){4})", name_of(type), itemsize(type) == 8 ? "u64" : "u32",
                a, symbol, b);
}

std::string divide(Op op, DType type, const std::string& a, const std::string& b) {
  const std::string plain = format("{} {} {}", a, op == Op::Div ? '/' : '%', b);
  if (!is_signed_integer(type)) return format("{} == 0 ? 0 : {}", b, plain);
  if (op == Op::Rem) return format("{0} == 0 || {0} == -1 ? 0 : {1}", b, plain);
  return format("{0} == 0 ? 0 : {0} == -1 ? {1} : {2}", b, wrapping(type, "0", "-", a), plain);
}

}  // namespace

std::string CExpressions::type_name(ir::Type type) const {
  return type.is_pointer() ? dialect_.pointer_to("char", type.space) : name_of(type.element);
}

std::string CExpressions::literal(ir::Type type, ir::Bits bits) const {
  if (type.is_pointer()) return format("(({})0)", type_name(type));
  if (type.is_bool()) return bits != 0 ? "true" : "false";
  if (type.is_int()) return integer_literal(type.element, bits);
  if (type.element == float16) return format("((f16){:#06x})", bits);

  const bool single = type.element == float32;
  const double value = ir::float_value(type.element, bits);
  if (value != 0 && !(single ? std::isnormal(static_cast<float>(value)) : std::isnormal(value))) {
    return dialect_.reinterpret(type.element, format("{:#x}{}", bits, single ? "u" : "ul"));
  }
  std::string digits = format("{:.{}g}", value, single ? 9 : 17);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  if (single) digits += 'f';
  return std::signbit(value) ? format("({})", digits) : digits;
}

std::string CExpressions::apply(Op op, ir::Type type, Operands operands, std::uint8_t flags) const {
  if (type.is_float()) {
    return type.element == float16 ? on_halves(op, operands)
                                   : on_floats(op, type.element, operands);
  }
  if (op == Op::Not) return (type.is_bool() ? "!" : "~") + operands[0];
  const ir::Rule rule = info(op).rule;
  if (rule == ir::Rule::Compare || rule == ir::Rule::Bitwise) {
    return format("{} {} {}", operands[0], infix(op), operands[1]);
  }
  return on_integers(op, type.element, operands, (flags & ir::NoWrap) == 0);
}

std::string CExpressions::on_integers(Op op, DType type, Operands operands, bool wraps) const {
  const std::string& a = operands.front();
  const std::string& b = operands.back();
  const std::string count = format("({} & {})", b, 8 * itemsize(type) - 1);
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
      return wraps ? wrapping(type, a, infix(op), b) : format("{} {} {}", a, infix(op), b);
    case Op::Div:
    case Op::Rem: return divide(op, type, a, b);
    case Op::Neg: return wrapping(type, "0", "-", a);
    case Op::Abs:
      return is_signed_integer(type) ? format("{0} < 0 ? {1} : {0}", a, wrapping(type, "0", "-", a))
                                     : a;
    case Op::Min: return format("{0} < {1} ? {0} : {1}", a, b);
    case Op::Max: return format("{0} > {1} ? {0} : {1}", a, b);
    case Op::Shl: return wraps ? wrapping(type, a, "<<", count) : format("{} << {}", a, count);
    case Op::Shr: return format("{} >> {}", a, count);
    default:
      return itemsize(type) < 4 ? on_narrow_bits(op, type, operands)
                                : dialect_.call(op, type, operands);
  }
}

std::string CExpressions::on_narrow_bits(Op op, DType type, Operands operands) const {
  const int width = 8 * itemsize(type);
  if (op == Op::MulHi) {
    const char* wide = is_signed_integer(type) ? "i32" : "u32";
    return format("({0}){1} * ({0}){2} >> {3}", wide, operands[0], operands[1], width);
  }
  const std::string widened = format("((u32){})", to_bits(type, operands[0]));
  const std::string count = dialect_.call(op, uint32, {&widened, 1});
  return op == Op::Clz ? format("{} - {}", count, 32 - width) : count;
}

std::string CExpressions::on_floats(Op op, DType type, Operands operands) const {
  if (op == Op::Neg) return "-" + operands[0];
  if (op == Op::Div) return dialect_.divide(type, operands[0], operands[1]);
  if (const char* symbol = infix(op)) return format("{} {} {}", operands[0], symbol, operands[1]);
  return dialect_.call(op, type, operands);
}

/// Rounding to f32 first is harmless, except for a fused multiply-add.
std::string CExpressions::on_halves(Op op, Operands operands) const {
  switch (op) {
    case Op::Neg: return format("{} ^ 0x8000", operands[0]);
    case Op::Abs: return format("{} & 0x7fff", operands[0]);
    case Op::Copysign: return format("({} & 0x7fff) | ({} & 0x8000)", operands[0], operands[1]);
    case Op::Mad:
    case Op::Fma: return dialect_.call(op, float16, operands);
    default: break;
  }
  std::vector<std::string> widened;
  for (const std::string& operand : operands) widened.push_back(cast(float32, float16, operand));
  const std::string result = on_floats(op, float32, widened);
  return info(op).rule == ir::Rule::Compare ? result : dialect_.convert(float16, float32, result);
}

std::string CExpressions::cast(ir::Type to, ir::Type from, const std::string& value) const {
  if (to == from) return value;
  if (from == float16) return cast(to, float32, dialect_.convert(float32, float16, value));
  if (to.is_bool()) return format("{} != 0", value);
  if (to == float16) {
    return from.is_float() ? dialect_.convert(float16, from.element, value)
                           : dialect_.convert(float16, float32, "(f32)" + value);
  }
  if (from.is_float() && to.is_int()) return saturate(to.element, from.element, value);
  return format("({}){}", type_name(to), value);
}

std::string CExpressions::saturate(DType to, DType from, const std::string& value) const {
  if (itemsize(to) >= 4) return dialect_.convert(to, from, value);
  return format("({})min(max({}, {}), {})", name_of(to), dialect_.convert(int32, from, value),
                ir::integer_value(to, ir::lowest_bits(to)), ir::highest_bits(to));
}

std::string CExpressions::to_bits(ir::Type type, const std::string& value) const {
  const DType bits = unsigned_of_size(itemsize(type.element));
  if (type == bits || type == float16) return value;
  return type.is_float() ? dialect_.reinterpret(bits, value)
                         : format("({}){}", name_of(bits), value);
}

std::string CExpressions::from_bits(ir::Type type, const std::string& bits) const {
  if (type == unsigned_of_size(itemsize(type.element)) || type == float16) return bits;
  if (type.is_float()) return dialect_.reinterpret(type.element, bits);
  return format("({}){}", type_name(type), bits);
}

std::vector<std::string> regroup(Operands words, int from_bytes, int to_bytes) {
  if (from_bytes == to_bytes) return {words.begin(), words.end()};
  const std::string type = name_of(unsigned_of_size(to_bytes));
  std::vector<std::string> regrouped(words.size() * from_bytes / to_bytes);
  for (std::size_t k = 0; k < regrouped.size(); ++k) {
    const std::size_t first = k * to_bytes / from_bytes;
    const std::size_t skipped = k * to_bytes % from_bytes;
    std::string bits = skipped == 0 ? words[first] : format("{} >> {}", words[first], 8 * skipped);
    for (int part = 1; part < to_bytes / from_bytes; ++part) {
      bits += format(" | ({}){} << {}", type, words[first + part], 8 * part * from_bytes);
    }
    regrouped[k] = format("({})({})", type, bits);
  }
  return regrouped;
}

}  // namespace lanefuse::backend
