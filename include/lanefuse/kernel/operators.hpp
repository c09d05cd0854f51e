#pragma once

// The operators on Vals. They work lane by lane, and either side may be a host number, which takes
// the Val's type. Integers wrap and are not promoted to int. `/` and `%` truncate, and give 0 for
// an integer divisor of 0. A shift's count is taken modulo the width. Comparisons of signed with
// unsigned integers are exact.

#include <type_traits>
#include <utility>

#include <lanefuse/kernel/val.hpp>

namespace lanefuse {

namespace detail {

template <class A, class B>
concept ShiftOperands = IntegerOperands<A, B> && is_integer(operand_type<A>.element);

/// The left operand's element type, whatever the count's.
template <class A, class B>
using ShiftType = HostType<operand_type<A>.element, common_operand<A, B>.lanes>;

template <class A>
concept RecordedReference = Recorded<std::remove_reference_t<A>>;

template <class A>
concept Steppable = RecordedReference<A> && requires(A&& a) { std::forward<A>(a) += 1; };

}  // namespace detail

#define LANEFUSE_ARITHMETIC(symbol, op, Operands, Type)                       \
  template <class A, class B>                                                 \
    requires detail::Operands<A, B>                                           \
  Val<detail::Type<A, B>> operator symbol(const A & a, const B & b) {         \
    return detail::record_operation<detail::Type<A, B>>(op, a, b);            \
  }                                                                           \
  template <detail::RecordedReference A, class B>                             \
    requires requires(A&& a, const B& b) { std::forward<A>(a) = a symbol b; } \
  decltype(auto) operator symbol##=(A&& a, const B& b) {                      \
    return std::forward<A>(a) = a symbol b;                                   \
  }

LANEFUSE_ARITHMETIC(+, "add", NumberOperands, CommonType)
LANEFUSE_ARITHMETIC(-, "sub", NumberOperands, CommonType)
LANEFUSE_ARITHMETIC(*, "mul", NumberOperands, CommonType)
LANEFUSE_ARITHMETIC(/, "div", NumberOperands, CommonType)
LANEFUSE_ARITHMETIC(%, "rem", NumberOperands, CommonType)
LANEFUSE_ARITHMETIC(&, "and", BitOperands, CommonType)
LANEFUSE_ARITHMETIC(|, "or", BitOperands, CommonType)
LANEFUSE_ARITHMETIC(^, "xor", BitOperands, CommonType)
LANEFUSE_ARITHMETIC(<<, "shl", ShiftOperands, ShiftType)
LANEFUSE_ARITHMETIC(>>, "shr", ShiftOperands, ShiftType)
#undef LANEFUSE_ARITHMETIC

#define LANEFUSE_COMPARISON(symbol, op, first, second)                                           \
  template <class A, class B>                                                                    \
    requires detail::ValOperands<A, B>                                                           \
  Val<detail::MaskType<A, B>> operator symbol(const A & a, const B & b) {                        \
    return detail::record_operation<detail::CommonType<A, B>, detail::MaskType<A, B>>(op, first, \
                                                                                      second);   \
  }

LANEFUSE_COMPARISON(==, "eq", a, b)
LANEFUSE_COMPARISON(!=, "ne", a, b)
LANEFUSE_COMPARISON(<, "lt", a, b)
LANEFUSE_COMPARISON(<=, "le", a, b)
LANEFUSE_COMPARISON(>, "lt", b, a)
LANEFUSE_COMPARISON(>=, "le", b, a)
#undef LANEFUSE_COMPARISON

template <detail::NumberOperands A>
Val<detail::CommonType<A>> operator+(const A& a) {
  return a;
}

template <detail::NumberOperands A>
Val<detail::CommonType<A>> operator-(const A& a) {
  return detail::record_operation<detail::CommonType<A>>("neg", a);
}

template <detail::IntegerOperands A>
Val<detail::CommonType<A>> operator~(const A& a) {
  return detail::record_operation<detail::CommonType<A>>("not", a);
}

template <detail::ValOperands A>
Val<detail::MaskType<A>> operator!(const A& a) {
  return a == false;
}

template <detail::Steppable A>
decltype(auto) operator++(A&& a) {
  return std::forward<A>(a) += 1;
}

template <detail::Steppable A>
auto operator++(A&& a, int) {
  auto before = +a;
  std::forward<A>(a) += 1;
  return before;
}

template <detail::Steppable A>
decltype(auto) operator--(A&& a) {
  return std::forward<A>(a) -= 1;
}

template <detail::Steppable A>
auto operator--(A&& a, int) {
  auto before = +a;
  std::forward<A>(a) -= 1;
  return before;
}

/// These could not skip their right side. Use `&` and `|`, or `and_` and `or_`.
template <class A, class B>
  requires(detail::Recorded<A> || detail::Recorded<B>)
void operator&&(const A&, const B&) = delete;
template <class A, class B>
  requires(detail::Recorded<A> || detail::Recorded<B>)
void operator||(const A&, const B&) = delete;

}  // namespace lanefuse
