#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <lanefuse/export.hpp>

namespace lanefuse {

/// An extent, index or axis of any integer type, so that braces never see a narrowing error.
class Integer {
 public:
  /// An unsigned value too large for 63 bits saturates, so it cannot pass for a negative one.
  template <std::integral T>
  constexpr Integer(T value)
      : value_(value > 0 && static_cast<std::uint64_t>(value) > largest
                   ? largest
                   : static_cast<std::int64_t>(value)) {}

  constexpr operator std::int64_t() const { return value_; }

 private:
  static constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

  std::int64_t value_;
};

/// The extents of an array, outermost first. `{}` is the shape of a single number.
class Shape : public std::vector<std::int64_t> {
 public:
  Shape() = default;
  Shape(std::initializer_list<Integer> extents) : vector(extents.begin(), extents.end()) {}
  template <std::integral T>
  Shape(const std::vector<T>& extents) : vector(extents.begin(), extents.end()) {}
  template <std::integral T, std::size_t N>
  Shape(const std::array<T, N>& extents) : vector(extents.begin(), extents.end()) {}
  template <std::integral T, std::size_t N>
  Shape(std::span<T, N> extents) : vector(extents.begin(), extents.end()) {}
};

/// As in "(2, 3)".
LANEFUSE_API std::string to_string(const Shape& shape);
LANEFUSE_API std::ostream& operator<<(std::ostream& out, const Shape& shape);

/// One axis or several; negative ones count from the end. The default, which `{}` also gives, is
/// every axis. An empty std::vector is none.
class Axes {
 public:
  Axes() = default;
  template <std::integral T>
  Axes(T axis) : list_(Shape{axis}) {}
  Axes(std::initializer_list<Integer> axes) : list_(Shape(axes)) {}
  template <std::integral T>
  Axes(const std::vector<T>& axes) : list_(Shape(axes)) {}

  /// Empty for every axis.
  [[nodiscard]] const std::optional<std::vector<std::int64_t>>& list() const { return list_; }

 private:
  std::optional<std::vector<std::int64_t>> list_;
};

/// Python's `start:stop:step`: negative bounds count from the end, and bounds past it are clipped.
struct Slice {
  std::optional<Integer> start = {};
  std::optional<Integer> stop = {};
  Integer step = 1;
};

/// In a list of subscripts, inserts an axis of extent 1.
inline constexpr struct NewAxis {
} newaxis;
/// In a list of subscripts, stands for as many whole axes as are left over.
inline constexpr struct Ellipsis {
} ellipsis;

/// What selects along one axis: a position, which drops the axis, or a Slice, `newaxis` or
/// `ellipsis`.
struct Subscript {
  enum class Kind : std::uint8_t { Position, Slice, NewAxis, Ellipsis };

  template <std::integral T>
  Subscript(T position) : kind(Kind::Position), slice{.start = position} {}
  Subscript(Slice slice) : kind(Kind::Slice), slice(slice) {}
  Subscript(NewAxis /*tag*/) : kind(Kind::NewAxis) {}
  Subscript(Ellipsis /*tag*/) : kind(Kind::Ellipsis) {}

  Kind kind;
  /// A position is held as `slice.start`.
  Slice slice;
};

}  // namespace lanefuse
