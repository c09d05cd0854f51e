#pragma once

// QPULib's vectors of 16 numbers or addresses, and their operators.

#include <bit>
#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include <lanefuse/qpulib/recording.hpp>

namespace lanefuse {

namespace qpulib {
template <class T>
class Expression;
template <class T>
class Variable;
}  // namespace qpulib

namespace detail::qpu {

template <class T>
inline constexpr Type type_of = std::same_as<T, bool>    ? Type::Bool
                                : std::same_as<T, int>   ? Type::Int
                                : std::same_as<T, float> ? Type::Float
                                                         : Type::Unsigned;
template <class T>
inline constexpr Type type_of<qpulib::Variable<T>*> =
    std::is_pointer_v<T> ? Type::Table : Type::Pointer;

/// A host number that can fill a vector of T. A float does not become an integer.
template <class N, class T>
concept LiteralFor =
    (std::same_as<T, int> || std::same_as<T, float>) &&
    (std::integral<N> || std::is_enum_v<N> || (std::floating_point<N> && std::same_as<T, float>));

template <class Result, class First, class... Rest>
qpulib::Expression<Result> operation(std::string_view op, const qpulib::Expression<First>& first,
                                     const Rest&... rest) {
  return {apply(op, type_of<Result>, {first.tree(), rest.tree()...}), first.place()};
}

/// The vector that starts at an address. QPULib's `*p` is a reference, so it must outlive the call.
template <class T>
qpulib::Variable<T>& element(const qpulib::Expression<qpulib::Variable<T>*>& address) {
  const auto kept = std::make_shared<qpulib::Variable<T>>(operation<T>("load", address).tree());
  keep(kept);
  return *kept;
}

}  // namespace detail::qpu

namespace qpulib {

/// A vector that is worked out anew by each statement that uses it. T is int, float, bool, or a
/// pointer to a Variable.
template <class T>
class Expression {
  using Place = detail::qpu::Place;

 public:
  /// Zero.
  Expression() : tree_(detail::qpu::constant(detail::qpu::type_of<T>, 0)) {}
  /// The same number in every lane.
  template <detail::qpu::LiteralFor<T> N>
  Expression(N number, Place place = Place::current())
      : Expression(detail::qpu::constant(detail::qpu::type_of<T>,
                                         std::bit_cast<std::uint32_t>(static_cast<T>(number))),
                   place) {}
  Expression(const Variable<T>& variable, Place place = Place::current())
      : Expression(variable.tree(), place) {}
  /// For Lanefuse's own use.
  Expression(detail::qpu::Tree tree, Place place) : tree_(std::move(tree)), place_(place) {}

  /// The 16 consecutive elements from lane 0's address on, to read or to assign to.
  auto& operator*() const
    requires std::is_pointer_v<T>
  {
    return detail::qpu::element(*this);
  }
  auto& operator[](const Expression<int>& index) const
    requires std::is_pointer_v<T>
  {
    return *(*this + index);
  }

  /// For Lanefuse's own use.
  [[nodiscard]] const detail::qpu::Tree& tree() const { return tree_; }
  [[nodiscard]] Place place() const { return place_; }

 private:
  detail::qpu::Tree tree_;
  Place place_;
};

/// A vector that can be assigned to: a variable of the kernel being compiled, or what `*p` names.
template <class T>
class Variable {
  using Place = detail::qpu::Place;
  static constexpr detail::qpu::Type type = detail::qpu::type_of<T>;

 public:
  /// Zero.
  Variable() : tree_(detail::qpu::variable(type, nullptr, {})) {}
  Variable(const Expression<T>& value)
      : tree_(detail::qpu::variable(type, value.tree(), value.place())) {}
  template <detail::qpu::LiteralFor<T> N>
  Variable(N number, Place place = Place::current()) : Variable(Expression<T>(number, place)) {}
  /// A new variable with the same value.
  Variable(const Variable& other, Place place = Place::current())
      : Variable(Expression<T>(other, place)) {}
  /// For Lanefuse's own use.
  explicit Variable(detail::qpu::Tree tree) : tree_(std::move(tree)) {}
  ~Variable() = default;

  /// Inside `Where`, these set only the lanes that it chose.
  Variable& operator=(const Expression<T>& value) {
    detail::qpu::assign(tree_, value.tree(), value.place());
    return *this;
  }
  // Were it const, `x = 0` would be ambiguous.
  // NOLINTNEXTLINE(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  Variable& operator=(Variable& other) {
    detail::qpu::assign(tree_, other.tree_);
    return *this;
  }

  void operator++(int)
    requires std::same_as<T, int>
  {
    *this = detail::qpu::operation<T>("add", Expression<T>(*this, {}), Expression<T>(1));
  }

  auto& operator*() const
    requires std::is_pointer_v<T>
  {
    return *Expression<T>(*this);
  }
  auto& operator[](const Expression<int>& index) const
    requires std::is_pointer_v<T>
  {
    return Expression<T>(*this)[index];
  }

  /// For Lanefuse's own use.
  [[nodiscard]] const detail::qpu::Tree& tree() const { return tree_; }

 private:
  detail::qpu::Tree tree_;
};

using Int = Variable<int>;
using Float = Variable<float>;
/// T is Int, Float, or a Ptr to one of them.
template <class T>
using Ptr = Variable<T*>;

using IntExpr = Expression<int>;
using FloatExpr = Expression<float>;
using BoolExpr = Expression<bool>;
template <class T>
using PtrExpr = Expression<T*>;

/// Moves each lane's address by whole elements.
template <class T>
PtrExpr<T> operator+(const PtrExpr<T>& pointer, const IntExpr& index) {
  return {detail::qpu::operation<T*>("ptr_add", pointer, index).tree(), index.place()};
}
template <class T>
PtrExpr<T> operator+(const Ptr<T>& pointer, const IntExpr& index) {
  return PtrExpr<T>(pointer) + index;
}

#define LANEFUSE_BINARY(name, op, Operand, Result, first, second)                              \
  inline Expression<Result> name(const Expression<Operand>& a, const Expression<Operand>& b) { \
    return detail::qpu::operation<Result>(op, first, second);                                  \
  }
#define LANEFUSE_ON_NUMBERS(T)                     \
  LANEFUSE_BINARY(operator+, "add", T, T, a, b)    \
  LANEFUSE_BINARY(operator-, "sub", T, T, a, b)    \
  LANEFUSE_BINARY(operator*, "mul", T, T, a, b)    \
  LANEFUSE_BINARY(min, "min", T, T, a, b)          \
  LANEFUSE_BINARY(max, "max", T, T, a, b)          \
  LANEFUSE_BINARY(operator==, "eq", T, bool, a, b) \
  LANEFUSE_BINARY(operator!=, "ne", T, bool, a, b) \
  LANEFUSE_BINARY(operator<, "lt", T, bool, a, b)  \
  LANEFUSE_BINARY(operator<=, "le", T, bool, a, b) \
  LANEFUSE_BINARY(operator>, "lt", T, bool, b, a)  \
  LANEFUSE_BINARY(operator>=, "le", T, bool, b, a)

LANEFUSE_ON_NUMBERS(int)
LANEFUSE_ON_NUMBERS(float)
// A shift's count is taken modulo 32, and `>>` extends the sign.
LANEFUSE_BINARY(operator<<, "shl", int, int, a, b)
LANEFUSE_BINARY(operator>>, "shr", int, int, a, b)
LANEFUSE_BINARY(operator&, "and", int, int, a, b)
LANEFUSE_BINARY(operator|, "or", int, int, a, b)
LANEFUSE_BINARY(operator^, "xor", int, int, a, b)
// Both sides are always worked out.
LANEFUSE_BINARY(operator&&, "and", bool, bool, a, b)
LANEFUSE_BINARY(operator||, "or", bool, bool, a, b)
#undef LANEFUSE_ON_NUMBERS
#undef LANEFUSE_BINARY

inline IntExpr operator~(const IntExpr& a) { return detail::qpu::operation<int>("not", a); }
inline BoolExpr operator!(const BoolExpr& a) { return detail::qpu::operation<bool>("not", a); }

/// Shifts zeros in.
inline IntExpr shr(const IntExpr& a, const IntExpr& count) {
  using detail::qpu::operation;
  const auto bits = [](const IntExpr& x) { return operation<unsigned>("cast", x); };
  return operation<int>("cast", operation<unsigned>("shr", bits(a), bits(count)));
}
/// Rotates each lane's bits to the right.
inline IntExpr ror(const IntExpr& a, const IntExpr& count) {
  return shr(a, count) | (a << (0 - count));
}

// NOLINTBEGIN(readability-identifier-naming): QPULib's names
/// Truncates and saturates.
inline IntExpr toInt(const FloatExpr& a) { return detail::qpu::operation<int>("cast", a); }
inline FloatExpr toFloat(const IntExpr& a) { return detail::qpu::operation<float>("cast", a); }
// NOLINTEND(readability-identifier-naming)

/// Moves each lane up by lane 0's `distance`, wrapping around.
inline IntExpr rotate(const IntExpr& a, const IntExpr& distance) {
  return detail::qpu::operation<int>("rotate", a, distance);
}
inline FloatExpr rotate(const FloatExpr& a, const IntExpr& distance) {
  return detail::qpu::operation<float>("rotate", a, distance);
}

}  // namespace qpulib

}  // namespace lanefuse
