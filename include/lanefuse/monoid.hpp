#pragma once

#include <functional>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <lanefuse/array.hpp>

namespace lanefuse {

namespace detail {

struct MonoidAccess;

enum class BuiltinMonoid : std::uint8_t { None, Add, Mul, Min, Max, And, Or, Xor, ArgMin, ArgMax };

template <class Ignored>
using ArrayFor = Array;

template <std::size_t N>
auto to_tuple(std::span<const Array> arrays) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::tuple{arrays[I]...};
  }(std::make_index_sequence<N>{});
}

}  // namespace detail

/// An associative operator with a neutral element. The operator is written with element-wise
/// functions on arrays of no axes, and is traced into the kernel, once for each type of data. So
/// what it captures is frozen. The neutral element takes the type of the data.
class LANEFUSE_API Monoid {
 public:
  using Parts = std::span<const Array>;
  using Function = std::function<std::vector<Array>(Parts a, Parts b)>;

  /// `Monoid{0, [](Array a, Array b) { return a + b; }}`
  /// F is unconstrained, since testing a generic lambda meant for tuples would be a hard error.
  template <class F>
  Monoid(Scalar neutral, F combine)
      : Monoid(std::vector{neutral}, [combine](Parts a, Parts b) mutable {
          return std::vector<Array>{combine(a[0], b[0])};
        }) {}

  /// Over tuples: `combine` takes two std::tuples of arrays and returns one.
  template <class... Numbers, class F>
  Monoid(std::tuple<Numbers...> neutral, F combine)
      : Monoid(
            std::apply([](auto... parts) { return std::vector<Scalar>{parts...}; }, neutral),
            [combine](Parts a, Parts b) mutable {
              constexpr std::size_t count = sizeof...(Numbers);
              return Inputs(combine(detail::to_tuple<count>(a), detail::to_tuple<count>(b))).arrays;
            }) {}

  /// Over tuples whose length is known only at run time.
  Monoid(std::vector<Scalar> neutral, Function combine);

  /// For Lanefuse's own use; see the namespace `monoid`.
  explicit Monoid(detail::BuiltinMonoid builtin) : builtin_(builtin) {}

  /// A copy with the promise that the operands may swap, which allows faster kernels. Without it,
  /// elements are combined in order unless the operator is plainly symmetric.
  [[nodiscard]] Monoid commutative() const {
    Monoid promised = *this;
    promised.commutative_ = true;
    return promised;
  }

 private:
  friend struct detail::MonoidAccess;

  struct Definition;
  std::shared_ptr<Definition> definition_;
  detail::BuiltinMonoid builtin_ = detail::BuiltinMonoid::None;
  bool commutative_ = false;
};

namespace monoid {

/// These keep the type of the data. NaN propagates through `min` and `max`.
inline const Monoid add{detail::BuiltinMonoid::Add};
inline const Monoid multiply{detail::BuiltinMonoid::Mul};
inline const Monoid min{detail::BuiltinMonoid::Min};
inline const Monoid max{detail::BuiltinMonoid::Max};
/// On integers and bools.
inline const Monoid bitwise_and{detail::BuiltinMonoid::And};
inline const Monoid bitwise_or{detail::BuiltinMonoid::Or};
inline const Monoid bitwise_xor{detail::BuiltinMonoid::Xor};
/// On (value, index) pairs. NaN wins, and of equal values the lower index.
inline const Monoid argmin{detail::BuiltinMonoid::ArgMin};
inline const Monoid argmax{detail::BuiltinMonoid::ArgMax};

}  // namespace monoid

}  // namespace lanefuse
