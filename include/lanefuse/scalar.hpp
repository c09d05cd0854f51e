#pragma once

#include <concepts>
#include <cstdint>
#include <variant>

#include <lanefuse/dtype.hpp>

namespace lanefuse {

/// A host number that has no element type yet; it takes the type of the array it is used with.
class Scalar {
 public:
  using Value = std::variant<bool, std::int64_t, std::uint64_t, double>;

  template <std::same_as<bool> T>
  Scalar(T value) : value_(value) {}
  template <std::signed_integral T>
  Scalar(T value) : value_(static_cast<std::int64_t>(value)) {}
  template <std::unsigned_integral T>
    requires(!std::same_as<T, bool>)
  Scalar(T value) : value_(static_cast<std::uint64_t>(value)) {}
  template <std::floating_point T>
  Scalar(T value) : value_(static_cast<double>(value)) {}
  Scalar(Half value) : Scalar(static_cast<float>(value)) {}

  [[nodiscard]] const Value& value() const { return value_; }

 private:
  Value value_;
};

}  // namespace lanefuse
