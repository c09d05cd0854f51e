#pragma once

// Control flow in the kernel language. Each body is a callable that is run once, to record it. A
// C++ `return` only ends that recording; a kernel leaves by `return_`, `break_` or `continue_`.

#include <concepts>
#include <source_location>
#include <type_traits>

#include <lanefuse/kernel/val.hpp>

namespace lanefuse {

namespace detail {

/// A value that it returned would be lost.
template <class F, class... A>
concept Statements = std::is_void_v<std::invoke_result_t<F&, A...>>;

template <class F>
concept Test = std::convertible_to<std::invoke_result_t<F&>, Bool>;

/// Host integers alone count in 32 bits, like `global_id`.
template <class... A>
using CounterType = HostElement<common_operand<A...>.host ? int32 : common_operand<A...>.element>;

}  // namespace detail

/// Runs `then` in the items where `condition` holds, and `otherwise` in the rest.
template <detail::Statements Then, detail::Statements Otherwise>
void if_(const Bool& condition, Then&& then, Otherwise&& otherwise,
         std::source_location place = std::source_location::current()) {
  detail::recording::branch(condition.variable(), [&] { then(); }, [&] { otherwise(); }, place);
}

/// Runs `then` in the items where `condition` holds.
template <detail::Statements Then>
void if_(const Bool& condition, Then&& then,
         std::source_location place = std::source_location::current()) {
  if_(condition, then, [] {}, place);
}

/// Runs `body` for as long as `test` gives true.
template <detail::Test Test, detail::Statements Body>
void while_(Test&& test, Body&& body,
            std::source_location place = std::source_location::current()) {
  detail::recording::Variable condition;
  detail::recording::loop_while([&] { condition = Bool(test()).variable(); }, condition,
                                [&] { body(); }, place);
}

/// Runs `body(k)` for k from `begin` up to but not including `end`, which are read once. A host
/// `step` below 0 counts down; a Val must be positive. The counter must not overflow its type.
template <detail::IntegerScalar Begin, detail::IntegerScalar End, detail::IntegerScalar Step,
          class Counter = detail::CounterType<Begin, End, Step>,
          detail::Statements<Val<Counter>> Body>
void for_(const Begin& begin, const End& end, const Step& step, Body&& body,
          std::source_location place = std::source_location::current()) {
  detail::recording::Variable counter;
  detail::recording::count(
      dtype_of<Counter>, detail::term(begin), detail::term(end), detail::term(step), counter,
      [&] { body(Val<Counter>(counter)); }, place);
}

/// As above, in steps of 1.
template <detail::IntegerScalar Begin, detail::IntegerScalar End,
          detail::Statements<Val<detail::CounterType<Begin, End>>> Body>
void for_(const Begin& begin, const End& end, Body&& body,
          std::source_location place = std::source_location::current()) {
  for_(begin, end, 1, body, place);
}

/// Leaves the innermost `for_` or `while_`.
LANEFUSE_API void break_();
/// Goes on to the next round of the innermost `for_` or `while_`.
LANEFUSE_API void continue_();
/// Ends this work-item.
LANEFUSE_API void return_(std::source_location place = std::source_location::current());

/// `first && second()`: the second runs only where the first is true.
template <detail::Test Test>
Bool and_(const Bool& first, Test&& second,
          std::source_location place = std::source_location::current()) {
  Bool result = first;
  if_(first, [&] { result = second(); }, place);
  return result;
}

/// `first || second()`: the second runs only where the first is false.
template <detail::Test Test>
Bool or_(const Bool& first, Test&& second,
         std::source_location place = std::source_location::current()) {
  Bool result = first;
  if_(first, [] {}, [&] { result = second(); }, place);
  return result;
}

}  // namespace lanefuse
