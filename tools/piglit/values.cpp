#include "values.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include <fmt/core.h>

namespace piglit {

namespace {

namespace lf = lanefuse;
using Bits = std::uint64_t;

Bits parse(lf::DType type, const std::string& number) {
  char* end = nullptr;
  Bits bits = 0;
  if (is_integer(type)) {
    // Negative numbers wrap, which is what their bits are.
    bits = std::strtoull(number.c_str(), &end, 0);
  } else if (const double value = std::strtod(number.c_str(), &end); type == lf::float16) {
    bits = lf::Half(value).bits;
  } else {
    bits = type == lf::float32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                               : std::bit_cast<Bits>(value);
  }
  if (*end != '\0') throw std::invalid_argument(fmt::format("'{}' is not a number", number));
  return bits;
}

double real_value(lf::DType type, Bits bits) {
  if (type == lf::float16) return std::bit_cast<lf::Half>(static_cast<std::uint16_t>(bits));
  if (type == lf::float32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

Bits sign_bit(lf::DType type) { return Bits{1} << (8 * itemsize(type) - 1); }

/// Counts up through the type's values in order, the two zeros being one.
Bits rank(lf::DType type, Bits bits) {
  const Bits sign = sign_bit(type);
  if (is_unsigned_integer(type)) return bits;
  if (is_signed_integer(type)) return bits ^ sign;
  return (bits & sign) != 0 ? sign - (bits ^ sign) : sign + bits;
}

bool is_close(lf::DType type, Bits expected, Bits actual, Tolerance tolerance) {
  if (is_floating(type)) {
    const double wanted = real_value(type, expected);
    const double got = real_value(type, actual);
    if (tolerance.only_finite && !std::isfinite(wanted)) return true;
    if (std::isnan(wanted) || std::isnan(got)) return std::isnan(wanted) && std::isnan(got);
    if (std::isinf(wanted) || std::isinf(got)) return wanted == got;
    if (!tolerance.in_ulps) return std::abs(wanted - got) <= tolerance.amount;
  }
  const auto [low, high] = std::minmax({rank(type, expected), rank(type, actual)});
  return high - low <= static_cast<Bits>(tolerance.amount);
}

std::string spell(lf::DType type, Bits bits) {
  if (is_floating(type)) return fmt::format("{} ({:#x})", real_value(type, bits), bits);
  if (is_unsigned_integer(type)) return std::to_string(bits);
  return std::to_string(static_cast<std::int64_t>(rank(type, bits) - sign_bit(type)));
}

std::size_t offset_of(Type type, std::size_t lane) {
  return lane / type.lanes * type.bytes() + lane % type.lanes * itemsize(type.element);
}

}  // namespace

Type Type::named(const std::string& name) {
  // In the order of DType.
  constexpr std::array<std::string_view, 12> scalars = {"bool",  "char",  "short",  "int",
                                                        "long",  "uchar", "ushort", "uint",
                                                        "ulong", "half",  "float",  "double"};
  const std::size_t digits = name.find_first_of("123456789");
  const auto* scalar = std::ranges::find(scalars, name.substr(0, digits));
  if (scalar == scalars.end() || scalar == scalars.begin()) {
    throw std::invalid_argument(fmt::format("'{}' is not a type", name));
  }
  return {static_cast<lf::DType>(scalar - scalars.begin()),
          digits == std::string::npos ? 1 : std::stoul(name.substr(digits))};
}

Bytes encode(Type type, std::size_t count, std::span<const std::string> numbers) {
  if (numbers.empty()) throw std::invalid_argument("an argument has no values");
  Bytes bytes(count * type.bytes());
  for (std::size_t lane = 0; lane < count * type.lanes; ++lane) {
    const Bits bits = parse(type.element, numbers[lane % numbers.size()]);
    std::memcpy(&bytes[offset_of(type, lane)], &bits, itemsize(type.element));
  }
  return bytes;
}

std::optional<std::string> first_difference(Type type, const Bytes& expected, const Bytes& actual,
                                            Tolerance tolerance) {
  for (std::size_t lane = 0; lane < expected.size() / type.bytes() * type.lanes; ++lane) {
    const auto read = [&](const Bytes& bytes) {
      Bits bits = 0;
      std::memcpy(&bits, &bytes.at(offset_of(type, lane)), itemsize(type.element));
      return bits;
    };
    if (is_close(type.element, read(expected), read(actual), tolerance)) continue;
    return fmt::format("number {} is {}, not {} within {}{}", lane,
                       spell(type.element, read(actual)), spell(type.element, read(expected)),
                       tolerance.amount, tolerance.in_ulps ? " ulp" : "");
  }
  return std::nullopt;
}

}  // namespace piglit
