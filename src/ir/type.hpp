#pragma once

#include <cstdint>
#include <string>

#include <lanefuse/dtype.hpp>

namespace lanefuse::ir {

/// `None` marks a value that is not a pointer.
enum class Space : std::uint8_t { None, Global, Local, Private, Constant };

/// A scalar, an untyped pointer, or a vector of either. Front ends use 2, 3, 4, 8 or 16 lanes of
/// numbers; the lane vectoriser also makes wider vectors and vectors of pointers.
/// In memory a bool is one byte, 0 or 1, and a vector's lanes are packed: three take three.
struct Type {
  /// Not meaningful for a pointer.
  DType element = DType::Bool;
  Space space = Space::None;
  std::uint16_t lanes = 1;

  constexpr Type() = default;
  constexpr Type(DType element, int lanes = 1) : element(element), lanes(lanes) {}

  static constexpr Type pointer(Space space) {
    Type type(DType::UInt64);
    type.space = space;
    return type;
  }

  [[nodiscard]] constexpr bool is_pointer() const { return space != Space::None; }
  [[nodiscard]] constexpr bool is_vector() const { return lanes > 1; }
  [[nodiscard]] constexpr bool is_bool() const { return !is_pointer() && element == bool_; }
  [[nodiscard]] constexpr bool is_float() const { return !is_pointer() && is_floating(element); }
  [[nodiscard]] constexpr bool is_int() const { return !is_pointer() && is_integer(element); }
  [[nodiscard]] constexpr bool is_signed() const { return is_int() && is_signed_integer(element); }

  [[nodiscard]] constexpr Type with_lanes(int count) const {
    Type type = *this;
    type.lanes = count;
    return type;
  }
  [[nodiscard]] constexpr Type scalar() const { return with_lanes(1); }

  [[nodiscard]] constexpr int bytes(int address_bits) const {
    return lanes * (is_pointer() ? address_bits / 8 : itemsize(element));
  }

  friend constexpr bool operator==(Type, Type) = default;
};

/// As in IR text: "f32", "u8x4", "bool", "ptr.global".
std::string to_string(Type type);
std::string_view to_string(Space space);

/// A scalar as the IR holds it: its bytes in memory, zero-extended to 64 bits.
using Bits = std::uint64_t;

/// The value converted to `type`: integers wrap, floats round to nearest.
Bits integer_bits(DType type, std::int64_t value);
/// `type` must be floating.
Bits float_bits(DType type, double value);
/// Sign- or zero-extends, as the integer or bool `type` asks.
std::int64_t integer_value(DType type, Bits bits);
double float_value(DType type, Bits bits);

/// The least and greatest values of a type; the infinities for a float.
Bits lowest_bits(DType type);
Bits highest_bits(DType type);

}  // namespace lanefuse::ir
