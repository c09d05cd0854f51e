#include "array/types.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace lanefuse::graph {

namespace {

std::optional<ir::Bits> exact_integer(const Scalar& scalar, DType type) {
  const auto from_unsigned = [type](std::uint64_t value) -> std::optional<ir::Bits> {
    if (value > ir::highest_bits(type)) return std::nullopt;
    return value;
  };
  const auto from_signed = [&](std::int64_t value) -> std::optional<ir::Bits> {
    if (value >= 0) return from_unsigned(value);
    if (value < ir::integer_value(type, ir::lowest_bits(type))) return std::nullopt;
    return ir::integer_bits(type, value);
  };
  if (const auto* value = std::get_if<std::int64_t>(&scalar.value())) return from_signed(*value);
  if (const auto* value = std::get_if<std::uint64_t>(&scalar.value())) return from_unsigned(*value);
  const double value = to_double(scalar);
  if (value != std::trunc(value) || value < -0x1p63 || value >= 0x1p64) return std::nullopt;
  return value < 0 ? from_signed(static_cast<std::int64_t>(value))
                   : from_unsigned(static_cast<std::uint64_t>(value));
}

std::optional<ir::Bits> finite_if_given_finite(const Scalar& scalar, DType type) {
  const double value = to_double(scalar);
  const ir::Bits bits = ir::float_bits(type, value);
  if (std::isfinite(value) && !std::isfinite(ir::float_value(type, bits))) return std::nullopt;
  return bits;
}

}  // namespace

DType promote(const Call& call, DType a, DType b) {
  // DType lists bool, then each kind by width, with the floats last.
  const DType low = std::min(a, b);
  const DType high = std::max(a, b);
  if (!is_signed_integer(low) || !is_unsigned_integer(high)) return high;
  if (high == uint64) {
    call.fail<TypeError>("no integer type holds both {} and {}; convert one with astype",
                         to_string(a), to_string(b));
  }
  return std::max(low, high == uint8 ? int16 : high == uint16 ? int32 : int64);
}

DType promote(DType type, const Scalar& scalar) {
  if (std::holds_alternative<double>(scalar.value())) return floating(type);
  return type == bool_ ? default_type(scalar) : type;
}

DType default_type(const Scalar& scalar) {
  if (std::holds_alternative<bool>(scalar.value())) return bool_;
  return std::holds_alternative<double>(scalar.value()) ? float32 : int64;
}

ir::Bits scalar_bits(const Call& call, const Scalar& scalar, DType type) {
  const std::optional<ir::Bits> bits =
      is_floating(type) ? finite_if_given_finite(scalar, type) : exact_integer(scalar, type);
  if (bits) return *bits;
  const std::string problem = fmt::format(
      "the number {} does not fit {}; use a type that holds it, with astype",
      std::visit([](auto n) { return fmt::format("{}", n); }, scalar.value()), to_string(type));
  const bool is_whole = std::trunc(to_double(scalar)) == to_double(scalar);
  if (!is_whole && !is_floating(type)) call.fail<TypeError>("{}", problem);
  call.fail<OverflowError>("{}", problem);
}

double to_double(const Scalar& scalar) {
  return std::visit([](auto number) { return static_cast<double>(number); }, scalar.value());
}

}  // namespace lanefuse::graph
