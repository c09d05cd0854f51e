#pragma once

// Atomic operations, on integers and floats of 32 or 64 bits. Those that update give the old value.

#include <source_location>
#include <type_traits>

#include <lanefuse/kernel/ptr.hpp>

namespace lanefuse {

namespace detail {

template <class T>
concept AtomicNumber = KernelType<T> && Element<T> && sizeof(T) >= 4;
template <class T>
concept AtomicInteger = AtomicNumber<T> && std::integral<T>;

}  // namespace detail

#define LANEFUSE_ATOMIC(name, Accepted, combine)                                        \
  template <detail::Accepted T>                                                         \
  Val<T> name(const Ptr<T>& place, const std::type_identity_t<Val<T>>& value,           \
              AtomicOptions options = {},                                               \
              std::source_location caller = std::source_location::current()) {          \
    return Val<T>(detail::recording::atomic_update(Combine::combine, place.variable(),  \
                                                   value.variable(), options, caller)); \
  }

/// Joins `value` into the element, as the operation of the same name would.
LANEFUSE_ATOMIC(atomic_add, AtomicNumber, Add)
LANEFUSE_ATOMIC(atomic_min, AtomicNumber, Min)
LANEFUSE_ATOMIC(atomic_max, AtomicNumber, Max)
LANEFUSE_ATOMIC(atomic_and, AtomicInteger, And)
LANEFUSE_ATOMIC(atomic_or, AtomicInteger, Or)
LANEFUSE_ATOMIC(atomic_xor, AtomicInteger, Xor)
#undef LANEFUSE_ATOMIC

/// Takes `value` from the element.
template <detail::AtomicNumber T>
Val<T> atomic_sub(const Ptr<T>& place, const std::type_identity_t<Val<T>>& value,
                  AtomicOptions options = {},
                  std::source_location caller = std::source_location::current()) {
  return atomic_add(place, -value, options, caller);
}

/// Replaces the element.
template <detail::AtomicNumber T>
Val<T> atomic_exchange(const Ptr<T>& place, const std::type_identity_t<Val<T>>& value,
                       AtomicOptions options = {},
                       std::source_location caller = std::source_location::current()) {
  return Val<T>(
      detail::recording::atomic_exchange(place.variable(), value.variable(), options, caller));
}

/// Replaces the element by `desired` if it has the bits of `expected`.
template <detail::AtomicNumber T>
Val<T> atomic_cas(const Ptr<T>& place, const std::type_identity_t<Val<T>>& expected,
                  const std::type_identity_t<Val<T>>& desired, AtomicOptions options = {},
                  std::source_location caller = std::source_location::current()) {
  return Val<T>(detail::recording::atomic_cas(place.variable(), expected.variable(),
                                              desired.variable(), options, caller));
}

/// Reads an element that other items may be changing.
template <class T, detail::AtomicNumber Number = std::remove_const_t<T>>
Val<Number> atomic_load(const Ptr<T>& place, AtomicOptions options = {},
                        std::source_location caller = std::source_location::current()) {
  return Val<Number>(
      detail::recording::atomic_load(dtype_of<Number>, place.variable(), options, caller));
}

/// Writes an element that other items may be using.
template <detail::AtomicNumber T>
void atomic_store(const Ptr<T>& place, const std::type_identity_t<Val<T>>& value,
                  AtomicOptions options = {},
                  std::source_location caller = std::source_location::current()) {
  detail::recording::atomic_store(place.variable(), value.variable(), options, caller);
}

/// Orders this item's accesses before it with those after it, as other items see them.
LANEFUSE_API void fence(MemoryScope scope = MemoryScope::Device);

}  // namespace lanefuse
