#pragma once

// Reverse-mode gradients. A gradient is an ordinary lazy array: it fuses with the work around it,
// can be compiled, and can be differentiated again.

#include <functional>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <lanefuse/array.hpp>
#include <lanefuse/leaves.hpp>

namespace lanefuse {

namespace detail {

/// What one call of a function did with its watched arguments.
class LANEFUSE_API Derivation {
 public:
  using Body = std::function<Leaves(Leaves arguments)>;

  /// Calls `body` with aliases of `arguments`, and leaves what it returns in `results`.
  Derivation(const char* operation, Caller caller, Leaves arguments, const Body& body,
             Leaves& results);

  /// The cotangents of the arguments, for those of the results.
  [[nodiscard]] Leaves pull_back(Leaves cotangents, Caller caller) const;
  /// The same for a single result of one element, whose cotangent is 1.
  [[nodiscard]] Leaves gradients() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Whether a gradient that is being taken, on any thread, can flow through `x`.
LANEFUSE_API bool carries_gradient(const Array& x);

/// A single type as itself, and several as a tuple.
template <class... Types>
using OneOrTuple =
    std::conditional_t<sizeof...(Types) == 1, std::tuple_element_t<0, std::tuple<Types...>>,
                       std::tuple<Types...>>;

template <class... Parts>
Leaves leaves_of(Parts... parts) {
  static_assert((!std::is_arithmetic_v<Parts> && ...),
                "a host number has no gradient; make it an array with lf::asarray");
  Leaves leaves;
  (flatten(std::move(parts), leaves), ...);
  return leaves;
}

/// Part of `watched` if N is among the positions, and else `other`.
template <std::size_t N, std::size_t... Positions, class Watched, class Other>
decltype(auto) argument_at(Watched& watched, Other&& other) {
  if constexpr (((N == Positions) || ...)) {
    constexpr std::size_t positions[] = {Positions...};
    constexpr std::size_t k = [&] {
      std::size_t found = 0;
      while (positions[found] != N) ++found;
      return found;
    }();
    return std::move(std::get<k>(watched));
  } else {
    return std::forward<Other>(other);
  }
}

template <bool with_value, class F, std::size_t... Positions>
class Differentiator {
 public:
  Differentiator(F function, Caller caller) : function_(std::move(function)), caller_(caller) {}

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    static_assert(((Positions < sizeof...(Arguments)) && ...),
                  "the function is given too few arguments for the positions asked for");
    return call(std::index_sequence_for<Arguments...>{}, std::forward<Arguments>(arguments)...);
  }

 private:
  template <std::size_t N>
  static constexpr std::size_t times_asked = ((N == Positions ? 1 : 0) + ...);
  static_assert(((times_asked<Positions> == 1) && ...), "a position is asked for twice");

  template <std::size_t... N, class... Arguments>
  auto call(std::index_sequence<N...> /*all*/, Arguments&&... arguments) const {
    using Given = std::tuple<std::decay_t<Arguments>...>;
    using Watched = std::tuple<std::tuple_element_t<Positions, Given>...>;
    using Result = std::decay_t<std::invoke_result_t<F&, Arguments...>>;
    static_assert(std::is_same_v<Result, Array> || (with_value && TupleLike<Result>),
                  "the function must return an Array; value_and_grad also takes a tuple or pair "
                  "that begins with one");
    std::optional<Result> value;
    const auto body = [&](Leaves aliases) {
      Watched watched = LeafReader(aliases).read<Watched>();
      value.emplace(
          function_(argument_at<N, Positions...>(watched, std::forward<Arguments>(arguments))...));
      if constexpr (TupleLike<Result>) {
        return leaves_of<Array>(std::get<0>(*value));
      } else {
        return leaves_of(*value);
      }
    };
    Leaves loss;
    Leaves gradients =
        Derivation(with_value ? "value_and_grad" : "grad", caller_,
                   leaves_of(std::get<Positions>(std::tie(arguments...))...), body, loss)
            .gradients();
    auto gradient =
        LeafReader(gradients).read<OneOrTuple<std::tuple_element_t<Positions, Given>...>>();
    if constexpr (with_value) {
      return std::pair(std::move(*value), std::move(gradient));
    } else {
      return gradient;
    }
  }

  mutable F function_;
  Caller caller_;
};

/// Keeps the parameters that a function declares, for braces and for `compile`.
template <class Generic, class Result, class... Parameters>
auto with_parameters(Generic generic, std::function<Result(Parameters...)>* /*signature*/) {
  return [generic = std::move(generic)](Parameters... arguments) {
    return generic(std::forward<Parameters>(arguments)...);
  };
}

template <bool with_value, std::size_t... Positions, class F>
auto differentiate(F function, Caller caller) {
  if constexpr (sizeof...(Positions) == 0) {
    return differentiate<with_value, 0>(std::move(function), caller);
  } else if constexpr (requires { std::function{function}; }) {
    using Signature = decltype(std::function{function});
    return with_parameters(Differentiator<with_value, F, Positions...>(std::move(function), caller),
                           static_cast<Signature*>(nullptr));
  } else {
    return Differentiator<with_value, F, Positions...>(std::move(function), caller);
  }
}

}  // namespace detail

/// A function with the same parameters, which gives the gradient of `function`'s result with
/// respect to its first argument. That result is an array of one floating element. The argument is
/// a floating array, or a tuple, vector or map of them, and the gradient has the same form.
/// `grad<1>(f)` is with respect to the second argument, and `grad<0, 2>(f)` gives a tuple.
template <std::size_t... Positions, class F>
auto grad(F function, Caller caller = Caller::current()) {
  return detail::differentiate<false, Positions...>(std::move(function), caller);
}

/// As `grad`, but it gives the pair (result, gradient). `function` may also return a tuple or pair
/// whose first part is differentiated, and whose others are passed on.
template <std::size_t... Positions, class F>
auto value_and_grad(F function, Caller caller = Caller::current()) {
  return detail::differentiate<true, Positions...>(std::move(function), caller);
}

/// Multiplies by the transposed Jacobian of a function, at the arguments that `vjp` was given. It
/// keeps every array that the function made from them, and may be called any number of times.
template <class Result, class Cotangents>
class Pullback {
 public:
  explicit Pullback(detail::Derivation derivation) : derivation_(std::move(derivation)) {}

  /// `cotangent` has the form and shapes of the result. Those of integer results are ignored.
  Cotangents operator()(Result cotangent, Caller caller = Caller::current()) const {
    detail::Leaves leaves = derivation_.pull_back(detail::leaves_of(std::move(cotangent)), caller);
    return detail::LeafReader(leaves).read<Cotangents>();
  }

 private:
  detail::Derivation derivation_;
};

/// Calls `function`, and gives the pair (result, pullback). The pullback gives the cotangent of the
/// only argument, or a tuple of one for each.
template <class F, class First, class... Rest>
auto vjp(F&& function, First first, Rest... rest) {
  using Result = std::decay_t<std::invoke_result_t<F&, First, Rest...>>;
  const auto body = [&](detail::Leaves aliases) {
    return detail::leaves_of(
        std::apply(function, detail::LeafReader(aliases).read<std::tuple<First, Rest...>>()));
  };
  detail::Leaves results;
  const Pullback<Result, detail::OneOrTuple<First, Rest...>> pullback(
      {"vjp", Caller(), detail::leaves_of(std::move(first), std::move(rest)...), body, results});
  return std::pair(detail::LeafReader(results).read<Result>(), pullback);
}

/// The same elements, which gradients treat as constant.
LANEFUSE_API Array stop_gradient(Input x);

/// From the cotangent of a result to one for each input, of that input's shape. An Array that holds
/// nothing stands for zero.
using GradientRule = std::function<std::vector<Array>(const Array& cotangent)>;

/// The elements of `result`, whose gradient reaches `inputs` through `rule` alone, however they
/// were computed. `rule` runs after the function has returned, so it should capture by value.
LANEFUSE_API Array custom_gradient(Input result, Inputs inputs, GradientRule rule);

}  // namespace lanefuse
