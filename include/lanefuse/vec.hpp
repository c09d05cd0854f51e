#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include <lanefuse/dtype.hpp>

namespace lanefuse {

/// A short vector on the host: an element of a Buffer, or a kernel's argument. Its lanes are
/// packed, and it is aligned to its size, up to 16 bytes, unless it has three.
template <Element T, int N>
  requires(N == 2 || N == 3 || N == 4 || N == 8 || N == 16)
struct alignas(N == 3 ? sizeof(T) : std::min<std::size_t>(N * sizeof(T), 16)) Vec
    : std::array<T, N> {};

namespace detail {

/// A scalar or a short vector.
struct ValueType {
  DType element = DType::Bool;
  int lanes = 0;

  friend constexpr bool operator==(ValueType, ValueType) = default;
};

/// Has no lanes unless kernels can hold a T.
template <class T>
inline constexpr ValueType value_type_of = {};
template <Element T>
inline constexpr ValueType value_type_of<T> = {dtype_of<T>, 1};
template <class T, int N>
inline constexpr ValueType value_type_of<Vec<T, N>> = {dtype_of<T>, N};

}  // namespace detail

/// What a Val or a Buffer can hold: an Element, or a Vec of one.
template <class T>
concept KernelType = std::same_as<T, std::remove_cv_t<T>> && (detail::value_type_of<T>.lanes > 0);

}  // namespace lanefuse
