#pragma once

// Where arrays meet kernels, buffers and an application's own memory.

#include <tuple>
#include <utility>
#include <vector>

#include <lanefuse/array.hpp>
#include <lanefuse/buffer.hpp>
#include <lanefuse/kernel.hpp>
#include <lanefuse/monoid.hpp>

namespace lanefuse {

namespace detail {

enum class Sharing : std::uint8_t { Copy, Share };

LANEFUSE_API Array array_from_buffer(const BufferHandle& buffer, DType type, const Shape& shape,
                                     Sharing sharing, Caller caller);
LANEFUSE_API BufferHandle buffer_from_array(const Input& x, DType type);
LANEFUSE_API std::vector<Array> map_recorded(const recording::FunctionHandle& function,
                                             std::vector<Operand> operands, Caller caller);

template <class Ignored>
using FloatFor = Val<float>;

}  // namespace detail

/// A copy of the buffer as it is now.
template <Element T>
Array asarray(const Buffer<T>& buffer, const Shape& shape, Caller caller = Caller::current()) {
  return detail::array_from_buffer(buffer.handle(), dtype_of<T>, shape, detail::Sharing::Copy,
                                   caller);
}
template <Element T>
Array asarray(const Buffer<T>& buffer, Caller caller = Caller::current()) {
  return asarray(buffer, {buffer.size()}, caller);
}

/// A copy of the elements in row-major order, converted to T as `astype` would.
template <Element T>
Buffer<T> to_buffer(Input x) {
  return Buffer<T>(detail::buffer_from_array(x, dtype_of<T>));
}

/// An array that shares the buffer's memory, as do its views. Do not write to the buffer until the
/// results that depend on it are evaluated. Lanefuse never writes to it.
template <Element T>
Array borrow(const Buffer<T>& buffer, const Shape& shape, Caller caller = Caller::current()) {
  return detail::array_from_buffer(buffer.handle(), dtype_of<T>, shape, detail::Sharing::Share,
                                   caller);
}
template <Element T>
Array borrow(const Buffer<T>& buffer, Caller caller = Caller::current()) {
  return borrow(buffer, {buffer.size()}, caller);
}

/// Applies a function in the kernel language to each element, fused like any other element-wise
/// operation: `lf::map([](lf::Float x, lf::Int n) { ...; return y; }, xs, ns)`. The operands are
/// arrays or host numbers; they broadcast, and must promote to the parameters' types. Parameters
/// declared `auto` are floats. A function that returns a tuple of Vals gives a tuple of arrays.
template <class F, std::convertible_to<Operand>... Rest>
auto map(F function, Operand first, Rest&&... rest) {
  const Caller caller = first.caller;
  if constexpr (!requires { std::function{function}; }) {
    const auto on_floats = [&](Val<float> x, detail::FloatFor<Rest>... others) {
      return function(x, others...);
    };
    return map(on_floats, std::move(first), std::forward<Rest>(rest)...);
  } else {
    std::vector<Operand> operands;
    operands.push_back(std::move(first));
    (operands.emplace_back(std::forward<Rest>(rest)), ...);
    std::vector<Array> results = detail::map_recorded(
        detail::record_element_function(function, caller), std::move(operands), caller);
    using Result = typename decltype(std::function{function})::result_type;
    if constexpr (requires { std::tuple_size<Result>::value; }) {
      return detail::to_tuple<std::tuple_size_v<Result>>(results);
    } else {
      return Array(std::move(results.front()));
    }
  }
}

}  // namespace lanefuse
