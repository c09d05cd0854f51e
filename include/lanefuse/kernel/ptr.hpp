#pragma once

// Pointers and memory in the kernel language. As in C, nothing checks an address, except on the
// `check` device.

#include <cstdint>
#include <string_view>
#include <type_traits>

#include <lanefuse/kernel/operators.hpp>

namespace lanefuse {

template <class T>
class Ptr;

namespace detail {

/// An index, and the line that used it: an operator cannot have a parameter for its caller.
struct PlacedIndex {
  template <IntegerScalar I>
  PlacedIndex(const I& index, recording::Place place = recording::Place::current())
      : value(term(index)), place(place) {}

  recording::Term value;
  recording::Place place;
};

template <class T>
inline constexpr bool is_ptr = false;
template <class T>
inline constexpr bool is_ptr<Ptr<T>> = true;

}  // namespace detail

/// What `p[i]` and `*p` give. Assigning to that expression stores. Given a name, as in
/// `auto t = p[i]`, it is a variable like any other, which holds what was loaded at that point.
template <KernelType T>
class Ref : public Val<T> {
 public:
  /// For Lanefuse's own use.
  Ref(detail::recording::Variable pointer, detail::recording::Place place)
      : Val<T>(detail::recording::load(detail::value_type_of<T>, pointer, alignof(T), place)),
        pointer_(pointer),
        place_(place) {}
  Ref(const Ref&) = default;
  ~Ref() = default;

  /// Sets the variable, and leaves memory as it is.
  template <std::convertible_to<Val<T>> A>
  Ref& operator=(const A& value) & {
    Val<T>::operator=(value);
    return *this;
  }
  Ref& operator=(const Ref&) & = default;

  /// Stores, and gives the value stored.
  Val<T> operator=(const Val<T>& value) && {
    detail::recording::retract_load(this->variable());
    detail::recording::store(pointer_, value.variable(), alignof(T), place_);
    return value;
  }

  /// The element's address, as in `&p[i]`.
  Ptr<T> operator&() && {
    detail::recording::retract_load(this->variable());
    return Ptr<T>(detail::recording::copy(pointer_), place_);
  }

 private:
  detail::recording::Variable pointer_;
  detail::recording::Place place_;
};

/// A pointer variable. T is a KernelType, const if it is only read; or, for a list of buffers,
/// another Ptr. A variable keeps to the memory that it first pointed into: buffers, local or
/// private.
template <class T>
class Ptr {
  using Variable = detail::recording::Variable;
  using Place = detail::recording::Place;
  using Pointee = std::remove_const_t<T>;
  static_assert(KernelType<Pointee> || detail::is_ptr<Pointee>);
  static constexpr int stride = detail::is_ptr<Pointee> ? sizeof(void*) : sizeof(T);

 public:
  /// Null, until it is assigned a pointer into a buffer.
  Ptr(Place place = Place::current()) : Ptr(detail::recording::null_pointer(), place) {}
  /// A new variable with the same address.
  Ptr(const Ptr& other) : Ptr(detail::recording::copy(other.variable_), other.place_) {}
  /// A read-only view.
  template <std::same_as<Pointee> U>
    requires std::is_const_v<T>
  Ptr(const Ptr<U>& other, Place place = Place::current())
      : Ptr(detail::recording::copy(other.variable()), place) {}
  /// For Lanefuse's own use.
  Ptr(Variable variable, Place place) : variable_(variable), place_(place) {}
  ~Ptr() = default;

  /// Sets the variable when the kernel gets here.
  Ptr& operator=(const Ptr& other) & {  // NOLINT(bugprone-unhandled-self-assignment): harmless
    detail::recording::assign(variable_, other.variable_);
    place_ = other.place_;
    return *this;
  }

  /// An element: a Ref, a Val if T is const, or one of a list's pointers.
  auto operator[](const detail::PlacedIndex& index) const {
    return element(detail::recording::advance(variable_, index.value, stride), index.place);
  }
  /// As `p[0]`, except that reports give the line where the pointer was last formed.
  auto operator*() const { return (*this)[detail::PlacedIndex(0, place_)]; }

  /// Moves by whole elements.
  Ptr operator+(const detail::PlacedIndex& index) const {
    return {detail::recording::advance(variable_, index.value, stride), index.place};
  }
  Ptr operator-(const detail::PlacedIndex& index) const {
    return {detail::recording::advance(variable_, index.value, -stride), index.place};
  }
  friend Ptr operator+(const detail::PlacedIndex& index, const Ptr& pointer) {
    return pointer + index;
  }
  Ptr& operator+=(const detail::PlacedIndex& index) & { return *this = *this + index; }
  Ptr& operator-=(const detail::PlacedIndex& index) & { return *this = *this - index; }
  Ptr& operator++() & { return *this += {1, place_}; }
  Ptr& operator--() & { return *this -= {1, place_}; }
  Ptr operator++(int) & { return ++*this - detail::PlacedIndex(1, place_); }
  Ptr operator--(int) & { return --*this + detail::PlacedIndex(1, place_); }

  /// Compares addresses.
  Bool operator==(const Ptr& other) const {
    return Bool(detail::recording::equal_pointers(variable_, other.variable_));
  }
  Bool operator!=(const Ptr& other) const { return !(*this == other); }

  /// The same address as a pointer to U, for which it must be aligned.
  template <KernelType U>
    requires KernelType<Pointee>
  [[nodiscard]] Ptr<std::conditional_t<std::is_const_v<T>, const U, U>> as() const {
    return {detail::recording::copy(variable_), place_};
  }

  /// For Lanefuse's own use.
  [[nodiscard]] Variable variable() const { return variable_; }

 private:
  static auto element(Variable address, Place place) {
    if constexpr (detail::is_ptr<Pointee>) {
      return Pointee(detail::recording::load_pointer(address, place), place);
    } else if constexpr (std::is_const_v<T>) {
      return Val<Pointee>(
          detail::recording::load(detail::value_type_of<Pointee>, address, alignof(T), place));
    } else {
      return Ref<T>(address, place);
    }
  }

  Variable variable_;
  Place place_;
};

/// Chooses between two pointers into the same kind of memory.
template <class T>
Ptr<T> select(const Bool& condition, const Ptr<T>& if_true, const Ptr<T>& if_false,
              std::source_location place = std::source_location::current()) {
  return {detail::recording::select(condition.variable(), if_true.variable(), if_false.variable()),
          place};
}

/// `count` elements that the items of a group share. They start undefined. `name` is for reports.
template <KernelType T>
Ptr<T> local_array(std::int64_t count, std::string_view name = {},
                   std::source_location place = std::source_location::current()) {
  return {detail::recording::allocate(true, count, sizeof(T), name, place), place};
}

/// `count` elements of this item's own. They start undefined. `name` is for reports.
template <KernelType T>
Ptr<T> private_array(std::int64_t count, std::string_view name = {},
                     std::source_location place = std::source_location::current()) {
  return {detail::recording::allocate(false, count, sizeof(T), name, place), place};
}

}  // namespace lanefuse
