#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>

#include <lanefuse/export.hpp>

namespace lanefuse {

/// The type of an array's or a buffer's elements.
enum class DType : std::uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  Float32,
  Float64,
};

/// The types under the array API standard's names.
inline constexpr DType bool_ = DType::Bool;
inline constexpr DType int8 = DType::Int8;
inline constexpr DType int16 = DType::Int16;
inline constexpr DType int32 = DType::Int32;
inline constexpr DType int64 = DType::Int64;
inline constexpr DType uint8 = DType::UInt8;
inline constexpr DType uint16 = DType::UInt16;
inline constexpr DType uint32 = DType::UInt32;
inline constexpr DType uint64 = DType::UInt64;
inline constexpr DType float16 = DType::Float16;
inline constexpr DType float32 = DType::Float32;
inline constexpr DType float64 = DType::Float64;

/// An IEEE binary16 number on the host. It converts to `float` for arithmetic.
struct LANEFUSE_API Half {
  Half() = default;
  /// Rounds to nearest, ties to even.
  explicit Half(double value);
  operator float() const;

  std::uint16_t bits = 0;
};

/// A host type that has a DType.
template <class T>
concept Element = (std::is_arithmetic_v<T> && !std::same_as<std::remove_cv_t<T>, long double>) ||
                  std::same_as<std::remove_cv_t<T>, Half>;

/// The DType of a host type.
template <Element T>
inline constexpr DType dtype_of = [] {
  constexpr std::size_t size = sizeof(T);
  if (std::same_as<std::remove_cv_t<T>, bool>) return bool_;
  if (!std::is_integral_v<T>) return size == 2 ? float16 : size == 4 ? float32 : float64;
  if (std::is_signed_v<T>) return size == 1 ? int8 : size == 2 ? int16 : size == 4 ? int32 : int64;
  return size == 1 ? uint8 : size == 2 ? uint16 : size == 4 ? uint32 : uint64;
}();

/// The bytes that one element takes.
constexpr int itemsize(DType type) {
  constexpr int sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8};
  return sizes[static_cast<int>(type)];
}

/// `bool_` is none of these.
constexpr bool is_floating(DType type) { return type >= float16; }
constexpr bool is_signed_integer(DType type) { return type >= int8 && type <= int64; }
constexpr bool is_unsigned_integer(DType type) { return type >= uint8 && type <= uint64; }
constexpr bool is_integer(DType type) { return type >= int8 && type <= uint64; }

/// The array API standard's name for the type, such as "float32".
LANEFUSE_API std::string_view to_string(DType type);
LANEFUSE_API std::ostream& operator<<(std::ostream& out, DType type);

}  // namespace lanefuse
