#include "ir/type.hpp"

#include <array>
#include <bit>
#include <limits>

#include "support/fail.hpp"

namespace lanefuse::ir {

namespace {

Bits all_ones(DType type) { return ~Bits{0} >> (64 - 8 * itemsize(type)); }

}  // namespace

std::string_view to_string(Space space) {
  static constexpr std::array<std::string_view, 5> names = {"none", "global", "local", "private",
                                                            "constant"};
  return names.at(static_cast<std::size_t>(space));
}

std::string to_string(Type type) {
  std::string name = "bool";
  if (type.is_pointer()) {
    name = fmt::format("ptr.{}", to_string(type.space));
  } else if (!type.is_bool()) {
    const char kind = type.is_float() ? 'f' : type.is_signed() ? 'i' : 'u';
    name = fmt::format("{}{}", kind, 8 * itemsize(type.element));
  }
  return type.is_vector() ? fmt::format("{}x{}", name, type.lanes) : name;
}

Bits integer_bits(DType type, std::int64_t value) {
  if (type == bool_) return value != 0 ? 1 : 0;
  if (type == float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (is_floating(type)) return float_bits(type, static_cast<double>(value));
  return static_cast<Bits>(value) & all_ones(type);
}

Bits float_bits(DType type, double value) {
  ensure(is_floating(type), "a floating constant of an integer type");
  if (type == float16) return Half(value).bits;
  if (type == float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return std::bit_cast<Bits>(value);
}

std::int64_t integer_value(DType type, Bits bits) {
  if (!is_signed_integer(type)) return static_cast<std::int64_t>(bits);
  const int unused = 64 - 8 * itemsize(type);
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

double float_value(DType type, Bits bits) {
  if (type == float16) return std::bit_cast<Half>(static_cast<std::uint16_t>(bits));
  if (type == float32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

Bits lowest_bits(DType type) {
  if (is_floating(type)) return float_bits(type, -std::numeric_limits<double>::infinity());
  return is_signed_integer(type) ? all_ones(type) / 2 + 1 : 0;
}

Bits highest_bits(DType type) {
  if (is_floating(type)) return float_bits(type, std::numeric_limits<double>::infinity());
  if (type == bool_) return 1;
  return is_signed_integer(type) ? all_ones(type) / 2 : all_ones(type);
}

}  // namespace lanefuse::ir
