#pragma once

#include <array>
#include <functional>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <lanefuse/array.hpp>
#include <lanefuse/leaves.hpp>

namespace lanefuse {

namespace detail {

/// The traces and plans of one compiled function.
class LANEFUSE_API TraceCache {
 public:
  using Body = Leaves (*)(void* function, Leaves arguments);

  TraceCache();
  Leaves call(Body body, void* function, Leaves arguments) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

template <class Result, class... Parameters>
std::tuple<std::decay_t<Parameters>...> parameters_of(std::function<Result(Parameters...)>);

/// F's parameter types, or none if it is generic.
template <class F>
struct Declared {
  using Types = std::tuple<>;
};
template <class F>
  requires requires(F function) { std::function{function}; }
struct Declared<F> {
  using Types = decltype(parameters_of(std::function{std::declval<F>()}));
};

/// The type in which argument N reaches F: its declared one, else an array for a host number.
template <class F, std::size_t N, class Argument>
struct Received {
  using Type = std::conditional_t<std::is_arithmetic_v<Argument>, Array, Argument>;
};
template <class F, std::size_t N, class Argument>
  requires requires(F function) { std::function{function}; }
struct Received<F, N, Argument> {
  using Type = std::tuple_element_t<N, typename Declared<F>::Types>;
};

}  // namespace detail

/// What `compile` returns. Copies share their traces, and any thread may call one.
template <class F, class Parameters = typename detail::Declared<F>::Types>
class Compiled;

template <class F, class... Parameters>
class Compiled<F, std::tuple<Parameters...>> {
 public:
  explicit Compiled(F function) : function_(std::make_shared<F>(std::move(function))) {}

  /// Runs the function's kernels and returns evaluated arrays. A host number passed for an Array
  /// parameter may change freely, and takes the type of each array that it meets; one passed for a
  /// numeric parameter is traced once for each value.
  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    return call(std::index_sequence_for<Arguments...>{}, std::forward<Arguments>(arguments)...);
  }

  /// For arguments in braces, which have no type to deduce.
  auto operator()(
      std::conditional_t<std::is_same_v<Parameters, Array>, Operand, Parameters>... arguments) const
    requires(sizeof...(Parameters) > 0)
  {
    return call(std::index_sequence_for<Parameters...>{}, std::move(arguments)...);
  }

 private:
  template <std::size_t... N, class... Arguments>
  auto call(std::index_sequence<N...> /*positions*/, Arguments&&... arguments) const {
    using Received = std::tuple<typename detail::Received<F, N, std::decay_t<Arguments>>::Type...>;
    using Result = std::decay_t<decltype(std::apply(*function_, std::declval<Received>()))>;
    detail::Leaves leaves;
    leaves.arrays.reserve(sizeof...(N));
    (pass<std::tuple_element_t<N, Received>>(std::forward<Arguments>(arguments), leaves), ...);
    detail::Leaves results = traces_.call(&trace<Result, Received>,
                                          static_cast<void*>(function_.get()), std::move(leaves));
    return detail::LeafReader(results).read<Result>();
  }

  template <class Result, class Received>
  static detail::Leaves trace(void* function, detail::Leaves arguments) {
    Received received = detail::LeafReader(arguments).read<Received>();
    detail::Leaves results;
    detail::flatten<Result>(std::apply(*static_cast<F*>(function), std::move(received)), results);
    return results;
  }

  template <class Parameter, class Argument>
  static void pass(Argument&& argument, detail::Leaves& leaves) {
    using Given = std::decay_t<Argument>;
    static_assert(!std::is_integral_v<Parameter> || !std::is_floating_point_v<Given>,
                  "a floating argument for an integer parameter would lose its fraction");
    if constexpr (std::is_same_v<Parameter, Array> && !std::is_same_v<Given, Array>) {
      Operand operand(std::forward<Argument>(argument));
      if (operand.scalar) leaves.scalars.emplace_back(leaves.arrays.size(), *operand.scalar);
      leaves.arrays.push_back(std::move(operand.array));
    } else if constexpr (detail::TupleLike<Parameter> && detail::TupleLike<Given>) {
      static_assert(std::tuple_size_v<Parameter> == std::tuple_size_v<Given>);
      [&]<std::size_t... N>(std::index_sequence<N...>) {
        (pass<std::tuple_element_t<N, Parameter>>(std::get<N>(static_cast<Argument&&>(argument)),
                                                  leaves),
         ...);
      }(std::make_index_sequence<std::tuple_size_v<Given>>{});
    } else {
      detail::flatten<Parameter>(std::forward<Argument>(argument), leaves);
    }
  }

  std::shared_ptr<F> function_;
  detail::TraceCache traces_;
};

/// Traces `function` once for each combination of argument types, shapes and device, and from then
/// on replays its kernels with no graph or planning. Arguments and results are arrays, or tuples,
/// vectors and maps of them. Captured values are frozen, so pass whatever changes. Reading an array
/// while tracing throws.
template <class F>
Compiled<F> compile(F function) {
  return Compiled<F>(std::move(function));
}

}  // namespace lanefuse
