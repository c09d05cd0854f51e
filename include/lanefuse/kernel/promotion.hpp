#pragma once

// The type in which the kernel language combines its operands. Nothing here is for users.

#include <cstdint>
#include <tuple>
#include <type_traits>

#include <lanefuse/vec.hpp>

namespace lanefuse::detail {

/// A Val, or an element of memory.
template <class A>
concept Recorded = requires { typename A::recorded_type; };

/// An operand's type; it has no lanes if the operands do not go together.
struct OperandType : ValueType {
  bool host = false;
};

template <class A>
inline constexpr OperandType operand_type = {};
template <Element A>
inline constexpr OperandType operand_type<A> = {value_type_of<A>, true};
template <Recorded A>
inline constexpr OperandType operand_type<A> = {value_type_of<typename A::recorded_type>};

constexpr DType joined_element(OperandType a, OperandType b) {
  const auto kind = [](DType type) { return is_floating(type) ? 2 : is_integer(type) ? 1 : 0; };
  if (kind(a.element) != kind(b.element)) {
    return kind(a.element) > kind(b.element) ? a.element : b.element;
  }
  if (a.host != b.host) return a.host ? b.element : a.element;
  if (itemsize(a.element) != itemsize(b.element)) {
    return itemsize(a.element) > itemsize(b.element) ? a.element : b.element;
  }
  return is_unsigned_integer(a.element) ? a.element : b.element;
}

/// A float beats an integer, a Val beats a host number, the wider beats the narrower, and unsigned
/// beats signed. A scalar goes with any vector.
constexpr OperandType join(OperandType a, OperandType b) {
  const bool fit =
      a.lanes != 0 && b.lanes != 0 && (a.lanes == b.lanes || a.lanes == 1 || b.lanes == 1);
  return {{joined_element(a, b), fit ? std::max(a.lanes, b.lanes) : 0}, a.host && b.host};
}

template <class First, class... Rest>
inline constexpr OperandType common_operand = [] {
  OperandType type = operand_type<First>;
  ((type = join(type, operand_type<Rest>)), ...);
  return type;
}();

template <DType element>
using HostElement = std::tuple_element_t<
    static_cast<std::size_t>(element),
    std::tuple<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
               std::uint16_t, std::uint32_t, std::uint64_t, Half, float, double>>;

template <DType element, int lanes>
struct HostTypeFor {
  using type = Vec<HostElement<element>, lanes>;
};
template <DType element>
struct HostTypeFor<element, 1> {
  using type = HostElement<element>;
};
/// Clang works out a return type before it checks the constraints that rule these operands out.
template <DType element>
struct HostTypeFor<element, 0> {};

template <DType element, int lanes>
using HostType = typename HostTypeFor<element, lanes>::type;

/// Vals and host numbers that go together, at least one of them a Val.
template <class... A>
concept ValOperands = (Recorded<A> || ...) && (common_operand<A...>.lanes > 0);
template <class... A>
concept NumberOperands = ValOperands<A...> && (common_operand<A...>.element != bool_);
template <class... A>
concept IntegerOperands = ValOperands<A...> && is_integer(common_operand<A...>.element);
template <class... A>
concept BitOperands = ValOperands<A...> && (!is_floating(common_operand<A...>.element));

/// A scalar integer, recorded or on the host.
template <class A>
concept IntegerScalar = operand_type<A>.lanes == 1 && is_integer(operand_type<A>.element);

template <class... A>
using CommonType = HostType<common_operand<A...>.element, common_operand<A...>.lanes>;
/// Integers become float, as they do for arrays.
template <class... A>
using FloatingType =
    HostType<is_floating(common_operand<A...>.element) ? common_operand<A...>.element : float32,
             common_operand<A...>.lanes>;
template <class... A>
using MaskType = HostType<bool_, common_operand<A...>.lanes>;

/// Never a float to an integer, nor a number to a bool.
constexpr bool converts_implicitly(ValueType from, ValueType to) {
  if (from.lanes != 1 && from.lanes != to.lanes) return false;
  if (to.element == bool_) return from.element == bool_;
  return is_floating(to.element) || !is_floating(from.element);
}

template <class A, class T>
concept ConvertsTo = converts_implicitly(operand_type<A>, value_type_of<T>);

}  // namespace lanefuse::detail
