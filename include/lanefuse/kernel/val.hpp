#pragma once

// Values of the kernel language, and their conversions.

#include <array>
#include <cstdint>
#include <tuple>

#include <lanefuse/kernel/promotion.hpp>
#include <lanefuse/kernel/recording.hpp>

namespace lanefuse {

namespace detail {

template <class A>
recording::Term term(const A& operand) {
  if constexpr (Recorded<A>) {
    return operand.variable();
  } else {
    return operand;
  }
}

}  // namespace detail

/// A variable of the kernel being recorded. It can be used only in the body that made it and in
/// those nested there; anywhere else, using it throws InvalidArgument.
template <KernelType T>
class Val {
  static constexpr detail::ValueType type = detail::value_type_of<T>;
  using Lane = detail::HostElement<type.element>;

 public:
  /// The type of the value on the host.
  using recorded_type = T;

  /// Zero.
  Val() : variable_(detail::recording::convert(type, 0)) {}
  /// A new variable with the same value.
  Val(const Val& other) : variable_(detail::recording::copy(other.variable_)) {}
  ~Val() = default;

  /// From another Val or a host number; a scalar fills every lane. A host number that does not fit
  /// throws OverflowError. A float does not become an integer, nor a number a bool, without `cast`.
  template <detail::ConvertsTo<T> A>
  Val(const A& value) : variable_(detail::recording::convert(type, detail::term(value))) {}

  /// A vector from one scalar for each lane.
  template <detail::ConvertsTo<Lane>... A>
    requires(type.lanes > 1 && sizeof...(A) == type.lanes)
  Val(const A&... lanes)
      : variable_(detail::recording::pack(type, std::array{detail::term(lanes)...})) {}

  /// A vector from the host.
  template <class E, int N>
    requires std::same_as<Vec<E, N>, T>
  Val(const Vec<E, N>& lanes)
      : Val(std::make_from_tuple<Val>(static_cast<const std::array<E, N>&>(lanes))) {}

  /// For Lanefuse's own use.
  explicit Val(detail::recording::Variable variable) : variable_(variable) {}

  /// Sets the variable when the kernel gets here.
  Val& operator=(const Val& other) & {  // NOLINT(bugprone-unhandled-self-assignment): harmless
    detail::recording::assign(variable_, other.variable_);
    return *this;
  }

  /// A C++ `if` would choose once, while recording. Use `if_`, `while_` or `select`.
  explicit operator bool() const = delete;

  /// A lane of a vector. A host index out of range throws IndexError; a Val wraps around.
  template <detail::IntegerScalar I>
    requires(type.lanes > 1)
  Val<Lane> operator[](const I& lane) const {
    return Val<Lane>(detail::recording::extract(variable_, detail::term(lane)));
  }

  /// Replaces a lane of a vector.
  template <detail::IntegerScalar I, detail::ConvertsTo<Lane> A>
    requires(type.lanes > 1)
  void set(const I& lane, const A& value) & {
    *this =
        Val(detail::recording::insert(variable_, detail::term(lane), Val<Lane>(value).variable()));
  }

  /// For Lanefuse's own use.
  [[nodiscard]] detail::recording::Variable variable() const { return variable_; }

 private:
  detail::recording::Variable variable_;
};

/// The common kinds of Val.
using Bool = Val<bool>;
using Int = Val<std::int32_t>;
using UInt = Val<std::uint32_t>;
using Long = Val<std::int64_t>;
using ULong = Val<std::uint64_t>;
using Float = Val<float>;
using Double = Val<double>;

namespace detail {

/// The operation of IR text called `op`, on operands converted to `Operands`.
template <class Operands, class Result = Operands, class... A>
Val<Result> record_operation(std::string_view op, const A&... operands) {
  return Val<Result>(recording::apply(op, value_type_of<Operands>, {term(operands)...}));
}

}  // namespace detail

/// Converts each lane. Integers wrap; a float truncates and saturates, NaN giving 0; a number
/// becomes true unless it is 0.
template <KernelType T, class U>
  requires(detail::value_type_of<T>.lanes == detail::value_type_of<U>.lanes)
Val<T> cast(const Val<U>& value) {
  return Val<T>(detail::recording::convert(detail::value_type_of<T>, value.variable()));
}

/// The same bytes as another type of the same size.
template <KernelType T, class U>
  requires(sizeof(T) == sizeof(U) && detail::NumberOperands<Val<T>> &&
           detail::NumberOperands<Val<U>>)
Val<T> bitcast(const Val<U>& value) {
  return Val<T>(detail::recording::bitcast(detail::value_type_of<T>, value.variable()));
}

/// Chooses, lane by lane if the condition is a vector. Both choices are evaluated, loads included.
template <class C, class A, class B>
  requires(detail::value_type_of<C>.element == bool_ && detail::ValOperands<Val<C>, A, B>)
auto select(const Val<C>& condition, const A& if_true, const B& if_false) {
  using Result = Val<detail::HostType<detail::common_operand<A, B>.element,
                                      detail::common_operand<Val<C>, A, B>.lanes>>;
  return Result(detail::recording::select(condition.variable(), Result(if_true).variable(),
                                          Result(if_false).variable()));
}

/// Joins the lanes of a vector.
template <class T, int N>
Val<T> reduce_lanes(const Val<Vec<T, N>>& vector, Combine combine = Combine::Add) {
  return Val<T>(detail::recording::reduce_lanes(combine, vector.variable()));
}

/// Whether any lane is true.
template <int N>
Bool any(const Val<Vec<bool, N>>& lanes) {
  return reduce_lanes(lanes, Combine::Or);
}

/// Whether every lane is true.
template <int N>
Bool all(const Val<Vec<bool, N>>& lanes) {
  return reduce_lanes(lanes, Combine::And);
}

}  // namespace lanefuse
