#pragma once

// Making arrays. All but `asarray` and `load` are formulas, which fuse and take no memory.

#include <initializer_list>
#include <optional>
#include <ranges>
#include <vector>

#include <lanefuse/array.hpp>

namespace lanefuse {

namespace detail {

LANEFUSE_API Array copy_from_host(const void* elements, std::size_t count, DType type,
                                  const Shape& shape, const Device& device, Caller caller);

template <class R>
concept HostRange = std::ranges::sized_range<R> && Element<std::ranges::range_value_t<R>> &&
                    (std::ranges::contiguous_range<R> || std::same_as<R, std::vector<bool>>);

}  // namespace detail

/// Copies a contiguous range, in row-major order.
template <detail::HostRange R>
Array asarray(const R& elements, const Shape& shape, const Device& device = default_device(),
              Caller caller = Caller::current()) {
  constexpr DType type = dtype_of<std::ranges::range_value_t<R>>;
  if constexpr (std::ranges::contiguous_range<R>) {
    return detail::copy_from_host(std::ranges::data(elements), std::ranges::size(elements), type,
                                  shape, device, caller);
  } else {
    const std::vector<std::uint8_t> bytes(elements.begin(), elements.end());
    return detail::copy_from_host(bytes.data(), bytes.size(), type, shape, device, caller);
  }
}

/// Copies a contiguous range into an array of one axis.
template <detail::HostRange R>
Array asarray(const R& elements, const Device& device = default_device(),
              Caller caller = Caller::current()) {
  return asarray(elements, {std::ranges::size(elements)}, device, caller);
}

/// The same two from a list in braces.
template <Element T>
Array asarray(std::initializer_list<T> elements, const Shape& shape,
              const Device& device = default_device(), Caller caller = Caller::current()) {
  return asarray<std::initializer_list<T>>(elements, shape, device, caller);
}

template <Element T>
Array asarray(std::initializer_list<T> elements, const Device& device = default_device(),
              Caller caller = Caller::current()) {
  return asarray(elements, {elements.size()}, device, caller);
}

/// Without a type, a bool gives `bool_`, an integer `int64` and a floating value `float32`.
LANEFUSE_API Array full(const Shape& shape, Scalar value, std::optional<DType> type = {},
                        const Device& device = default_device(), Caller caller = Caller::current());

/// An array of no axes, with the type of the number.
template <class T>
  requires std::is_arithmetic_v<T>
Array asarray(T number, const Device& device = default_device(),
              Caller caller = Caller::current()) {
  return full({}, number, dtype_of<T>, device, caller);
}

/// One of these numbers everywhere.
LANEFUSE_API Array zeros(const Shape& shape, DType type = float32,
                         const Device& device = default_device(),
                         Caller caller = Caller::current());
LANEFUSE_API Array ones(const Shape& shape, DType type = float32,
                        const Device& device = default_device(), Caller caller = Caller::current());

/// These take the shape and device of `model`, and its type unless one is given.
LANEFUSE_API Array full_like(Input model, Scalar value, std::optional<DType> type = {});
LANEFUSE_API Array zeros_like(Input model, std::optional<DType> type = {});
LANEFUSE_API Array ones_like(Input model, std::optional<DType> type = {});

/// `start`, `start + step` and so on, short of `stop`. Without a type, integers give `int64` and
/// anything else `float32`.
LANEFUSE_API Array arange(Scalar start, Scalar stop, Scalar step = 1,
                          std::optional<DType> type = {}, const Device& device = default_device(),
                          Caller caller = Caller::current());
/// Counts from 0.
LANEFUSE_API Array arange(Scalar stop, std::optional<DType> type = {},
                          const Device& device = default_device(),
                          Caller caller = Caller::current());

/// `count` evenly spaced values, the first being `start` and the last `stop`.
LANEFUSE_API Array linspace(double start, double stop, Integer count, DType type = float32,
                            const Device& device = default_device(),
                            Caller caller = Caller::current());

/// For `linspace`.
struct LinspaceOptions {
  /// If false, the values are one step short of `stop`.
  bool endpoint = true;
};

LANEFUSE_API Array linspace(double start, double stop, Integer count,
                            const LinspaceOptions& options, DType type = float32,
                            const Device& device = default_device(),
                            Caller caller = Caller::current());

/// For `meshgrid`: as in a plot, or as in a matrix.
enum class GridIndexing : std::uint8_t { XY, IJ };

/// Each array, which has one axis, broadcast along an axis of its own. With `XY`, the first two
/// swap their axes, so that the first runs along a row.
LANEFUSE_API std::vector<Array> meshgrid(Inputs arrays, GridIndexing indexing = GridIndexing::XY);

/// Zeroes each matrix above, or below, diagonal `k`. The main one is 0, and those above it are
/// positive.
LANEFUSE_API Array tril(Input x, Integer k = 0);
LANEFUSE_API Array triu(Input x, Integer k = 0);

/// A matrix with ones on diagonal `k`, or on the main one.
LANEFUSE_API Array eye(Integer rows, Integer columns, Integer k, DType type = float32,
                       const Device& device = default_device(), Caller caller = Caller::current());
LANEFUSE_API Array eye(Integer rows, Integer columns, DType type = float32,
                       const Device& device = default_device(), Caller caller = Caller::current());
LANEFUSE_API Array eye(Integer order, DType type = float32, const Device& device = default_device(),
                       Caller caller = Caller::current());

/// Arrays are immutable, so there is nothing to gain by leaving one undefined: these give zeros.
inline Array empty(const Shape& shape, DType type = float32,
                   const Device& device = default_device(), Caller caller = Caller::current()) {
  return zeros(shape, type, device, caller);
}
inline Array empty_like(Input model, std::optional<DType> type = {}) {
  return zeros_like(std::move(model), type);
}

// The same functions with a default left out before a later argument.

inline Array full(const Shape& shape, Scalar value, const Device& device,
                  Caller caller = Caller::current()) {
  return full(shape, value, {}, device, caller);
}
inline Array zeros(const Shape& shape, const Device& device, Caller caller = Caller::current()) {
  return zeros(shape, float32, device, caller);
}
inline Array ones(const Shape& shape, const Device& device, Caller caller = Caller::current()) {
  return ones(shape, float32, device, caller);
}
inline Array empty(const Shape& shape, const Device& device, Caller caller = Caller::current()) {
  return empty(shape, float32, device, caller);
}
inline Array arange(Scalar stop, const Device& device, Caller caller = Caller::current()) {
  return arange(0, stop, 1, {}, device, caller);
}
inline Array arange(Scalar start, Scalar stop, const Device& device,
                    Caller caller = Caller::current()) {
  return arange(start, stop, 1, {}, device, caller);
}
inline Array arange(Scalar start, Scalar stop, Scalar step, const Device& device,
                    Caller caller = Caller::current()) {
  return arange(start, stop, step, {}, device, caller);
}
inline Array arange(Scalar start, Scalar stop, std::optional<DType> type,
                    const Device& device = default_device(), Caller caller = Caller::current()) {
  return arange(start, stop, 1, type, device, caller);
}
inline Array linspace(double start, double stop, Integer count, const Device& device,
                      Caller caller = Caller::current()) {
  return linspace(start, stop, count, float32, device, caller);
}
inline Array linspace(double start, double stop, Integer count, const LinspaceOptions& options,
                      const Device& device, Caller caller = Caller::current()) {
  return linspace(start, stop, count, options, float32, device, caller);
}
inline Array eye(Integer rows, Integer columns, Integer k, const Device& device,
                 Caller caller = Caller::current()) {
  return eye(rows, columns, k, float32, device, caller);
}
inline Array eye(Integer rows, Integer columns, const Device& device,
                 Caller caller = Caller::current()) {
  return eye(rows, columns, float32, device, caller);
}
inline Array eye(Integer order, const Device& device, Caller caller = Caller::current()) {
  return eye(order, order, float32, device, caller);
}

}  // namespace lanefuse
