#pragma once

// How a callable's parameters become a kernel's, and what a launch accepts for each. Nothing here
// is for users.

#include <functional>
#include <initializer_list>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

#include <lanefuse/buffer.hpp>
#include <lanefuse/kernel/ptr.hpp>

namespace lanefuse::detail {

template <class Function>
struct DecayedSignature;
template <class Result, class... P>
struct DecayedSignature<std::function<Result(P...)>> {
  using type = Result(std::remove_cvref_t<P>...);
};

/// Of a function or a lambda whose parameters name their types.
template <class F>
using SignatureOf = typename DecayedSignature<decltype(std::function{std::declval<F>()})>::type;

/// One argument of a launch. It refers to the caller's own, so it lasts only for the call.
struct LaunchArgument {
  recording::Term number = 0;
  const void* lanes = nullptr;
  const BufferHandle* buffer = nullptr;
  std::vector<BufferHandle> list = {};
};

/// Converts from exactly what a parameter of type P accepts.
template <class P>
struct ArgumentFor {
  static_assert(sizeof(P) == 0, "a kernel's parameters are Val<T>, Ptr<T> or Ptr<Ptr<T>>");
};

template <Element T>
struct ArgumentFor<Val<T>> : LaunchArgument {
  static constexpr recording::ParameterType type = {.type = value_type_of<T>};

  template <Element A>
    requires ConvertsTo<A, T>
  ArgumentFor(A value) : LaunchArgument{.number = value} {}
};

template <class T, int N>
struct ArgumentFor<Val<Vec<T, N>>> : LaunchArgument {
  static constexpr recording::ParameterType type = {.type = value_type_of<Vec<T, N>>};

  ArgumentFor(const Vec<T, N>& value) : LaunchArgument{.lanes = &value} {}
};

template <class T>
struct ArgumentFor<Ptr<T>> : LaunchArgument {
  using Item = std::remove_const_t<T>;
  static constexpr recording::ParameterType type = {recording::ParameterType::Kind::Buffer,
                                                    value_type_of<Item>, std::is_const_v<T>};

  ArgumentFor(const Buffer<Item>& value) : LaunchArgument{.buffer = &value.handle()} {}
};

template <class T>
struct ArgumentFor<Ptr<Ptr<T>>> : LaunchArgument {
  using Item = std::remove_const_t<T>;
  static constexpr recording::ParameterType type = {recording::ParameterType::Kind::List,
                                                    value_type_of<Item>, std::is_const_v<T>};

  template <std::ranges::input_range Range>
    requires std::convertible_to<std::ranges::range_reference_t<Range>, const Buffer<Item>&>
  ArgumentFor(Range&& buffers) {  // NOLINT(bugprone-forwarding-reference-overload): constrained
    for (const Buffer<Item>& entry : buffers) list.push_back(entry.handle());
  }
  ArgumentFor(std::initializer_list<Buffer<Item>> buffers)
      : ArgumentFor(std::ranges::subrange(buffers)) {}
};

template <class T>
struct ArgumentFor<Ptr<const Ptr<T>>> : ArgumentFor<Ptr<Ptr<T>>> {
  using ArgumentFor<Ptr<Ptr<T>>>::ArgumentFor;
};

template <class P>
P declare_parameter(recording::Place place) {
  const recording::Variable variable = recording::parameter(ArgumentFor<P>::type);
  if constexpr (is_ptr<P>) {
    return P(variable, place);
  } else {
    return P(variable);
  }
}

/// Declares the parameters, in order, and runs `body` on them.
template <class Result, class... P, class F>
Result call_with_parameters(Result (* /*signature*/)(P...), F& body,
                            [[maybe_unused]] recording::Place place) {
  std::tuple<P...> parameters{declare_parameter<P>(place)...};
  return std::apply(body, parameters);
}

/// Records `function`, which takes scalar Vals and gives one or a tuple of them, as IR with a
/// parameter for each argument and a result for each value. It throws InvalidArgument for what
/// only a whole kernel can do: `return_`, ids, barriers, subgroup operations and local memory.
template <class F>
recording::FunctionHandle record_element_function(
    F function, recording::Place place = recording::Place::current()) {
  std::vector<recording::Variable> results;
  const auto keep = [&]<class... R>(const Val<R>&... values) { results = {values.variable()...}; };
  const auto body = [&] {
    const auto returned =
        call_with_parameters(static_cast<SignatureOf<F>*>(nullptr), function, place);
    if constexpr (Recorded<decltype(returned)>) {
      keep(returned);
    } else {
      std::apply(keep, returned);
    }
  };
  return recording::element_function(body, results, place);
}

}  // namespace lanefuse::detail
